#include <cstdlib>

#include "tests/support/catch.hpp"
#include "tests/trainer/cuda/trial.hpp"
#include "trainer/cuda/card.hpp"
#include "trainer/cuda/memory.hpp"
#include "trainer/cuda/stream.hpp"

// What needs a card of the test's choosing, and that the stand-in notices what it is there for.
namespace jobctl::trainer::card {
namespace {

class WithVariable {
 public:
  WithVariable(const char* name, const char* value) : name_(name) { ::setenv(name, value, 1); }
  ~WithVariable() { ::unsetenv(name_); }
  WithVariable(const WithVariable&) = delete;
  WithVariable& operator=(const WithVariable&) = delete;

 private:
  const char* name_;
};

}  // namespace

TEST_CASE("an unfit card is refused with the reason") {
  const auto [name, value, reason] = GENERATE(table<const char*, const char*, const char*>({
      {"STAND_IN_DRIVER", "0", "no NVIDIA driver"},
      {"STAND_IN_DRIVER", "11080", "driver is for CUDA 11.8"},
      {"CUDA_VISIBLE_DEVICES", "", "--gpus"},
      {"STAND_IN_CAPABILITY", "70", "capability 7.0, and the trainer needs 7.5"},
      {"STAND_IN_MEMORY", "10000", "no room"},
  }));
  const WithVariable card(name, value);
  CHECK_THROWS_WITH(Trial({.model = "mlp"}).on_card(Mode::exact), mentions(reason));
}

TEST_CASE("a card without bf16 has only exact mode") {
  const WithVariable card("STAND_IN_CAPABILITY", "75");
  CHECK(choose_card(Mode::exact, 3).name == "Stand-in card");
  CHECK_THROWS_WITH(choose_card(Mode::fast, 0), mentions("no bf16"));
}

#ifdef JOBCTL_HAS_CUDNN
TEST_CASE("fast mode never takes an engine that does not repeat") {
  const WithVariable cudnn("STAND_IN_ENGINES", "nondeterministic");
  CHECK_THROWS_WITH(Trial({.model = "conv:5,linear"}).on_card(Mode::fast),
                    mentions("no deterministic bf16 engine for the forward pass of conv:5:3"));
}
#endif

TEST_CASE("a convolution that is large for the card takes its examples in waves") {
  // There is room for 4 examples' gradients of the second layer, and a shard has 5 or 6.
  const WithVariable card("STAND_IN_MEMORY", "5000000");
  const Trial trial({.model = "conv:16,conv:16,linear", .batch_size = 11, .shards = 2});
  const auto cpu = trial.on_cpu();
  const auto small_card = trial.on_card(Mode::exact);
  cpu->train(trial.steps(0, 2));
  small_card->train(trial.steps(0, 2));
  check_same_bits(small_card->state(), cpu->state());
}

TEST_CASE("an array that an int cannot index is refused") {
  CHECK(index_count(1000, 2'000'000) == 2'000'000'000);
  CHECK_THROWS_WITH(index_count(size_t{1} << 40U, size_t{1} << 40U), mentions("--batch-size"));
}

TEST_CASE("the stand-in holds a recording to CUDA's rules") {
  const CardStream main;
  const CardStream side;
  CHECK_THROWS(CardGraph(main, [&] { main.finish(); }));
  CHECK_THROWS(CardGraph(main, [&] { main.wait_for(side); }));
  CHECK_NOTHROW(CardGraph(main, [&] {
    side.wait_for(main);
    main.wait_for(side);
  }));
}

}  // namespace jobctl::trainer::card
