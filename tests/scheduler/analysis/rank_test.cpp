#include "scheduler/analysis/rank.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "common/base/error.hpp"
#include "common/base/json.hpp"
#include "tests/support/catch.hpp"

// The statistical figures are SciPy's: t.interval, ttest_ind(equal_var=False) and ttest_rel.
namespace jobctl::analysis {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinite = std::numeric_limits<double>::infinity();

struct Board {
  std::vector<RunRecord> runs;

  // Runs LR0, LR1, ... of the configuration LR, each with its own seed. Returns the last.
  RunRecord& add(const std::string& lr, const std::vector<double>& values,
                 const std::string& provider = "local") {
    for (size_t i = 0; i < values.size(); ++i) {
      runs.push_back({.id = lr + std::to_string(i),
                      .name = "try-" + lr,
                      .state = "succeeded",
                      .configuration = "key-" + lr,
                      .params = {{"lr", lr}},
                      .seed = runs.size(),
                      .provider = provider,
                      .metric = MetricSummary{values[i], values[i], values[i]},
                      .code_hash = "code",
                      .data_hash = "data"});
    }
    return runs.back();
  }

  Ranking rank(const RankQuery& query = {"acc"}) const { return rank_runs(runs, query); }
};

Approx near(double value) {
  return Approx(value).epsilon(1e-9);
}

}  // namespace

TEST_CASE("repeats form one row with SciPy's statistics") {
  Board board;
  board.add("c", {0.80, 0.83, 0.81, 0.79});
  board.add("a", {0.912, 0.915, 0.909, 0.918, 0.911});
  board.add("b", {0.905, 0.913, 0.901});
  const Ranking ranking = board.rank();
  REQUIRE(ranking.rows.size() == 3);
  const RankRow& best = ranking.rows[0];
  CHECK(best.runs == Strings{"a3", "a1", "a0", "a4", "a2"});
  CHECK(best.values == std::vector{0.918, 0.915, 0.912, 0.911, 0.909});
  CHECK(best.mean == near(0.913));
  CHECK(*best.std == near(0.0035355339059327407));
  CHECK(best.ci95->front() == near(0.9086100548345745));
  CHECK(best.ci95->back() == near(0.9173899451654254));
  CHECK(best.tied_with_best == true);
  CHECK_FALSE(best.p_value);
  CHECK(ranking.rows[1].ci95->front() == near(0.8911550011983755));
  CHECK(*ranking.rows[1].p_value == near(0.1886399552970215));
  CHECK(ranking.rows[1].tied_with_best == true);
  CHECK(*ranking.rows[2].p_value == near(0.0008655794227902323));
  CHECK(ranking.rows[2].tied_with_best == false);
  CHECK(ranking.rows[2].rank == 3);
  CHECK(ranking.rows[2].warnings.empty());
  CHECK(ranking.notes.empty());

  const Ranking reversed = board.rank({"acc", Goal::min});
  CHECK(reversed.rows[0].runs.front() == "c3");
  CHECK(*reversed.rows[1].p_value == near(0.00046883224202243413));
}

TEST_CASE("Holm's correction steps down, and counts rows beyond the limit") {
  // Uncorrected p for a gap of 1: 0.288, 2.6: 0.0334, 3: 0.0213, 3.2: 0.0173, 5: 0.0036.
  const auto [gaps, tied] = GENERATE(table<std::vector<double>, std::vector<bool>>({
      {{2.6}, {false}},
      {{2.6, 3, 5}, {false, false, false}},
      {{2.6, 3, 3.2}, {true, true, true}},
      {{1, 2.6, 5}, {true, true, false}},
      {{1, 3, 5}, {true, false, false}},
  }));
  Board board;
  board.add("best", {9, 10, 11});
  board.add("single", {0});
  for (const double gap : gaps) {
    board.add(std::to_string(gap), {9 - gap, 10 - gap, 11 - gap});
  }
  for (size_t i = 0; i < gaps.size(); ++i) {
    CHECK(board.rank().rows[i + 1].tied_with_best == tied[i]);
    const Ranking limited = board.rank({.metric = "acc", .limit = i + 2});
    CHECK(limited.rows.size() == i + 2);
    CHECK(limited.rows.back().tied_with_best == tied[i]);
    CHECK(limited.total_rows == gaps.size() + 2);
  }
}

