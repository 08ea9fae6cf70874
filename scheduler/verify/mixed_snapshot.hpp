#pragma once

#include <string>
#include <vector>

#include "common/snapshot/manifest.hpp"
#include "common/snapshot/paths.hpp"

namespace jobctl::verify {

struct ChangedPath {
  std::string path;
  bool is_in_a = false;
  bool is_in_b = false;
  bool is_folder = false;
  bool is_code = false;  // else prose, a loose file, a link or a folder
};

// Where the two differ. None lies below another, so any choice of them gives a sound tree.
std::vector<ChangedPath> changed_paths(const snapshot::Manifest& a, const snapshot::Manifest& b);

// A's project, with what B has at and below these paths.
snapshot::Manifest mix_snapshots(snapshot::Manifest a, const snapshot::Manifest& b,
                                 const snapshot::PathSet& from_b);

}  // namespace jobctl::verify
