#pragma once

#include <map>
#include <memory>
#include <string>

#include "scheduler/daemon/daemon.hpp"

namespace jobctl::verify {

// One of the two runs, with all that is needed to run it again.
struct Side {
  std::string label;  // "A" or "B"
  store::RunRow row;
  store::RunSpec spec;
  Json fingerprint;
  std::shared_ptr<const snapshot::Manifest> manifest;  // null if its code was not recorded

  bool is_local() const { return row.provider == config::local_provider; }
  // Whether the input comes from the snapshot, whatever has become of its source.
  bool has_stored(const record::DataInput& input) const;
  // The member of the input's entry in the fingerprint; empty if it is not known.
  std::string recorded(const std::string& input, const std::string& key) const;
};

// Throws bad_input unless the run has succeeded and can be run again.
Side load_side(daemon::Daemon& served, std::string label, const std::string& id);

}  // namespace jobctl::verify
