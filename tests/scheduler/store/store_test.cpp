#include "scheduler/store/store.hpp"

#include <atomic>
#include <cmath>
#include <future>
#include <random>

#include "common/base/json.hpp"
#include "scheduler/store/attempts.hpp"
#include "scheduler/store/rank_records.hpp"
#include "scheduler/store/run_search.hpp"
#include "scheduler/store/series.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scratch.hpp"

namespace jobctl::store {
namespace {

class Stored {
 public:
  test::Scratch scratch;
  std::optional<Store> store{std::in_place, scratch / "jobctl.db"};

  void change(Change change) {
    store->write(std::move(change));
    store->flush();
  }

  core::Run add_run(RunKey key, const std::string& name, const std::string& group = "") {
    NewRun entry{.run = {.id = "id" + std::to_string(key), .order = key}, .private_id = "file"};
    entry.spec.prepared = {.job = {.group = group, .command = {"true"}, .workdir = "/"},
                           .name = name,
                           .params = {{"lr", "1e-3"}, {"seed", "1"}, {"out", "x"}},
                           .location_params = {"out"},
                           .seed_params = {"seed"}};
    change([=](Database& database) {
      insert_run(database, entry, now());
      save_run(database, entry.run, now());
    });
    return entry.run;
  }

  void add_points(int attempt, const char* source, int precedence,
                  const std::vector<double>& values) {
    Chunk chunk;
    for (const double value : values) {
      chunk.add({sequence_++, now(), 7, value});
    }
    change([=](Database& database) {
      chunk.append_to(database, 1, attempt, 0, "loss", source, precedence);
    });
  }

  analysis::MetricSummary loss() {
    return store->read([](Database& database) { return metric_summaries(database, 1).at("loss"); });
  }

