#include "common/base/json.hpp"
#include "tests/config/support.hpp"
#include "tests/support/catch.hpp"

namespace jobctl::config {

using test::Project;

TEST_CASE_METHOD(Project, "lr_scaling scales a declared rate by workers x batch / base_batch") {
  const Job typed = read(R"(
command: python3 train.py --rate {lr} --batch-size {batch_size}
params: {lr: 0.1, batch_size: 128}
gpus: 4
nodes: 2
lr_scaling: {rule: linear, lr: lr, batch: batch_size, base_batch: 256}
)");
  CHECK(Json(typed).get<Job>() == typed);
  const Prepared prepared = prepare(typed);
  const PreparedRun& scaled = prepared.runs.at(0);
  CHECK(scaled.command.back() == "python3 train.py --rate 0.4 --batch-size 128");
  CHECK(scaled.params.at("lr") == "0.4");
  CHECK(Json(scaled.lr_scaling) ==
        R"({"rule": "linear", "from": 0.1, "to": 0.4, "factor": 4, "workers": 8})"_json);
  CHECK(prepared.warnings == Strings{"lr_scaling: lr 0.1 becomes 0.4 (linear rule: 8 workers x "
                                     "batch 128 / base_batch 256)"});

  const auto rate_of_rerun = [&](test::Options options) {
    const auto stored = Json(scaled).get<PreparedRun>();
    return prepare(overlaid(stored.job, std::move(options))).runs.at(0).params.at("lr");
  };
  CHECK(rate_of_rerun({}) == "0.4");
  CHECK(rate_of_rerun({{"--nodes", "3"}}) == "0.6");
  CHECK(rate_of_rerun({{"--gpus", "0.5"}}) == "0.1");
  CHECK(rate_of_rerun({{"--gpus", "0"}, {"--nodes", "1"}}) == "0.05");
  CHECK(rate_of_rerun({{"--param", "lr=0.25"}}) == "1.0");
  CHECK(rate_of_rerun({{"--param", "lr=2.5e-6"}}) == "1.0e-05");
  CHECK(rate_of_rerun({{"--lr-scaling", "sqrt"}}) == "0.2");
  CHECK(rate_of_rerun({{"--lr-scaling", "workers=1, batch=512"}}) == "0.2");
  CHECK(rate_of_rerun({{"--lr-scaling", "none"}}) == "0.1");
}

TEST_CASE_METHOD(Project, "lr_scaling also works on flags, and gives the scaled configuration") {
  const std::string option = GENERATE("base_batch=64,lr=optim.lr,batch=b,workers=n",
                                      "{rule: Linear, base-batch: 64, lr: optim.lr, batch: 64, "
                                      "workers: 3}");
  const PreparedRun scaled =
      run("python3 t.py optim.lr=0.1 -b 64 --n 3", {{"--lr-scaling", option}});
  CHECK(scaled.command.at(2) == "optim.lr=0.3");
  CHECK(scaled.job.command.at(2) == "optim.lr=0.1");
  CHECK(scaled.identity == run("python3 t.py optim.lr=0.3 -b 64 --n 3").identity);
}

TEST_CASE_METHOD(Project, "lr_scaling refuses what it cannot scale") {
  const auto [words, option, message] = GENERATE(table<std::string, std::string, std::string>({
      {"t --lr 1 --batch-size 8", "linear", "base_batch is missing"},
      {"t --lr 1 --batch-size 8", "cubic,base_batch=8", "linear or sqrt"},
      {"t --lr 1 --batch-size 8", "base_batch=0", "--lr-scaling"},
      {"t --lr 1 --batch-size 8", "base_bach=8", "did you mean 'base_batch'"},
      {"t --lr 1 --batch-size 8", "base_batch=8,workers=1.5", "--lr-scaling"},
      {"t --lr 1 --batchsize 8", "base_batch=8", "did you mean 'batchsize'"},
      {"t --batch-size 8", "base_batch=8", "no param or flag is named 'lr'"},
      {"t --lr auto --batch-size 8", "base_batch=8", "lr must be a learning rate, not 'auto'"},
      {"t --lr 1 --batch-size 0", "base_batch=8", "batch_size must be a whole number"},
      {"t --batch-size 8", "base_batch=8,lr=unused", "write {unused} where it belongs"},
  }));
  CHECK_THROWS_WITH(run(words, {{"--lr-scaling", option}, {"--param", "unused=1"}}),
                    mentions(message));
}

}  // namespace jobctl::config
