#include "scheduler/explain/project.hpp"

#include <algorithm>

#include "scheduler/explain/source_text.hpp"
#include "scheduler/explain/words.hpp"

namespace jobctl::explain {
namespace {

constexpr size_t most_bytes_traced = 2U << 20U;
constexpr size_t most_files_compared = 400;
constexpr size_t most_files_quoted = 8;
constexpr size_t most_lines_quoted = 3;  // of each run

std::string_view folder_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "" : base_name(path.substr(0, slash));
}

void add_words(std::string_view text, std::unordered_set<std::string>& words) {
  for (const std::string_view word : identifiers_in(text)) {
    const std::string copy(word);
    words.insert(copy);
  }
}

// The first lines of the diff, each after a newline.
std::string changed_lines(const std::string& path, const std::string& a, const std::string& b) {
  const std::string diff =
      analysis::unified_diff({{path, {"a"}}}, {{path, {"b"}}},
                             [&](const std::string& side) { return side == "a" ? a : b; });
  const size_t first_hunk = std::min(diff.find("\n@@"), diff.size());
  std::string lines;
  size_t removed = 0;
  size_t added = 0;
  for (const std::string_view line : split(std::string_view(diff).substr(first_hunk), '\n')) {
    if ((line.starts_with('-') && removed++ < most_lines_quoted) ||
        (line.starts_with('+') && added++ < most_lines_quoted)) {
      lines += std::string{'\n', line.front(), ' '} + quotable(line.substr(1));
    }
  }
  return lines;
}

void describe_change(ChangedFile& change, const std::optional<std::string>& a,
                     const std::optional<std::string>& b, size_t& quoted) {
  if (!a || !b) {
    return;
  }
  const std::string in_a = read_source(*a, change.path).code;
  const std::string in_b = read_source(*b, change.path).code;
  change.is_trivial = in_a == in_b;
  if (!change.is_trivial && quoted++ < most_files_quoted) {
    const std::string lines = changed_lines(change.path, in_a, in_b);
    change.text += lines.empty() ? "" : ":" + lines;
  }
}

}  // namespace

FileRole role_of_file(std::string_view path) {
  const std::string extension = extension_of(path);
  const std::string name = to_lower(base_name(path));
  if (is_listed(extension, "md rst log out err pdf lock") || name.starts_with(".git") ||
      starts_with_listed(name, "readme license licence changelog notes todo requirements") ||
      name == ".jobctlignore") {
    return FileRole::prose;
  }
  const bool is_among_data = has_listed_word(path, "data dataset datasets labels annotations");
  if (is_listed(extension, "yaml yml toml cfg ini gin conf") ||
      (extension == "json" && !is_among_data)) {
    return FileRole::settings;
  }
  const bool is_data = is_listed(
      extension,
      "csv tsv txt json jsonl npy npz parquet arrow feather h5 hdf5 pkl pickle pt pth ckpt "
      "safetensors bin dat data gz zip tar tfrecord tfrecords png jpg jpeg wav flac xlsx libsvm");
  return is_data ? FileRole::data : FileRole::source;
}

Project::Project(const RunFacts& a, const RunFacts& b, const analysis::ContentLoader& load) {
  for (const RunFacts* run : {&a, &b}) {
    add_words(join(run->command, " "), words_);
    add_words(join(run->command, " "), references_);
    if (run->files) {
      trace(*run->files, load);
    }
  }
  if (a.files && b.files) {
    compare(*a.files, *b.files, load);
  }
}

bool Project::mentions_any(std::string_view list) const {
  return std::ranges::any_of(split_words(list),
                             [&](std::string_view word) { return mentions(word); });
}

bool Project::refers_to(std::string_view name) const {
  const auto parts = identifiers_in(name);
  return !parts.empty() && std::ranges::all_of(parts, [&](std::string_view part) {
    return references_.contains(std::string(part));
  });
}

bool Project::names_file(const std::string& path, const analysis::FileSet& files) const {
  const std::string_view name = base_name(path);
  const std::string_view stem = name.substr(0, name.find('.', 1));
  const bool is_in_named_folder = refers_to(folder_of(path));
  // Packages are imported, and data is listed, by their folder's name.
  if (is_in_named_folder && (stem.starts_with("__") || role_of_file(path) == FileRole::data)) {
    return true;
  }
  // old/train.py is not the train.py that was meant.
  const bool is_namesake = name != path && !is_in_named_folder && files.contains(std::string(name));
  return !is_namesake && refers_to(stem);
}

void Project::read_file(const std::string& path, const std::string& text) {
  if (text.empty() || text.find('\0') != std::string::npos) {
    return;
  }
  const SourceText source = read_source(text, path);
  add_words(source.code, words_);
  add_words(source.references, references_);
  bytes_read_ += text.size();
  is_traced_ = is_traced_ || role_of_file(path) == FileRole::source;
}

void Project::trace(const analysis::FileSet& files, const analysis::ContentLoader& load) {
  std::vector<const analysis::FileSet::value_type*> waiting;
  for (const auto& file : files) {
    if (const FileRole role = role_of_file(file.first);
        role == FileRole::source || role == FileRole::settings) {
      waiting.push_back(&file);
    }
  }
  const auto read_if_named = [&](const analysis::FileSet::value_type* file) {
    const auto& [path, version] = *file;
    if (!names_file(path, files)) {
      return false;
    }
    if (bytes_read_ < most_bytes_traced && read_.insert(version.hash).second) {
      read_file(path, load(version.hash).value_or(""));
    }
    return true;
  };
  while (std::erase_if(waiting, read_if_named) > 0 && bytes_read_ < most_bytes_traced) {
  }
  is_traced_ = is_traced_ && bytes_read_ < most_bytes_traced;
}

void Project::compare(const analysis::FileSet& a, const analysis::FileSet& b,
                      const analysis::ContentLoader& load) {
  analysis::FileSet all = a;
  all.insert(b.begin(), b.end());
  size_t compared = 0;
  size_t quoted = 0;
  for (const auto& [path, version] : all) {
    const bool is_in_both = a.contains(path) && b.contains(path);
    if (is_in_both && a.at(path).hash == b.at(path).hash) {
      continue;
    }
    ChangedFile change{.path = path,
                       .role = role_of_file(path),
                       .is_named = names_file(path, all),
                       .text = path + " differs"};
    if (!is_in_both) {
      change.text = path + (a.contains(path) ? " is only in A" : " is only in B");
    } else if (change.role != FileRole::prose && (change.is_named || !is_traced_) &&
               compared++ < most_files_compared) {
      describe_change(change, load(a.at(path).hash), load(b.at(path).hash), quoted);
    }
    changes_.push_back(std::move(change));
  }
}

}  // namespace jobctl::explain