 private:
  int64_t sequence_ = 0;
};

}  // namespace

TEST_CASE_METHOD(Stored,
                 "searches see every change, though they keep the values of finished runs") {
  const auto add = [&](RunKey key, const StringMap& params, double loss, bool is_finished) {
    core::Run run = add_run(key, "a");
    run.state = is_finished ? core::State::succeeded : core::State::running;
    Chunk chunk;
    chunk.add({0, now(), 1, loss});
    change([=](Database& database) {
      database.run("UPDATE runs SET params = ? WHERE ord = ?", dump_json(params), key);
      chunk.append_to(database, key, 1, 0, "loss", "log", 0);
      save_run(database, run, now());
    });
  };
  const auto found = [&](const std::string& words, const std::string& sort = "metrics.loss") {
    const RunSearch search{.words = words, .sort = sort, .is_descending = false};
    Strings ids;
    store->read([&](Database& database) {
      for (const RunRow& row : search_runs(database, store->run_values(), search).rows) {
        ids.push_back(row.id);
      }
    });
    return join(ids, " ");
  };
  const auto names = [&] {
    return store->read(
        [&](Database& database) { return param_names(database, store->run_values(), {}); });
  };
  add(1, {{"lr", "1e-3"}}, 5, false);
  add(1023, {{"lr", "0.1"}, {"a\"b", "x"}}, 3, true);
  add(1024, {{"lr", "auto"}}, 4, true);
  CHECK(found("") == "id1023 id1024 id1");
  CHECK(found("", "params.lr") == "id1 id1023 id1024");
  CHECK(found("a\"b=x") == "id1023");
  CHECK(names() == Strings{"a\"b", "lr"});

  add_points(1, "tensorboard", 1, {9, 1});
  add(1025, {{"depth", "2"}}, 2, true);
  CHECK(found("") == "id1 id1025 id1023 id1024");
  add_points(2, "log", 0, {3.5});
  change([](Database& database) { delete_run(database, 1023); });
  CHECK(found("loss>3") == "id1 id1024");
  CHECK(names() == Strings{"depth", "lr"});
  // More columns than are kept.
  CHECK(found("lr=auto a!=1 b!=1 c!=1 d!=1 e!=1").empty());
  CHECK(found("lr=auto") == "id1024");
}

TEST_CASE_METHOD(Stored, "a shortlist ranks as all runs do, while runs come, end and are removed") {
  std::mt19937 dice(1);
  std::vector<core::Run> unfinished;
  const auto end_one = [&] {
    std::ranges::shuffle(unfinished, dice);
    core::Run run = unfinished.back();
    unfinished.pop_back();
    run.state = dice() % 8 == 0 ? core::State::failed : core::State::succeeded;
    const auto configuration = dice() % 12;
    Chunk chunk;
    chunk.add({0, now(), 1, static_cast<double>(configuration % 4 + dice() % 3)});
    chunk.add(
        {1, now(), 2, dice() % 9 == 0 ? NAN : static_cast<double>(configuration + dice() % 4)});
    change([=](Database& database) {
      chunk.append_to(database, run.order, 1, 0, "loss", "log", 0);
      save_observed(database, run.order,
                    {.configuration = configuration == 0 ? "" : std::to_string(configuration)});
      save_run(database, run, now());
    });
  };
  size_t left_out = 0;
  const auto compare = [&](analysis::Reduce reduce, analysis::Goal goal, size_t rows) {
    const analysis::RankQuery query{
        .metric = "loss", .goal = goal, .reduce = reduce, .limit = rows};
    store->read([&](Database& database) {
      const auto shortlist = store->run_scores().shortlist(database, {"loss", reduce, goal}, rows);
      const auto few = rank_records(database, "loss", RunScope::of_keys(shortlist.runs));
      const auto all = rank_records(database, "loss", RunScope::of_group({}));
      CHECK(Json(rank_runs(few, query, shortlist.further_rows)) == Json(rank_runs(all, query)));
      left_out += all.size() - few.size();
    });
  };
  for (RunKey key = 1; key <= 90; ++key) {
    const bool is_experiment = key % 17 == 0;
    unfinished.push_back(is_experiment ? add_run(key, "verify-swap", "verify-a-b")
                                       : add_run(key, "a"));
    if (unfinished.size() > 3) {
      end_one();
    }
    if (key % 30 == 0) {
      change([=](Database& database) { delete_run(database, key - 25); });
    }
    compare(analysis::Reduce::last, analysis::Goal::min, 1 + dice() % 5);
    compare(dice() % 2 == 0 ? analysis::Reduce::best : analysis::Reduce::last,
            dice() % 2 == 0 ? analysis::Goal::min : analysis::Goal::max, 3);
  }
  CHECK(left_out > 2000);
}

TEST_CASE_METHOD(Stored, "a new store gets back the unfinished runs and never reuses a key") {
  core::Run waiting = add_run(1, "a");
  core::Run done = add_run(2, "b");
  waiting.after = {"other"};
  done.state = core::State::succeeded;
  change([=](Database& database) {
    save_run(database, waiting, now());
    save_run(database, done, now());
    delete_run(database, 2);
  });
  store.emplace(scratch / "jobctl.db");
  const auto unfinished = store->read(unfinished_runs);
  REQUIRE(unfinished.size() == 1);
  CHECK(unfinished[0].run.after == Strings{"other"});
  CHECK(unfinished[0].private_id == "file");
  CHECK(store->read(last_run_key) == 2);
}

TEST_CASE_METHOD(Stored, "a run is found by id, by name or as the last") {
  add_run(1, "baseline", "g");
  add_run(2, "baseline");
  add_run(3, "id1");
  store->read([](Database& database) {
    CHECK(find_run(database, "id1").key == 1);
    CHECK(find_run(database, "baseline").key == 2);
    CHECK(find_run(database, "last").key == 3);
    CHECK_THROWS_WITH(find_run(database, "basline"), mentions("did you mean 'baseline'"));
    CHECK(list_runs(database, {.limit = 2}).front().key == 2);
    CHECK(count_runs(database, {.group = "g", .states = {core::State::queued}}) == 1);
    CHECK(rank_records(database, "loss", RunScope::of_group("g")).at(0).params ==
          StringMap{{"lr", "1e-3"}});
  });
}

TEST_CASE_METHOD(Stored, "points keep repeated steps, and summaries skip what is not finite") {
  add_points(1, "log", 0, {NAN});
  CHECK_FALSE(loss().min);
  add_points(1, "log", 0, {3, 1, INFINITY});
  CHECK(std::isinf(loss().last));
  add_points(1, "log", 0, {NAN});
  CHECK(std::isnan(loss().last));
  CHECK(loss().min == 1);
  CHECK(loss().max == 3);
  const auto attempts =
      store->read([](Database& database) { return load_points(database, 1, "loss"); });
  REQUIRE(attempts.at(0).points.size() == 5);
  CHECK(attempts[0].points[2].value == 1);
  CHECK(attempts[0].points[2].step == 7);
}

TEST_CASE_METHOD(Stored,
                 "each attempt shows its most trusted source, and the last attempt ends it") {
  add_points(1, "log", 0, {0.1, 9});
  add_points(1, "metrics.jsonl", 3, {0.5});
  CHECK(loss().last == 0.5);
  add_points(2, "log", 0, {0.75});
  CHECK(loss().last == 0.75);
  CHECK(loss().min == 0.5);
}

TEST_CASE_METHOD(Stored, "a commit that fails is tried again whole, and nothing acts before it") {
  std::atomic<bool> disk_full = true;
  std::promise<void> acted;
  store->write(
      [&](Database& database) {
        database.run("INSERT INTO flags VALUES ('only once')");
        if (disk_full) {
          throw failure("the disk is full");
        }
      },
      [&] { acted.set_value(); });
  CHECK_THROWS_WITH(store->flush(), mentions("the disk is full"));
  const auto is_stored = [](Database& database) { return has_flag(database, "only once"); };
  std::future<void> has_acted = acted.get_future();
  CHECK_FALSE(store->read(is_stored));
  CHECK(has_acted.wait_for(Seconds(0)) == std::future_status::timeout);
  disk_full = false;
  has_acted.get();
  CHECK(store->read(is_stored));
}

}  // namespace jobctl::store
