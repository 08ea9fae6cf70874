#include "scheduler/daemon/comparison.hpp"

#include <algorithm>

#include "common/snapshot/manifest.hpp"
#include "scheduler/analysis/code_diff.hpp"
#include "scheduler/analysis/record_diff.hpp"
#include "scheduler/store/attempts.hpp"
#include "scheduler/store/rank_records.hpp"
#include "scheduler/store/series.hpp"

namespace jobctl::daemon {
namespace {

struct Compared {
  std::string id;
  std::string snapshot;
  Json record;
};

Compared load_compared(store::Database& database, const std::string& reference) {
  const store::RunRow row = store::find_run(database, reference);
  const store::RunSpec spec = store::load_spec(database, row.key);
  Json job = spec.prepared.job;
  // Labels, and what stands elsewhere in the record.
  for (const char* key :
       {"name", "group", "command", "params", "seed", "seeds", "after", "job_file", "origins"}) {
    job.erase(key);
  }
  job["provider"] = row.provider;
  StringMap params = row.params;
  params.erase("seed");
  return {
      row.id,
      spec.snapshot,
      {{"command", row.command},
       {"params", params},
       {"seed", row.seed},
       {"job", std::move(job)},
       {"result", {{"state", row.state}, {"exit_code", row.exit_code}, {"attempts", row.attempts}}},
       {"metrics", last_values(database, row.key)},
       {"fingerprint", store::load_fingerprint(database, row.key)}}};
}

analysis::FileSet files_of(const snapshot::ObjectStore& objects, const std::string& snapshot_id) {
  analysis::FileSet files;
  for (const snapshot::FileEntry& file : snapshot::load_manifest(objects, snapshot_id).files) {
    files[file.path] = {file.hash, file.executable};
  }
  return files;
}

void expect_metric(store::Database& database, const std::string& metric,
                   const std::optional<std::string>& group) {
  Strings names = store::metric_names(database, group);
  if (names.empty()) {
    return;  // the ranking says of each run why it has none
  }
  std::string hint = did_you_mean(metric, names);
  if (hint.empty()) {
    constexpr size_t most_listed = 20;
    const bool has_more = names.size() > most_listed;
    names.resize(std::min(names.size(), most_listed));
    hint = fmt::format("; there are: {}{}", join(names, ", "), has_more ? ", ..." : "");
  }
  if (metric == "cost") {
    hint = "; a run has a cost if its provider has a price_per_hour in the settings";
  }
  throw not_found("no run reports the metric '{}'{}", metric, hint);
}

}  // namespace

analysis::Ranking rank(Services& services, const analysis::RankQuery& query,
                       const std::optional<std::string>& group) {
  analysis::Shortlist shortlist;
  const auto records = services.store.read([&](store::Database& database) {
    auto scope = store::RunScope::of_group(group);
    if (group) {
      store::expect_group(database, *group);
    } else if (query.limit > 0U && !query.by && store::is_reported(database, query.metric)) {
      const auto goal = query.goal ? *query.goal : analysis::infer_goal(query.metric);
      shortlist = services.store.run_scores().shortlist(
          database, {query.metric, query.reduce, goal}, *query.limit);
      scope = store::RunScope::of_keys(shortlist.runs);
    }
    auto found = store::rank_records(database, query.metric, scope);
    if (std::ranges::none_of(found, [](const auto& run) { return run.metric.has_value(); })) {
      expect_metric(database, query.metric, group);
    }
    return found;
  });
  return analysis::rank_runs(records, query, shortlist.further_rows);
}

Json diff(Services& services, const std::string& reference_a, const std::string& reference_b) {
  const auto [a, b] = services.store.read([&](store::Database& database) {
    return std::pair(load_compared(database, reference_a), load_compared(database, reference_b));
  });
  Json result = analysis::diff_records(a.record, b.record);
  result["a"] = a.id;
  result["b"] = b.id;
  result["code_diff"] = nullptr;
  if (!a.snapshot.empty() && !b.snapshot.empty()) {
    const snapshot::ObjectStore objects = services.home.objects();
    result["code_diff"] = analysis::unified_diff(
        files_of(objects, a.snapshot), files_of(objects, b.snapshot),
        [&](const std::string& hash) { return try_read_file(objects.path_of(hash)); });
  }
  return result;
}

Json last_values(store::Database& database, store::RunKey run) {
  Json values = Json::object();
  for (const auto& [name, summary] : store::metric_summaries(database, run)) {
    values[name] = json_number(summary.last);
  }
  return values;
}

}  // namespace jobctl::daemon
