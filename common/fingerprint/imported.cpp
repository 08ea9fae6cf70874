#include "common/fingerprint/imported.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "common/fingerprint/packages.hpp"
#include "common/fingerprint/reading.hpp"

namespace jobctl::fingerprint {
namespace {

struct ImportedModule {
  ImportedModule(std::string_view dotted, const fs::path& file)
      : name(dotted), top(dotted.substr(0, dotted.find('.'))) {
    fs::path folder = file.parent_path();
    const bool is_package = file.filename().native().starts_with("__init__.");
    for (auto depth = std::ranges::count(dotted, '.') + (is_package ? 1 : 0); depth > 0; --depth) {
      folder = folder.parent_path();
    }
    listed_path = file.lexically_relative(folder);
    if (listed_path.ends_with(".pyc")) {  // Python 2's
      listed_path.pop_back();
    }
    root = real_path(folder);
  }

  std::string name;
  std::string top;
  fs::path root;            // the entry of sys.path that it came from
  std::string listed_path;  // as an installer lists it
};

// Reads each folder and each file of metadata at most once.
class ModuleOwners {
 public:
  explicit ModuleOwners(const std::vector<fs::path>& site_folders) : site_folders_(site_folders) {}

  // Empty for the job's own modules.
  std::string find(const ImportedModule& module) {
    if (std::ranges::count(site_folders_, module.root) > 0) {
      return installed_owner(module);
    }
    for (const fs::path& folder : site_folders_) {
      for (const Distribution& package : packages_in(folder)) {
        if (contains(text_of(package, "direct_url.json"), "\"editable\"") &&
            (is_namesake(package, module) || declares(package, module))) {
          return package.name;
        }
      }
    }
    return "";
  }

 private:
  static bool is_namesake(const Distribution& package, const ImportedModule& module) {
    return package.name == normalise_package_name(module.name);
  }

  bool declares(const Distribution& package, const ImportedModule& module) {
    return std::ranges::count(split_words(text_of(package, "top_level.txt")), module.top) > 0;
  }

  // From the cheapest sign to the dearest. Several packages may share a namespace's top name.
  std::string installed_owner(const ImportedModule& module) {
    const std::vector<Distribution>& packages = packages_in(module.root);
    auto owner = std::ranges::find_if(
        packages, [&](const Distribution& package) { return is_namesake(package, module); });
    if (owner == packages.end()) {
      const std::string line = "\n" + module.listed_path + ",";
      owner = std::ranges::find_if(packages, [&](const Distribution& package) {
        return contains(text_of(package, "RECORD"), line);
      });
    }
    if (owner == packages.end()) {
      owner = std::ranges::find_if(packages, [&](const Distribution& package) {
        return declares(package, module) &&
               (module.top == module.name ||
                contains(normalise_package_name(module.name), package.name));
      });
    }
    return owner == packages.end() ? "" : owner->name;
  }

  const std::vector<Distribution>& packages_in(const fs::path& folder) {
    const auto [entry, is_new] = packages_.try_emplace(folder);
    if (is_new) {
      entry->second = distributions_in(folder);
    }
    return entry->second;
  }

  const std::string& text_of(const Distribution& package, const char* file) {
    const auto [entry, is_new] = texts_.try_emplace(package.metadata / file);
    if (is_new) {
      entry->second = "\n" + read_text(entry->first);
    }
    return entry->second;
  }

  const std::vector<fs::path>& site_folders_;
  std::map<fs::path, std::vector<Distribution>> packages_;
  std::map<fs::path, std::string> texts_;
};

}  // namespace

const std::set<std::string>& ImportedPackages::names(const std::vector<fs::path>& site_folders) {
  ModuleOwners owners(site_folders);
  for (const auto& [name, file] : std::exchange(unresolved_, {})) {
    if (std::string owner = owners.find(ImportedModule(name, file)); !owner.empty()) {
      names_.insert(std::move(owner));
    }
  }
  return names_;
}

}  // namespace jobctl::fingerprint