TEST_CASE("what one run cannot give is null in the JSON") {
  Board board;
  board.add("a", {0.25});
  board.add("b", {1, 2});
  board.add("c", {0}).state = "cancelled";
  const Json json = board.rank({"val_loss"});
  CHECK(json["metric"] == "val_loss");
  CHECK(json["goal"] == "min");
  CHECK(json["reduce"] == "last");
  CHECK(json["rows"][0] == Json::parse(R"({"rank": 1, "name": "try-a", "by": null, "runs": ["a0"],
    "values": [0.25], "params": {"lr": "a"}, "n": 1, "mean": 0.25, "std": null, "ci95": null,
    "p_value": null, "tied_with_best": null, "versus": null, "warnings": []})"));
  CHECK(json["rows"][1]["tied_with_best"].is_null());
  CHECK(json["rows"][1]["ci95"][1].get<double>() == near(7.853102368216048));
  CHECK(json["unranked"] == Json::parse(R"([{"run": "c0", "reason": "cancelled"}])"));
  CHECK_THAT(json["notes"][0].get<std::string>(), mentions("single run") && mentions("--seeds"));
  CHECK(Json(json.get<Ranking>()) == json);
}

TEST_CASE("no runs, and a limit of none, give no rows") {
  Board board;
  CHECK(board.rank({.metric = "acc", .by = "provider"}).total_rows == 0);
  board.add("a", {1});
  const Ranking ranking = board.rank({.metric = "acc", .by = "provider", .limit = 0});
  CHECK(ranking.rows.empty());
  CHECK(ranking.total_rows == 1);
}

TEST_CASE("samples without spread, or with a huge one, are handled") {
  Board board;
  board.add("a", {5, 5, 5});
  board.add("b", {5, 5});
  board.add("c", {1, 2, 4});
  board.add("d", {0.1, 0.1, 0.1});
  board.add("e", {-1e300, -3e300});
  board.add("f", {-1.7e308, -1e307});
  const auto rows = board.rank().rows;
  CHECK(rows[0].ci95 == std::array{5.0, 5.0});
  CHECK_THAT(rows[0].warnings.at(0), mentions("uses its seed"));
  CHECK(rows[1].runs.front() == "b0");
  CHECK(rows[1].p_value == 1.0);
  CHECK(rows[1].tied_with_best == true);
  CHECK(*rows[2].p_value == near(0.09417837268432336));
  CHECK(rows[3].mean == 0.1);
  CHECK(rows[3].std == 0.0);
  CHECK(rows[3].tied_with_best == false);
  CHECK(*rows[4].std == near(std::sqrt(2.0) * 1e300));
  CHECK(*rows[4].p_value == near(0.2951672353008665));
  CHECK_FALSE(rows[5].ci95);
}

TEST_CASE("each unranked run has its reason") {
  Board board;
  for (const char* state : {"queued", "running", "cancelled", "stopped", "lost", "failed"}) {
    board.add(state, {1}).state = state;
  }
  board.runs.back().reason = "exit code 3";
  board.add("silent", {1}).metric.reset();
  board.add("nan", {1}).metric = MetricSummary{not_a_number};
  board.add("inf", {1}).metric = MetricSummary{infinite, 0.5, 2};
  Strings reasons;
  for (const UnrankedRun& run : board.rank({"loss"}).unranked) {
    reasons.push_back(run.reason);
  }
  CHECK(reasons == Strings{"not finished yet (queued)", "not finished yet (running)", "cancelled",
                           "stopped", "lost", "failed: exit code 3", "no metric 'loss'",
                           "loss is NaN",
                           "loss is infinite at the end; --reduce best takes its best value"});

  const Ranking best = board.rank({.metric = "loss", .reduce = Reduce::best});
  REQUIRE(best.rows.size() == 1);
  CHECK(best.rows[0].mean == 0.5);
  CHECK(best.rows[0].warnings ==
        Strings{"run inf0 diverged at the end; the best finite value counts"});
  CHECK(best.unranked.back().reason == "loss is NaN");
  CHECK(board.rank({"loss", Goal::max, Reduce::best}).rows[0].mean == 2);
}

