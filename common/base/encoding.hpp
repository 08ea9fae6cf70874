#pragma once

#include <string>
#include <string_view>

namespace jobctl {

// From UTF-8, UTF-16 or Windows-1252, with nothing else changed. Throws bad_input, naming `source`,
// for UTF-16 that is damaged.
std::string to_utf8(std::string_view bytes, const std::string& source);

}  // namespace jobctl
