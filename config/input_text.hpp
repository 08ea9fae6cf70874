#pragma once

#include <string>
#include <string_view>

#include "common/base/files.hpp"

namespace jobctl::config {

// The content of a file or a pipe; bad input if it cannot be read or is longer than `limit`.
std::string read_input(const fs::path& file, const std::string& source, size_t limit);
std::string read_input(const Fd& file, const std::string& source, size_t limit);
void check_input_size(size_t bytes, std::string_view place, size_t limit);

// UTF-8 with "\n" line ends and no byte-order mark, from UTF-8, UTF-16 or Windows-1252 (which
// covers Latin-1) with any line ends. Refuses what is not text.
std::string decode_text(std::string_view bytes, const std::string& source);

// A line that was copied along with a block of Markdown.
inline bool is_code_fence(std::string_view line) {
  return line.starts_with("```");
}

}  // namespace jobctl::config
