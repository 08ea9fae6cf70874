#include "trainer/model/arithmetic.hpp"

#include <array>

#include "tests/support/catch.hpp"

namespace jobctl::trainer {
namespace {

double last_places_off(float ours, double exact) {
  const auto rounded = static_cast<float>(exact);
  return std::abs(ours - exact) / (std::nextafter(rounded, INFINITY) - rounded);
}

}  // namespace

TEST_CASE("exp and log are within two units of the last place") {
  double worst_exp = 0;
  double worst_log = 0;
  for (int i = 0; i <= 300'000; ++i) {
    const float x = static_cast<float>(i) / 10'000;
    worst_exp = std::max(worst_exp, last_places_off(portable_exp(-x), std::exp(double{-x})));
    for (const float y : {1 + x, 1 + x * 1000}) {
      worst_log = std::max(worst_log, last_places_off(portable_log(y), std::log(double{y})));
    }
  }
  CHECK(worst_exp < 2);
  CHECK(worst_log < 2);
  CHECK(portable_exp(0) == 1);
  CHECK(portable_log(1) == 0);
  CHECK(portable_exp(-INFINITY) == 0);
}

TEST_CASE("the loss shows any logit that is not finite") {
  for (const float odd : {NAN, INFINITY}) {
    for (int at = 0; at < 3; ++at) {
      std::array<float, 3> logits{1, 2, 3};
      logits[at] = odd;
      CHECK_FALSE(std::isfinite(softmax_loss(logits.data(), 3, 1, 1, nullptr).loss));
    }
  }
  const std::array<float, 2> far_apart{1e30F, -1e30F};
  CHECK(softmax_loss(far_apart.data(), 2, 0, 1, nullptr).loss == 0);
}

TEST_CASE("the generator is SplitMix64") {
  CHECK(random_bits(0, 0) == 0xe220a8397b1dcdafU);
  CHECK(random_bits(0, 1) == 0x6e789e6aa1b965f4U);
}

TEST_CASE("dropout keeps the mean, and differs by step, example and layer") {
  const auto mask = [](uint64_t step_key, uint32_t example, uint32_t layer) {
    std::vector<float> factors(20'000);
    for (uint32_t at = 0; at < factors.size(); ++at) {
      factors[at] = dropout_factor(dropout_key(step_key, example, layer), at, 0.25F);
    }
    return factors;
  };
  const std::vector<float> factors = mask(1, 2, 3);
  CHECK(std::ranges::count(factors, 0.0F) == Approx(5000).margin(250));
  CHECK(std::ranges::max(factors) == Approx(4.0 / 3));
  CHECK((factors != mask(9, 2, 3) && factors != mask(1, 9, 3) && factors != mask(1, 2, 9)));
}

TEST_CASE("the sign of a zero gradient leaves no trace") {
  for (const Optimizer optimizer : {Optimizer::sgd, Optimizer::adamw}) {
    const Update update{optimizer, 0.1F, 0, 0, 0.9F, 1, 1e-8F};
    const auto after = [&](float gradient) {
      std::array<float, 3> state{-1, -1, 0};
      optimizer == Optimizer::sgd ? sgd_update(update, gradient, state[0], state[1])
                                  : adamw_update(update, gradient, state[0], state[1], state[2]);
      return std::array{bits_of_float(state[0]), bits_of_float(state[1]), bits_of_float(state[2])};
    };
    CHECK(after(0.0F) == after(-0.0F));
  }
}

}  // namespace jobctl::trainer
