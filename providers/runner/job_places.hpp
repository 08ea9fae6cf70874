#pragma once

#include <string>
#include <vector>

#include "common/base/files.hpp"
#include "common/record/layout.hpp"

namespace jobctl::runner {

// Where an attempt's own files are. Links in the paths need not be resolved.
struct JobPlaces {
  record::AttemptFolder folder{""};
  fs::path cwd;
  fs::path project;  // the submitter's, which on another machine does not exist
  fs::path copy;     // of the project; empty in place
  fs::path cache_dir;
  std::vector<fs::path> inputs;  // those that the `data` section has
  // In place: the snapshot that describes the project, if there is one.
  fs::path objects_dir;
  std::string snapshot;
};

}  // namespace jobctl::runner
