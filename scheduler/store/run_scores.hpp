#pragma once

#include <list>
#include <mutex>
#include <string>
#include <vector>

#include "scheduler/analysis/rank.hpp"
#include "scheduler/analysis/shortlist.hpp"
#include "scheduler/store/database.hpp"

namespace jobctl::store {

// Every run's score by the metrics that were ranked last, so that the best rows of a long history
// cost only what has happened since. A finished run's score never changes. For any thread.
class RunScores {
 public:
  struct Scoring {
    std::string metric;
    analysis::Reduce reduce = analysis::Reduce::last;
    analysis::Goal goal = analysis::Goal::max;

    bool operator==(const Scoring&) const = default;
  };

  analysis::Shortlist shortlist(Database& database, const Scoring& scoring, size_t rows);

 private:
  // These only grow, so they tell which of two views of the database is the later.
  struct Tally {
    int64_t submitted = 0;
    int64_t finished = 0;
    int64_t removed = 0;
  };
  struct Kept {
    Scoring scoring;
    Tally tally;
    std::vector<analysis::RunScore> settled;  // by run
    std::vector<int64_t> unfinished;

    void update(Database& database);
  };

  std::mutex mutex_;
  std::list<Kept> kept_;  // the last used first
};

}  // namespace jobctl::store
