#include "scheduler/inquiry/inquiry.hpp"

#include <future>

#include "scheduler/explain/curves.hpp"
#include "scheduler/explain/explain.hpp"
#include "scheduler/inquiry/folder_facts.hpp"
#include "scheduler/inquiry/stored_facts.hpp"

namespace jobctl::inquiry {
namespace {

constexpr size_t log_bytes_to_explain = 256U << 10U;
// Every `show` pays for these.
constexpr size_t log_bytes_to_show = 32U << 10U;
constexpr uintmax_t largest_file_compared = 1U << 20U;

struct Gathered {
  store::RunRow row;
  store::RunSpec spec;
  explain::RunFacts facts;
};

Gathered gather_record(daemon::Daemon& served, const std::string& reference) {
  return served.store.read([&](store::Database& database) {
    Gathered run{.row = store::find_run(database, reference)};
    run.spec = store::load_spec(database, run.row.key);
    run.facts = recorded_facts(database, run.row, run.spec);
    return run;
  });
}

void gather_the_rest(daemon::Daemon& served, Gathered& run, const Strings& curves) {
  served.store.read([&](store::Database& database) {
    add_curves(database, run.row, curves, run.facts);
    add_related_runs(database, run.row, run.facts);
  });
  run.facts.log = read_log(served.home, run.row, run.facts.nodes, log_bytes_to_explain);
  run.facts.log.workers();  // here, where the two runs are read side by side
  add_project_files(served.home, run.row, run.spec, run.facts);
}

void expect_metric_in(const explain::RunFacts& run, const std::string& metric) {
  Strings names;
  for (const auto& [name, value] : run.last_values) {
    names.push_back(name);
  }
  if (metric != "duration" && !run.last_values.contains(metric)) {
    const std::string hint = did_you_mean(metric, names);
    throw not_found("run {} has no metric '{}'{}", run.id, metric,
                    hint.empty() ? fmt::format("; see `jobctl metrics {}`", run.id) : hint);
  }
}

}  // namespace

explain::Explanation explain_runs(daemon::Daemon& served, const std::string& a,
                                  const std::optional<std::string>& b,
                                  const std::optional<std::string>& metric) {
  Gathered first = gather_record(served, a);
  if (!b) {
    if (metric) {
      throw bad_input("a metric is for comparing two runs; name a second run, or leave it out");
    }
    gather_the_rest(served, first, explain::curves_to_load(first.facts, first.facts, ""));
    return explain::explain_run(first.facts);
  }
  Gathered second = gather_record(served, *b);
  if (const std::string& original = first.spec.rerun_of;
      first.row.id == second.row.id && !original.empty()) {
    throw bad_input(
        "'{0}' and '{1}' are the same run, a rerun that has taken its original's name; "
        "`jobctl explain {2} {3}` compares the two",
        a, *b, original, first.row.id);
  }
  if (first.row.id == second.row.id) {
    throw bad_input("'{}' and '{}' are the same run; `jobctl explain {}` looks at it alone", a, *b,
                    first.row.id);
  }
  first.facts.label = "A";
  second.facts.label = "B";
  if (metric) {
    expect_metric_in(first.facts, *metric);
    expect_metric_in(second.facts, *metric);
  }
  const Strings curves = explain::curves_to_load(first.facts, second.facts, metric.value_or(""));
  auto beside = std::async(std::launch::async, [&] { gather_the_rest(served, second, curves); });
  gather_the_rest(served, first, curves);
  beside.get();
  const snapshot::ObjectStore objects = served.home.objects();
  return explain::explain_pair(
      first.facts, second.facts, metric.value_or(""), [&](const std::string& hash) {
        std::error_code missing;
        const fs::path file = objects.path_of(hash);
        return fs::file_size(file, missing) > largest_file_compared ? std::nullopt
                                                                    : try_read_file(file);
      });
}

std::vector<explain::Finding> worker_faults(daemon::Daemon& served, const store::RunRow& run) {
  explain::RunFacts facts = served.store.read([&](store::Database& database) {
    return recorded_facts(database, run, store::load_spec(database, run.key));
  });
  facts.label = "this run";
  facts.log = read_log(served.home, run, facts.nodes, log_bytes_to_show);
  return explain::faults_of_workers(facts);
}

}  // namespace jobctl::inquiry
