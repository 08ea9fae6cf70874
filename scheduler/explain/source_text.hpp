#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace jobctl::explain {

struct SourceText {
  // Without comments, docstrings and blank lines, but with its indentation.
  std::string code;
  // The part of it that can name another file: in Python, the imports and the strings.
  std::string references;
};
SourceText read_source(std::string_view text, std::string_view path);

std::vector<std::string_view> identifiers_in(std::string_view text);
std::string_view base_name(std::string_view path);
// In lower case.
std::string extension_of(std::string_view path);

}  // namespace jobctl::explain
