#include <random>

#include "common/base/environment.hpp"
#include "common/base/json.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/support/catch.hpp"

namespace jobctl::fuzz {
namespace {

// Words at the edges of what numbers, quotes and encodings can hold.
constexpr std::string_view awkward_words =
    "9223372036854775807 -9223372036854775808 18446744073709551615 4294967296 2147483648 1e308 "
    "1e999 1e-320 nan inf -1 0 null true [] {} \"\" ' \" \\ \n \r \t : , = / * & ${ $( ` % \xff "
    "\xff\xff\xff\xff \xef\xbb\xbf \x1b[";

// One change, often of a whole number or word, so that most of the input still parses.
void mutate(std::string& input, const Strings& seeds, std::mt19937& chance) {
  static const auto words = split(awkward_words, ' ');
  const auto below = [&](size_t limit) { return limit == 0 ? 0 : chance() % limit; };
  const auto is_in_word = [&](size_t i) {
    return i < input.size() && std::isalnum(static_cast<unsigned char>(input[i])) != 0;
  };
  size_t begin = below(input.size());
  size_t end = begin + below(2);
  if (below(3) > 0) {
    while (is_in_word(begin - 1)) {
      --begin;
    }
    while (is_in_word(end)) {
      ++end;
    }
  }
  const std::string& other = seeds[below(seeds.size())];
  const Strings choices{"", std::string(1, static_cast<char>(chance())),
                        other.substr(below(other.size()), below(40)),
                        std::string(words[below(words.size())]), std::string(words[below(12)])};
  input.replace(begin, end - begin, choices[below(choices.size())]);
}

}  // namespace

// A blind fuzzer, which needs no build of its own. JOBCTL_MUTATIONS lengthens it.
TEST_CASE("the parsers keep their promises on seeded mutations") {
  const int64_t count = parse_integer(own_variable("JOBCTL_MUTATIONS")).value_or(100);
  for (const Target& target : all_targets()) {
    std::mt19937 chance(static_cast<unsigned>(count));
    for (int64_t i = 0, failures = 0; i < count && failures < 3; ++i) {
      std::string input = target.seeds[chance() % target.seeds.size()];
      for (auto changes = 1 + (chance() % 4); changes > 0; --changes) {
        mutate(input, target.seeds, chance);
      }
      try {
        target.read(input);
      } catch (const std::exception& error) {
        ++failures;
        FAIL_CHECK(target.name << ": " << error.what() << "\n" << dump_json(input));
      }
    }
  }
}
TEST_CASE("the parsers keep their promises on the seeds and on all that fuzzing has found") {
  const fs::path found = "tests/fuzz/found";
  std::ptrdiff_t replayed = 0;
  for (const Target& target : all_targets()) {
    CAPTURE(target.name);
    for (const std::string& seed : target.seeds) {
      CHECK_NOTHROW(target.read(seed));
    }
    // A file is named TARGET.WHAT.
    for (const auto& entry : fs::directory_iterator(found)) {
      if (const fs::path& file = entry.path(); file.stem() == target.name) {
        CAPTURE(file);
        CHECK_NOTHROW(target.read(read_file(file)));
        ++replayed;
      }
    }
  }
  CHECK(replayed == std::ranges::distance(fs::directory_iterator(found)));
}

}  // namespace jobctl::fuzz