TEST_CASE("rows that may mislead carry a warning") {
  Board board;
  RunRecord& best = board.add("a", {0.9});
  best.evaluated_count = 10000;
  best.frameworks = framework_majors({{"torch", "2.5.1+cu124"}, {"tqdm", "4.1"}, {"jax", "0.4"}});
  CHECK(best.frameworks == StringMap{{"torch", "2"}, {"jax", "0"}});
  RunRecord& other = board.add("b", {0.8, 0.7});
  Strings expected;
  SECTION("none for what is unknown") {
    other.data_hash = "";
    other.frameworks = {{"keras", "3"}};
  }
  SECTION("other data") {
    other.data_hash = "more";
    expected = {"other data than the best run"};
  }
  SECTION("another count") {
    other.evaluated_count = 9984;
    expected = {"evaluated on 9984 examples, the best run on 10000"};
  }
  SECTION("another framework") {
    other.frameworks = {{"torch", "1"}};
    expected = {"another major version of torch: 1, and the best run has 2"};
  }
  SECTION("an idle card") {
    other.gpu_unused = board.runs[1].gpu_unused = true;
    expected = {"run b0 and 1 more left a GPU unused"};
  }
  SECTION("the same seed") {
    other.seed = board.runs[1].seed;
    expected = {"seed 1 is repeated, and runs with the same seed understate the spread"};
  }
  SECTION("only survivors") {
    other.metric->last = not_a_number;
    board.add("b", {0}).state = "failed";
    board.add("b", {0}).state = "queued";
    expected = {"leaves out 2 runs that failed or diverged, so it may look too good"};
  }
  const auto rows = board.rank().rows;
  CHECK(rows[0].warnings.empty());
  CHECK(rows[1].warnings == expected);
}

TEST_CASE("rows with equal params say what tells them apart") {
  Board board;
  board.add("a", {0.9});
  board.add("b", {0.8}).code_hash = "edited";
  board.add("c", {0.7}).data_hash = "more";
  board.add("d", {0.6});
  board.add("e", {0.5, 0.4});
  board.runs[4].configuration = board.runs[5].configuration = "";
  for (RunRecord& run : board.runs) {
    run.params = {{"lr", "0.1"}};
  }
  const auto rows = board.rank().rows;
  REQUIRE(rows.size() == 6);
  CHECK(rows[0].warnings == Strings{"same params as rank 2, but other code (jobctl diff b0 a0)"});
  CHECK(rows[1].warnings == Strings{"same params as rank 1, but other code (jobctl diff a0 b0)"});
  CHECK_THAT(rows[2].warnings.back(), mentions("but other data"));
  CHECK_THAT(rows[3].warnings.back(), mentions("but another command"));
  CHECK_THAT(rows[5].warnings.back(), mentions("not known to be a repeat"));
}

TEST_CASE("by provider, a row is compared within its configuration") {
  Board board;
  board.add("a", {0.912, 0.915, 0.909, 0.918, 0.911});
  board.add("a", {0.905, 0.913, 0.901}, "cloud");
  const RankQuery query{.metric = "acc", .by = "provider"};
  CHECK(board.rank().rows.size() == 1);
  CHECK(board.rank(query).notes ==
        Strings{"Over 1 configuration that ran on both, cloud is worse than local by 0.00667 in "
                "acc; that may be luck (Welch's test, p = 0.19)."});

  board.add("b", {0.1, 0.2}, "cloud");
  board.add("b", {0.3, 0.7});
  board.add("c", {0.01, 0.02}, "lab");
  const Ranking ranking = board.rank(query);
  REQUIRE(ranking.rows.size() == 5);
  CHECK(ranking.rows[1].by == "cloud");
  CHECK(ranking.rows[1].warnings.empty());
  CHECK_FALSE(ranking.rows[2].versus);
  const Contrast versus = ranking.rows[3].versus.value();
  CHECK(versus.by == "local");
  CHECK(versus.difference == near(-0.35));
  CHECK(*versus.p_value == near(0.3178389414352156));
  CHECK(versus.tied == true);
  CHECK_THAT(ranking.notes.at(0), mentions("2 configurations") && mentions("by 0.178") &&
                                      mentions("paired t-test, p = 0.49"));
  CHECK_THAT(ranking.notes.at(1), mentions("No configuration ran on both lab and local"));
}

