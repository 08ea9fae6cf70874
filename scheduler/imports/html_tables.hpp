#pragma once

#include <string>
#include <string_view>

namespace jobctl::imports {

// The rows of the tables in `html`, as "| a | b |" lines. Empty if it has none.
std::string tables_as_text(std::string_view html);

}  // namespace jobctl::imports
