#include "scheduler/store/run_scores.hpp"

#include <algorithm>

#include "scheduler/store/series.hpp"

namespace jobctl::store {
namespace {

// Each takes 3 MB at 100,000 runs.
constexpr size_t most_kept_scorings = 3;
constexpr size_t scores_read_at_once = 4096;

int64_t count_unfinished(Database& database) {
  Query query = database.query("SELECT count(*) FROM queue");
  query.next();
  return query.integer(0);
}

void read_scores(Database& database, const RunScores::Scoring& scoring, const RunScope& scope,
                 std::vector<analysis::RunScore>& settled, std::vector<RunKey>& unfinished) {
  const auto summaries = summaries_of_metric(database, scoring.metric, scope);
  for (Query query = database.query(
           "SELECT ord, state, coalesce(nullif(configuration, ''), id) FROM runs WHERE " +
               scope.condition + " ORDER BY ord",
           scope.argument);
       query.next();) {
    const RunKey run = query.integer(0);
    const core::State state = core::state_named(query.view(1));
    if (!core::is_finished(state)) {
      unfinished.push_back(run);
      continue;
    }
    settled.push_back({run, std::hash<std::string_view>()(query.view(2))});
    if (const auto found = summaries.find(run);
        state == core::State::succeeded && found != summaries.end()) {
      settled.back().value = ranked_value(found->second, scoring.reduce, scoring.goal);
    }
  }
}

}  // namespace

void RunScores::Kept::update(Database& database) {
  const RunKey last = last_run_key(database);
  const Tally present{last, last - count_unfinished(database), last - count_runs(database, {})};
  if (present.submitted < tally.submitted || present.finished < tally.finished ||
      present.removed != tally.removed) {
    *this = {.scoring = scoring};
  }
  std::vector<RunKey> unread = unfinished;
  for (RunKey run = tally.submitted + 1; run <= last; ++run) {
    unread.push_back(run);
  }
  // Into copies, so that a failed read leaves what is kept as it was.
  std::vector<analysis::RunScore> newly_settled;
  std::vector<RunKey> still_unfinished;
  for (std::span<const RunKey> rest = unread; !rest.empty();) {
    const auto keys = rest.first(std::min(rest.size(), scores_read_at_once));
    read_scores(database, scoring, RunScope::of_keys(keys), newly_settled, still_unfinished);
    rest = rest.subspan(keys.size());
  }
  settled.insert(settled.end(), newly_settled.begin(), newly_settled.end());
  if (!std::ranges::is_sorted(settled, {}, &analysis::RunScore::run)) {
    std::ranges::sort(settled, {}, &analysis::RunScore::run);
  }
  unfinished = std::move(still_unfinished);
  tally = present;
}

analysis::Shortlist RunScores::shortlist(Database& database, const Scoring& scoring, size_t rows) {
  const std::lock_guard lock(mutex_);
  if (const auto found = std::ranges::find(kept_, scoring, &Kept::scoring); found != kept_.end()) {
    kept_.splice(kept_.begin(), kept_, found);
  } else {
    kept_.push_front({.scoring = scoring});
    kept_.resize(std::min(kept_.size(), most_kept_scorings));
  }
  Kept& kept = kept_.front();
  kept.update(database);
  analysis::Shortlist shortlist = make_shortlist(kept.settled, rows, scoring.goal);
  shortlist.runs.insert(shortlist.runs.end(), kept.unfinished.begin(), kept.unfinished.end());
  return shortlist;
}

}  // namespace jobctl::store
