#include "scheduler/verify/mixed_snapshot.hpp"

#include <algorithm>

#include "common/base/environment.hpp"
#include "common/snapshot/names.hpp"

namespace jobctl::verify {
namespace {

// Path -> a text that is equal for equal entries.
StringMap entries_of(const snapshot::Manifest& manifest) {
  StringMap entries;
  for (const Strings* folders : {&manifest.folders, &manifest.outputs}) {
    for (const std::string& folder : *folders) {
      entries[folder] = "folder";
    }
  }
  for (const snapshot::FileEntry& file : manifest.files) {
    entries[file.path] = (file.executable ? "program " : "file ") + file.hash;
  }
  for (const snapshot::SymlinkEntry& symlink : manifest.symlinks) {
    entries[symlink.path] = "symlink " + symlink.target;
  }
  for (const snapshot::LinkedEntry& link : manifest.links) {
    entries[link.path] = "link";
  }
  entries.erase("");
  return entries;
}

bool is_at_or_below_any(std::string_view path, const snapshot::PathSet& paths) {
  for (; !path.empty(); path = snapshot::folder_of(path)) {
    if (paths.contains(path)) {
      return true;
    }
  }
  return false;
}

bool has_at_or_below(const StringMap& entries, const std::string& path) {
  const auto next = entries.lower_bound(path + "/");
  return entries.contains(path) || (next != entries.end() && snapshot::is_below(next->first, path));
}

bool has_as_code(const snapshot::Manifest& manifest, const std::string& path) {
  return snapshot::find_file(manifest, path) != nullptr &&
         !snapshot::is_prose_name(snapshot::name_of(path)) &&
         !std::ranges::binary_search(manifest.loose, path);
}

template <typename Entry, typename PathOf>
void take_entries(std::vector<Entry>& own, const std::vector<Entry>& others,
                  const snapshot::PathSet& paths, PathOf path_of) {
  const auto is_taken = [&](const Entry& entry) {
    return is_at_or_below_any(std::invoke(path_of, entry), paths);
  };
  std::erase_if(own, is_taken);
  std::ranges::copy_if(others, std::back_inserter(own), is_taken);
  std::ranges::sort(own, {}, path_of);
}

}  // namespace

std::vector<ChangedPath> changed_paths(const snapshot::Manifest& a, const snapshot::Manifest& b) {
  const StringMap of_a = entries_of(a);
  const StringMap of_b = entries_of(b);
  snapshot::PathSet paths;
  for (const auto& [own, other] : {std::pair{&of_a, &of_b}, {&of_b, &of_a}}) {
    for (const auto& [path, entry] : *own) {
      // A folder that A's job writes to has to stay, and otherwise does no harm.
      const bool is_spare = own == &of_a && entry == "folder" && !has_at_or_below(of_b, path);
      if (value_of(*other, path) != entry && !is_spare) {
        paths.insert(path);
      }
    }
  }
  std::vector<ChangedPath> changed;
  for (const std::string& path : paths) {
    if (!is_at_or_below_any(snapshot::folder_of(path), paths)) {
      changed.push_back({path, has_at_or_below(of_a, path), has_at_or_below(of_b, path),
                         value_of(of_b, path) == "folder",
                         has_as_code(a, path) || has_as_code(b, path)});
    }
  }
  return changed;
}

snapshot::Manifest mix_snapshots(snapshot::Manifest a, const snapshot::Manifest& b,
                                 const snapshot::PathSet& from_b) {
  take_entries(a.files, b.files, from_b, &snapshot::FileEntry::path);
  take_entries(a.symlinks, b.symlinks, from_b, &snapshot::SymlinkEntry::path);
  take_entries(a.links, b.links, from_b, &snapshot::LinkedEntry::path);
  take_entries(a.folders, b.folders, from_b, std::identity());
  take_entries(a.outputs, b.outputs, from_b, std::identity());
  take_entries(a.loose, b.loose, from_b, std::identity());
  if (a.git && !from_b.empty()) {
    a.git->dirty = true;
  }
  return a;
}

}  // namespace jobctl::verify
