#include "tests/scheduler/explain/two_runs.hpp"

namespace jobctl::explain {
namespace {

// For each step, a line from each of the prefixes.
std::string step_lines(const Strings& prefixes, int from, int to) {
  std::string text;
  int count = 0;
  for (int step = from; step < to; ++step) {
    for (const std::string& prefix : prefixes) {
      text += fmt::format("{}step={} loss=0.{}\n", prefix, step, 900 - ++count);
    }
  }
  return text;
}

Strings faults_in(const Strings& logs, int workers = 1, const std::string& state = "succeeded") {
  RunFacts run{.label = "it", .state = state, .nodes = static_cast<int>(logs.size())};
  run.fingerprint["workers"]["count"] = workers;
  set_log(run, logs);
  return causes_in({.findings = faults_of_workers(run)});
}

}  // namespace

TEST_CASE("repeated-steps") {
  const Strings found{"repeated-steps"};
  CHECK(faults_in({step_lines({"[rank0]: ", "[rank0]: "}, 0, 9)}) == found);
  CHECK(faults_in({step_lines({"", ""}, 0, 9)}) == found);
  CHECK(faults_in({step_lines({"", ""}, 0, 9), step_lines({""}, 0, 9)}, 2) == found);

  CHECK(faults_in({step_lines({"[rank0]: ", "[rank1]: "}, 0, 9)}).empty());
  CHECK(faults_in({step_lines({"", ""}, 0, 9)}, 2).empty());
  CHECK(faults_in({step_lines({"train ", "val "}, 0, 9)}).empty());
  CHECK(faults_in({step_lines({"micro 0 ", "micro 1 "}, 0, 9)}).empty());
  CHECK(faults_in({step_lines({""}, 0, 9) + step_lines({""}, 0, 9)}).empty());
  CHECK(faults_in({"epoch 1 loss=3\nepoch 1 loss=2\nepoch 2 loss=1\nepoch 2 loss=0.5\n"}).empty());
  CHECK(faults_in({"step=1 loss=3\nstep=1 loss=3\nstep=2 loss=1\nstep=2 loss=1\n"}).empty());
}

TEST_CASE_METHOD(TwoRuns, "repeated-steps, where the other run shows that one worker prints") {
  part_at_start();
  a.fingerprint["workers"]["count"] = b.fingerprint["workers"]["count"] = 2;
  set_log(a, {step_lines({""}, 0, 9)});
  set_log(b, {step_lines({"", ""}, 0, 9)});
  first_is("repeated-steps");
  a.log = b.log;
  CHECK(causes() == Strings{"noise"});
}

TEST_CASE("straggler") {
  const Strings found{"straggler"};
  const Strings both{"[rank0]: ", "[rank1]: "};
  SECTION("dead") {
    CHECK(faults_in({step_lines({""}, 0, 20), step_lines({""}, 0, 5)}) == found);
    CHECK(faults_in({step_lines(both, 0, 5) + step_lines({both[0]}, 5, 20)}) == found);
  }
  SECTION("slow, by the order of the lines") {
    std::string log;
    for (int step = 0; step < 10; ++step) {
      log += step_lines({both[0]}, 3 * step, 3 * step + 3) + step_lines({both[1]}, step, step + 1);
    }
    CHECK(faults_in({log + step_lines({both[1]}, 10, 30)}) == found);
  }
  SECTION("slow, by the time stamps") {
    Strings logs(2);
    for (int step = 0; step < 10; ++step) {
      logs[0] += step_lines({fmt::format("2026-01-05 10:00:{:02} ", step)}, step, step + 1);
      logs[1] += step_lines({fmt::format("2026-01-05 10:00:{:02} ", 5 * step)}, step, step + 1);
    }
    CHECK(faults_in(logs) == found);
  }
  SECTION("not buffered output, a log that is late, or a worker that prints once") {
    CHECK(faults_in({step_lines({both[0]}, 0, 20) + step_lines({both[1]}, 0, 20)}).empty());
    CHECK(faults_in({step_lines({""}, 0, 20), step_lines({""}, 0, 16)}, 2, "running").empty());
    CHECK(faults_in({step_lines({""}, 0, 20), "resuming at step 0\n"}).empty());
  }
}

}  // namespace jobctl::explain
