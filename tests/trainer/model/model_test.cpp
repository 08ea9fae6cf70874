#include "trainer/model/model.hpp"

#include "tests/support/catch.hpp"

namespace jobctl::trainer {

TEST_CASE("cnn is the documented network") {
  const Model model = parse_model("cnn", {28, 28, 1}, 10);
  CHECK(describe(model) == "conv:32:3,relu,pool:2,conv:64:3,relu,pool:2,linear:128,relu,linear:10");
  CHECK(model.layers[6].fan_in() == 3136);
  CHECK(model.parameter_count == 320 + 18'496 + 401'536 + 1290);
  CHECK(describe(parse_model(describe(model), {28, 28, 1}, 10)) == describe(model));
}

TEST_CASE("a bad layer list is refused with the layer and the way out") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"cnov:8,linear", "did you mean 'conv'"},
      {"conv,linear", "conv:CHANNELS"},
      {"conv:8:4,linear", "must be odd"},
      {"conv:0,linear", "from 1 to"},
      {"dropout:1,linear", "below 1"},
      {"dropout:nan,linear", "below 1"},
      {"linear:8,conv:4,linear", "cannot follow a linear"},
      {"pool:15,pool:2,linear", "its input, 1x1x1, is too small"},
      {"conv:8", "must be linear:10"},
      {"linear:9", "the data has 10 classes"},
      {"conv:1048576,linear", "too large"},
      {"linear:1048576,linear", "too large"},
      {"", "unknown"},
  }));
  CHECK_THROWS_WITH(parse_model(text, {28, 28, 1}, 10), mentions(message));
}

}  // namespace jobctl::trainer
