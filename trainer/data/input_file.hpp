#pragma once

#include <string>

#include "common/base/files.hpp"

namespace jobctl::trainer {

// The file's bytes, unpacked if it is gzip. Throws bad_input.
std::string read_unpacked(const fs::path& file);

}  // namespace jobctl::trainer
