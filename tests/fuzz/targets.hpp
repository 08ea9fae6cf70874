#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/error.hpp"
#include "common/base/files.hpp"
#include "common/base/text.hpp"

// Ways into each parser, for libFuzzer and for the test that replays what it has found.
namespace jobctl::fuzz {

struct Target {
  std::string_view name;
  // Throws, or trips a sanitizer, if the parser breaks a promise.
  void (*read)(std::string_view input);
  Strings seeds;
};

std::vector<Target> metric_targets();
std::vector<Target> text_targets();
std::vector<Target> file_targets();
std::vector<Target> all_targets();

inline void expect(bool holds, const char* promise) {
  if (!holds) {
    throw std::logic_error(std::string("broken: ") + promise);
  }
}

// A reader may turn its input down, but only with an error that was written for the user.
template <typename Read>
void may_refuse(const Read& read) {
  try {
    read();
  } catch (const Error& error) {
    expect(!std::string_view(error.what()).empty(), "a refusal has a message");
  }
}

// A folder of this process's own, and a file in it with these bytes.
const fs::path& scratch_folder();
fs::path as_file(std::string_view bytes);

}  // namespace jobctl::fuzz
