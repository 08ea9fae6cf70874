#pragma once

#include <optional>
#include <string>

namespace jobctl::imports {

// Of all the logs of one run together, once unpacked.
constexpr size_t largest_log = size_t{256} << 20U;

// A file of the user's, or what came through a pipe.
struct Source {
  std::string name;  // an absolute path, unless there is `content`
  std::optional<std::string> content;
};

// Unpacked, in UTF-8, with "\n" for "\r\n" and no byte-order mark. A progress bar's returns and
// colours stay. Throws bad_input for what is not text, or is longer than `limit`.
std::string text_of(const Source& source, size_t limit);

}  // namespace jobctl::imports
