#pragma once

#include <string>
#include <vector>

#include "common/base/environment.hpp"
#include "common/base/files.hpp"

// Installed Python and conda packages, from their metadata on disk.
namespace jobctl::fingerprint {

struct Distribution {
  std::string name;  // normalised: lower case, with "-" for each run of "-", "_" and "."
  std::string version;
  fs::path metadata;  // the .dist-info or .egg-info entry, or the file in conda-meta
};

std::string normalise_package_name(std::string_view name);

// Whether the folder is named site-packages or dist-packages.
bool is_site_folder(const fs::path& folder);

// Those that an entry of sys.path provides.
std::vector<Distribution> distributions_in(const fs::path& folder);
// Those of the conda environment at `prefix`, if it is one.
std::vector<Distribution> conda_packages(const fs::path& prefix);

// Name -> version. An earlier folder wins, and conda's list only adds what no folder has.
StringMap installed_packages(const std::vector<fs::path>& folders, const fs::path& prefix);

}  // namespace jobctl::fingerprint
