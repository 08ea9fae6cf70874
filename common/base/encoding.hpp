#pragma once

#include <string>
#include <string_view>

namespace jobctl {

// A byte that is no part of a UTF-8 character is taken for Windows-1252.
std::string from_utf8_or_windows(std::string_view bytes);

// From UTF-8, UTF-16 or Windows-1252, with nothing else changed. Throws bad_input, naming `source`,
// for UTF-16 that is damaged.
std::string to_utf8(std::string_view bytes, const std::string& source);

}  // namespace jobctl
