#pragma once

#include <functional>
#include <vector>

#include "common/base/files.hpp"

namespace jobctl::runner {

// The wanted entries below `roots`: breadth first, without following links. Of a folder it lists
// `files_a_folder` other files, and in all fifty times as many, so a data set cannot use it up.
std::vector<fs::path> search_folders(const std::vector<fs::path>& roots, size_t files_a_folder,
                                     const std::function<bool(const fs::directory_entry&)>& wanted);

// The earliest time there is if the file is missing.
fs::file_time_type time_written(const fs::path& file);

}  // namespace jobctl::runner
