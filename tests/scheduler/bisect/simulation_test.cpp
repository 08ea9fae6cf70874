#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

#include "scheduler/bisect/bisect.hpp"
#include "tests/support/catch.hpp"

namespace jobctl::bisect {
namespace {

// What a run with these swaps gives.
using Job = std::function<std::optional<double>(const Swaps&)>;

bool has(const Swaps& swaps, size_t candidate) {
  return std::ranges::count(swaps, candidate) > 0;
}

struct Simulated : Decision {
  size_t runs = 0;
};

// Runs come in one at a time, as they do for a speed gap, or all that are wanted at once.
Simulated simulate(Question question, const Job& job, bool one_at_a_time = false) {
  question.most_runs = question.most_runs > 0 ? question.most_runs : ample_runs(question);
  std::vector<Trial> trials;
  Decision decision = decide(question, trials);
  for (; decision.outcome == Outcome::open; decision = decide(question, trials)) {
    for (size_t i = 0; i < (one_at_a_time ? 1 : decision.runs_wanted); ++i) {
      trials.push_back({decision.next, job(decision.next)});
    }
  }
  REQUIRE(trials.size() <= question.most_runs);
  return {decision, trials.size()};
}

// A and B are runs of the job with none and with all of the swaps.
Question question_of(size_t candidates, const Job& job, size_t suspects = 0) {
  Swaps all;
  for (size_t i = 0; i < candidates; ++i) {
    all.push_back(i);
  }
  return {.a = *job({}), .b = *job(all), .candidates = candidates, .suspects = suspects};
}

Simulated simulate(size_t candidates, const Job& job, size_t suspects = 0) {
  return simulate(question_of(candidates, job, suspects), job);
}

// Over seeded pairs with a random cause among 20 candidates.
struct Tally {
  int right = 0;
  int wrong = 0;  // a candidate that does nothing was confirmed
  int noise = 0;
};
constexpr int pairs = 400;

Tally tally(bool is_time, const std::function<double(bool has_cause, double normal)>& value) {
  Tally tally;
  for (int seed = 0; seed < pairs; ++seed) {
    std::mt19937 random(seed);
    std::normal_distribution<double> normal;
    const size_t cause = random() % 20;
    const Job job = [&](const Swaps& swaps) { return value(has(swaps, cause), normal(random)); };
    Question question = question_of(20, job, random() % 4);
    question.is_time = is_time;
    const Simulated result = simulate(question, job, is_time);
    if (result.outcome == Outcome::confirmed) {
      ++(result.causes == Swaps{cause} ? tally.right : tally.wrong);
    }
    tally.noise += result.outcome == Outcome::noise || result.outcome == Outcome::no_gap ? 1 : 0;
  }
  return tally;
}

TEST_CASE("one cause is found wherever it stands, in about as many runs as was said") {
  for (const size_t candidates : {1U, 2U, 3U, 7U, 150U}) {
    for (size_t cause = 0; cause < candidates; ++cause) {
      CAPTURE(candidates, cause);
      const Simulated result =
          simulate(candidates, [&](const Swaps& swaps) { return has(swaps, cause) ? 0.7 : 0.9; });
      REQUIRE(result.outcome == Outcome::confirmed);
      REQUIRE(result.causes == Swaps{cause});
      REQUIRE(result.share == 1);
      REQUIRE(result.runs <= usual_runs({.candidates = candidates}));
    }
  }
}

TEST_CASE("a right suspect takes four runs, and a wrong one does not mislead") {
  const auto with_cause = [](size_t cause) {
    return simulate(150, [=](const Swaps& swaps) { return has(swaps, cause) ? 2 : 1; }, 1);
  };
  CHECK(with_cause(0).runs == 4);
  CHECK(with_cause(0).causes == Swaps{0});
  CHECK(with_cause(99).causes == Swaps{99});
}

TEST_CASE("two causes are found, whether they add up or act only together") {
  for (size_t first = 0; first < 20; ++first) {
    for (size_t second = first + 1; second < 20; ++second) {
      CAPTURE(first, second);
      const Job both = [&](const Swaps& swaps) { return has(swaps, first) && has(swaps, second); };
      const Simulated together = simulate(20, both, second % 3);
      REQUIRE(together.outcome == Outcome::confirmed);
      REQUIRE(together.causes == Swaps{first, second});
      REQUIRE(together.shares_alone == std::vector<std::optional<double>>{0, 0});

      const Simulated parts = simulate(20, [&](const Swaps& swaps) {
        return (has(swaps, first) ? 3 : 0) + (has(swaps, second) ? 1 : 0);
      });
      REQUIRE(parts.causes == Swaps{first, second});
      REQUIRE(parts.shares_alone == std::vector<std::optional<double>>{0.75, 0.25});
    }
  }
}

TEST_CASE("rounding beside a large cause is no cause, and by itself it is one") {
  const Job rounding = [](const Swaps& swaps) { return has(swaps, 2) ? 1 + 1e-9 : 1; };
  CHECK(simulate(9, rounding).causes == Swaps{2});
  const Job both = [&](const Swaps& swaps) { return *rounding(swaps) + (has(swaps, 5) ? 1 : 0); };
  CHECK(simulate(9, both).causes == Swaps{5});
}

TEST_CASE("a swap that only makes another one run is kept just where that one is the cause") {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    const size_t cause = random() % 12;
    const size_t needy = random() % 12;
    const size_t needed = (needy + 1 + random() % 11) % 12;
    CAPTURE(cause, needy, needed);
    const Simulated result = simulate(12, [&](const Swaps& swaps) {
      return has(swaps, needy) && !has(swaps, needed) ? std::nullopt
                                                      : std::optional<double>(has(swaps, cause));
    });
    REQUIRE(result.outcome == Outcome::confirmed);
    REQUIRE(
        result.causes ==
        (cause == needy ? Swaps{std::min(needy, needed), std::max(needy, needed)} : Swaps{cause}));
  }
}

TEST_CASE("a swap that always fails is left out, and is never blamed") {
  const auto with_cause = [](size_t cause) {
    return simulate({.a = 0, .b = 1, .candidates = 10}, [=](const Swaps& swaps) {
      return has(swaps, 3) ? std::nullopt : std::optional<double>(has(swaps, cause));
    });
  };
  CHECK(with_cause(7).causes == Swaps{7});
  CHECK(with_cause(7).failing == Swaps{3});
  CHECK(with_cause(3).outcome == Outcome::unexplained);
  CHECK(with_cause(3).failing == Swaps{3});
}

TEST_CASE("what the swaps do not give is not confirmed") {
  const Question question{.a = 0, .b = 1, .candidates = 10};
  const auto giving = [&](double value) {
    return simulate(question, [=](const Swaps& swaps) { return has(swaps, 4) ? value : 0; });
  };
  CHECK(giving(0).outcome == Outcome::unexplained);
  CHECK(giving(0).runs == 3);
  CHECK(giving(-1).outcome == Outcome::unexplained);
  CHECK(giving(0.5).outcome == Outcome::partial);
  CHECK(giving(0.5).causes == Swaps{4});
  CHECK(giving(0.5).share == 0.5);
  CHECK(simulate({.a = 0, .b = 1}, [](const Swaps&) { return 0; }).outcome == Outcome::unexplained);
}

TEST_CASE("a hit by chance does not survive its repeat") {
  int swapped_runs = 0;
  const Job job = [&](const Swaps& swaps) { return !swaps.empty() && ++swapped_runs == 1; };
  CHECK(simulate({.a = 0, .b = 1, .candidates = 1}, job).outcome == Outcome::inconclusive);
}

TEST_CASE("A has to reproduce itself") {
  const Question question{.a = 0, .b = 1, .candidates = 3};
  CHECK(simulate(question, [](const Swaps&) { return 1; }).outcome == Outcome::unreproducible);
  const Simulated failing = simulate(question, [](const Swaps&) { return std::nullopt; });
  CHECK(failing.outcome == Outcome::unreproducible);
  CHECK(failing.runs == 2);
}

TEST_CASE("equal runs need no experiment") {
  CHECK(decide({.a = 1, .b = 1, .candidates = 3}, {}).outcome == Outcome::no_gap);
  CHECK(decide({.a = NAN, .b = NAN}, {}).outcome == Outcome::no_gap);
  CHECK(decide({.a = 100, .b = 103, .is_time = true}, {}).outcome == Outcome::no_gap);
}

TEST_CASE("the cause of a divergence is found, and that of its cure") {
  CHECK(simulate(9, [](const Swaps& swaps) { return has(swaps, 6) ? NAN : 0.3; }).causes ==
        Swaps{6});
  CHECK(simulate(9, [](const Swaps& swaps) { return has(swaps, 6) ? 0.3 : NAN; }).causes ==
        Swaps{6});
}

TEST_CASE("at the limit of runs it says how far it has come") {
  const Simulated result = simulate({.a = 0, .b = 1, .candidates = 64, .most_runs = 5},
                                    [](const Swaps& swaps) { return has(swaps, 5); });
  CHECK(result.outcome == Outcome::out_of_runs);
  CHECK(result.causes.size() == 16);
  CHECK(has(result.causes, 5));
}

TEST_CASE("noise is called noise") {
  const Tally result = tally(false, [](bool, double normal) { return normal; });
  CHECK(result.noise >= pairs * 95 / 100);
  CHECK(result.right + result.wrong <= pairs / 100);
}

TEST_CASE("a cause is found through noise, and a faint one is not blamed on another") {
  const Tally clear = tally(false, [](bool cause, double normal) { return normal + 10 * cause; });
  CHECK(clear.right >= pairs * 93 / 100);
  CHECK(clear.wrong <= pairs / 100);
  const Tally faint = tally(false, [](bool cause, double normal) { return normal + 3 * cause; });
  CHECK(faint.wrong <= pairs * 2 / 100);
}

TEST_CASE("a swap that makes a repeatable job vary is found") {
  const Tally result = tally(false, [](bool cause, double normal) { return cause ? normal : 0; });
  CHECK(result.right >= pairs * 90 / 100);
  CHECK(result.wrong == 0);
}

TEST_CASE("the cause of a slowdown or a speed-up is found") {
  for (const double factor : {2.0, 0.5}) {
    const Tally result = tally(true, [=](bool cause, double normal) {
      return 60 * (cause ? factor : 1) * std::exp(0.04 * normal);
    });
    CHECK(result.right >= pairs * 95 / 100);
    CHECK(result.wrong <= pairs / 100);
  }
}

}  // namespace
}  // namespace jobctl::bisect