TEST_CASE("by gpu, runs without one are on the CPU") {
  Board board;
  board.add("a", {30, 10}).gpu_model = "H100";
  const Ranking ranking = board.rank({.metric = "duration", .by = "gpu"});
  CHECK(ranking.rows.at(0).by == "H100");
  CHECK(ranking.rows.at(1).by == "CPU");
  CHECK_FALSE(ranking.rows[1].versus->tied);
  CHECK_THAT(ranking.notes.at(0), mentions("CPU is worse than H100 by 20"));
}

TEST_CASE("by a param, its values are the rows") {
  Board board;
  board.add("a", {0.9}).params["optimizer"] = "adam";
  board.add("b", {0.7}).params["optimizer"] = "adam";
  board.runs[1].seed = board.runs[0].seed;
  board.add("c", {0.85}).params["optimizer"] = "sgd";
  board.add("d", {0.1});
  const auto rows = board.rank({.metric = "acc", .by = "optimizer"}).rows;
  REQUIRE(rows.size() == 3);
  CHECK(rows[0].by == "sgd");
  CHECK(rows[1].runs == Strings{"a0", "b0"});
  CHECK(rows[1].params == StringMap{{"optimizer", "adam"}});
  CHECK(rows[1].warnings == Strings{"pools 2 configurations, so its spread is more than luck"});
  CHECK(rows[2].by == "none");
  CHECK(board.rank({.metric = "acc", .by = "seed"}).rows[0].by == "2");
  CHECK_THROWS_WITH(board.rank({.metric = "acc", .by = "optimiser"}),
                    mentions("did you mean 'optimizer'"));
}

TEST_CASE("the goal follows from the words of a usual name") {
  for (const char* name : {"acc",
                           "val_accuracy",
                           "top1",
                           "Top-5",
                           "acc@1",
                           "auc",
                           "valid-auc",
                           "eval/f1",
                           "bleu4",
                           "r2",
                           "mAP",
                           "mAP50-95",
                           "mIoU",
                           "valAcc",
                           "rougeL",
                           "Validation score",
                           "neg_log_loss",
                           "test_neg_mean_squared_error",
                           "eval_samples_per_second",
                           "explained_variance",
                           "episode_reward_mean",
                           "exact_match"}) {
    CAPTURE(name);
    CHECK(infer_goal(name) == Goal::max);
  }
  for (const char* name : {"loss",          "val_loss",
                           "valLoss",       "Loss/train",
                           "logloss",       "validation_0-mlogloss",
                           "rmse",          "wer",
                           "perplexity",    "error_rate",
                           "duration",      "cost",
                           "dice_loss",     "top1_error",
                           "brier_score",   "ms_per_step",
                           "train_runtime", "cross_entropy",
                           "weighted_loss", "negative_log_likelihood"}) {
    CAPTURE(name);
    CHECK(infer_goal(name) == Goal::min);
  }
  for (const char* name : {"", "lr", "epoch", "glossary", "accumulation", "top_p", "loss_scale",
                           "acc_std", "time_to_accuracy", "loss_acc", "neg_loss", "neg"}) {
    CAPTURE(name);
    CHECK_THROWS_WITH(infer_goal(name), mentions("--max or --min"));
  }
}

}  // namespace jobctl::analysis
