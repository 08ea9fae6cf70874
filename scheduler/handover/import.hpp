#pragma once

#include <optional>

#include "scheduler/daemon/submission.hpp"

namespace jobctl::handover {

struct ImportRequest {
  fs::path file;
  std::optional<std::string> name;
  std::optional<std::string> group;
};

// By its name or its first bytes; it may still be damaged.
bool is_result_file(const fs::path& file);

// Makes finished runs of an exported notebook's result file. The same file gives the same runs.
daemon::Submitted import_result(daemon::Daemon& served, const ImportRequest& request);

}  // namespace jobctl::handover
