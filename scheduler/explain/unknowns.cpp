#include "scheduler/explain/unknowns.hpp"

#include <algorithm>
#include <functional>

#include <fmt/core.h>

#include "scheduler/explain/setup.hpp"
#include "scheduler/explain/words.hpp"

namespace jobctl::explain {
namespace {

class UnknownList {
 public:
  explicit UnknownList(std::vector<const RunFacts*> runs) : runs_(std::move(runs)) {}

  void add(std::string what, const std::function<bool(const RunFacts&)>& applies_to,
           std::string how) {
    Unknown unknown{.what = std::move(what), .how = std::move(how)};
    for (const RunFacts* run : runs_) {
      if (applies_to(*run)) {
        unknown.runs.push_back(run->id);
      }
    }
    if (!unknown.runs.empty()) {
      list_.push_back(std::move(unknown));
    }
  }
  std::vector<Unknown> take() { return std::move(list_); }

 private:
  std::vector<const RunFacts*> runs_;
  std::vector<Unknown> list_;
};

bool has_started(const RunFacts& run) {
  return run.fingerprint.contains("cpu") || run.is_imported || !run.log.nodes().empty();
}

void add_gaps_of_imports(UnknownList& list) {
  const auto lacks = [](const char* section) {
    return [section](const RunFacts& run) {
      return run.is_imported && run.section(section).is_null();
    };
  };
  list.add("packages", lacks("packages"),
           "run `pip freeze` there, and import with `--packages FILE`");
  list.add(
      "the versions of some packages",
      [](const RunFacts& run) {
        return std::ranges::any_of(run.section("packages"), &Json::is_object);
      },
      "import with the output of `pip list`, which has them all");
  list.add("gpus", lacks("gpus"), "import with `--gpu MODEL`, or `--gpu none`");
  list.add("cpu, limits and env", lacks("cpu"),
           "run `jobctl fingerprint --json` there, and import with `--fingerprint FILE`");
  list.add(
      "duration", [](const RunFacts& run) { return run.is_imported && !run.duration; },
      "import with `--duration T`");
  list.add(
      "params", [](const RunFacts& run) { return run.is_imported && run.params.empty(); },
      "import with `--param K=V`, `--workers N` and `--batch-size B`");
  list.add(
      "code, data, libraries and telemetry", &RunFacts::is_imported,
      "only a run through jobctl records them; `jobctl submit --export` does so in any notebook");
}

void add_gaps_of_jobs(UnknownList& list) {
  for (const std::string section :
       {"code", "data", "packages", "libraries", "env", "cpu", "gpus"}) {
    list.add(
        section,
        [&](const RunFacts& run) {
          return !run.is_imported && has_started(run) && run.section(section).is_null();
        },
        "`jobctl fingerprint RUN` says why; a job that still runs may yet record it");
  }
  list.add(
      "the content of some data",
      [](const RunFacts& run) {
        return std::ranges::any_of(run.section("data"), [](const Json& input) {
          return text_at(input, {"hash"}).empty();
        });
      },
      "declare data that lies in a bucket by a local path too, or check it there");
  list.add(
      "frameworks",
      [](const RunFacts& run) {
        return !run.is_imported && !run.section("python").is_null() &&
               run.section("frameworks").is_null();
      },
      "rerun with the Python hook on: no `python_hook: false`, and no -I, -E or -S");
  list.add("the code as it ran", &RunFacts::ran_in_place,
           "it is recorded at submit, and an in-place run sees later edits; submit without "
           "`--in-place`");
}

}  // namespace

std::vector<Unknown> gaps_in_record(const std::vector<const RunFacts*>& runs) {
  UnknownList list(runs);
  add_gaps_of_imports(list);
  add_gaps_of_jobs(list);
  list.add(
      "the machine, the software and the log",
      [](const RunFacts& run) { return !has_started(run); }, "they are recorded once a run starts");
  list.add(
      "log", [](const RunFacts& run) { return has_started(run) && run.log.nodes().empty(); },
      "`gc` has freed it; `pin` keeps a run's files");
  list.add(
      "whether the GPU was used",
      [](const RunFacts& run) { return !run.is_imported && has_cards(run) && !used_a_card(run); },
      "it is judged at the end, by samples of nvidia-smi that take a few seconds of running");
  list.add(
      "the other workers' steps",
      [](const RunFacts& run) {
        return run.is_imported && run.nodes == 1 && worker_count(run) > 1;
      },
      "import the logs of all workers together");
  return list.take();
}

std::vector<Unknown> further_leads(const Pair& pair, bool results_are_explained) {
  UnknownList list({&pair.a, &pair.b});
  const auto both = [](const RunFacts& /*run*/) { return true; };
  if (!pair.results_differ && has_started(pair.a) && has_started(pair.b)) {
    list.add("results", both,
             "the runs have no metric in common; name one with `--metric NAME=REGEX` at submit or "
             "import");
  }
  if (pair.slower() != nullptr && pair.speed && !pair.speed->hardware_ratio) {
    list.add(
        "the speed of the hardware", [](const RunFacts& run) { return !run.probe; },
        "`jobctl probe PROVIDER…` measures it");
  }
  if (pair.results_differ != true) {
    return list.take();
  }
  if (pair.gap && !pair.spread) {
    list.add("the spread over seeds", both,
             pair.a.is_imported || pair.b.is_imported
                 ? "import the logs of other seeds, with `--param seed=N`"
                 : "submit with `--seeds 3`, or add `--verify`");
  }
  if (!results_are_explained) {
    list.add(
        "data",
        [](const RunFacts& run) {
          return run.section("data").is_object() && run.section("data").empty();
        },
        "none is declared, and sampling can miss a file; declare it with `--data NAME=PATH`");
    list.add(
        "the script's own variables",
        [&](const RunFacts& run) {
          return !run.is_imported && pair.project.mentions_any("environ getenv");
        },
        "inherited ones are not recorded; give them with `--env K=V`");
    list.add(
        "the middle of the log", [](const RunFacts& run) { return !run.log.is_whole(); },
        "only its first and last 256 KiB are searched for messages; see `jobctl logs`");
  }
  return list.take();
}

}  // namespace jobctl::explain
