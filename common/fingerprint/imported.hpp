#pragma once

#include <set>
#include <string>
#include <vector>

#include "common/base/environment.hpp"
#include "common/base/files.hpp"

namespace jobctl::fingerprint {

// Tells which distributions the modules of one Python belong to.
class ImportedPackages {
 public:
  // `name` is that of a package's top module, such as "sklearn" or "google.protobuf".
  void add_module(const std::string& name, const std::string& file) { unresolved_[name] = file; }
  // Normalised names. Each module is looked up once.
  const std::set<std::string>& names(const std::vector<fs::path>& site_folders);

 private:
  StringMap unresolved_;
  std::set<std::string> names_;
};

}  // namespace jobctl::fingerprint
