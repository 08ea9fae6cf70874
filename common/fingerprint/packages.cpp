#include "common/fingerprint/packages.hpp"

#include <map>

#include "common/fingerprint/reading.hpp"

namespace jobctl::fingerprint {
namespace {

// `entry` is named NAME[-VERSION[-TAG...]].KIND.
Distribution read_distribution(const fs::path& entry) {
  const std::string stem = entry.stem();
  const auto parts = split(stem, '-');
  const std::string_view named_version = parts.size() > 1 ? parts[1] : "";
  // A wheel's folder name is exact unless something in it was escaped. Trusting it saves a read a
  // package, which counts on a network file system.
  if (entry.extension() == ".dist-info" && parts.size() == 2 && !contains(named_version, "_")) {
    return {normalise_package_name(parts[0]), std::string(named_version), entry};
  }
  constexpr size_t header_size = 4096;
  for (const fs::path& file :
       {entry / "PKG-INFO", entry / "METADATA", entry / "EGG-INFO/PKG-INFO"}) {
    const std::string header = read_text(file, header_size);
    if (const auto name = field_of(header, "Name"); !name.empty()) {
      return {normalise_package_name(name), std::string(field_of(header, "Version")), entry};
    }
  }
  // distutils writes the metadata as a single file, and an egg may be a zip archive.
  const std::string header = entry.extension() == ".egg" ? "" : read_text(entry, header_size);
  const std::string_view version = field_of(header, "Version");
  return {normalise_package_name(parts[0]), std::string(version.empty() ? named_version : version),
          entry};
}

bool is_newer_entry(const fs::path& a, const fs::path& b) {
  std::error_code error;
  return std::pair(fs::last_write_time(a, error), a) > std::pair(fs::last_write_time(b, error), b);
}

}  // namespace

std::string normalise_package_name(std::string_view name) {
  std::string normal;
  for (const char c : to_lower(name)) {
    if (c != '-' && c != '_' && c != '.') {
      normal += c;
    } else if (!normal.ends_with('-')) {
      normal += '-';
    }
  }
  return normal;
}

bool is_site_folder(const fs::path& folder) {
  return folder.native().ends_with("/site-packages") || folder.native().ends_with("/dist-packages");
}

std::vector<Distribution> distributions_in(const fs::path& folder) {
  if (folder.extension() == ".egg") {
    return {read_distribution(folder)};
  }
  std::map<std::string, Distribution> by_name;
  for (const std::string& name : list_folder(folder)) {
    // pip leaves entries that start with "~" when it is interrupted.
    if (name.starts_with('~') || !(name.ends_with(".dist-info") || name.ends_with(".egg-info"))) {
      continue;
    }
    const Distribution found = read_distribution(folder / name);
    if (found.version.empty()) {
      continue;
    }
    // An upgrade can leave the old version's metadata behind.
    const auto [known, is_new] = by_name.try_emplace(found.name, found);
    if (!is_new && is_newer_entry(found.metadata, known->second.metadata)) {
      known->second = found;
    }
  }
  std::vector<Distribution> distributions;
  distributions.reserve(by_name.size());
  for (auto& [name, distribution] : by_name) {
    distributions.push_back(std::move(distribution));
  }
  return distributions;
}

std::vector<Distribution> conda_packages(const fs::path& prefix) {
  std::vector<Distribution> packages;
  const fs::path folder = prefix / "conda-meta";
  for (const std::string& file : list_folder(folder)) {
    const auto parts = split(file, '-');  // NAME-VERSION-BUILD.json; only NAME may hold a dash
    // Those that start with an underscore hold no files; they steer the solver.
    if (parts.size() >= 3 && file.ends_with(".json") && !file.starts_with('_')) {
      const std::string_view version = parts[parts.size() - 2];
      const size_t name_length = file.size() - parts.back().size() - version.size() - 2;
      packages.push_back({normalise_package_name(std::string_view(file).substr(0, name_length)),
                          std::string(version), folder / file});
    }
  }
  return packages;
}

StringMap installed_packages(const std::vector<fs::path>& folders, const fs::path& prefix) {
  StringMap versions;
  const auto add = [&](const std::vector<Distribution>& distributions) {
    for (const Distribution& distribution : distributions) {
      versions.try_emplace(distribution.name, distribution.version);
    }
  };
  for (const fs::path& folder : folders) {
    add(distributions_in(folder));
  }
  add(conda_packages(prefix));
  return versions;
}

}  // namespace jobctl::fingerprint
