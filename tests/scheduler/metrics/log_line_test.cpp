#include "scheduler/metrics/log_line.hpp"

#include <fmt/core.h>

#include "tests/scheduler/metrics/feeding.hpp"
#include "tests/support/catch.hpp"

namespace jobctl::metrics::test {
namespace {

// "WORKER|SECONDS|TEXT", where the seconds count from 2018-09-05 10:11:12 UTC.
std::string parts_of(std::string_view line) {
  const LogLine split = split_log_line(line);
  const std::string time =
      split.time ? fmt::format("{:g}", split.time->time_since_epoch().count() - 1536142272) : "";
  return fmt::format("{}|{}|{}", split.worker, time, split.text);
}

}  // namespace

TEST_CASE("a cloud viewer's columns come off a line") {
  CHECK(parts_of("INFO\t2018-09-05 12:11:12 +0200\tmaster-replica-0\t\tloss = 1") ==
        "master 0|0|loss = 1");
  CHECK(parts_of("ERROR   2018-09-05 03:11:13 -0700       workerpool1-2    text") ==
        "worker 2|1|text");
  CHECK(parts_of("INFO\t2018-09-05 10:11:12 +0000\tworker-replica-1\t7\ttext") ==
        "worker 1|0|text");
  CHECK(parts_of("2018-09-05 12:11:12.500 CEST workerpool0-0 text") == "master 0|0.5|text");
  CHECK(parts_of("I  2018-09-05T10:11:12Z ps-replica-0 text") == "ps 0|0|text");
  CHECK(parts_of("I  loss = 1, step = 2  worker-replica-1 ") == "worker 1||loss = 1, step = 2");
  CHECK(parts_of("INFO 2018-09-05 10:11:12 +0000 service Job failed.") == "service|0|Job failed.");
  CHECK(parts_of("Job is queued.\tservice") == "service||Job is queued.");
  CHECK(parts_of("chief-replica-0 text\r") == "master 0||text");
}

TEST_CASE("time stamps come in many spellings") {
  const std::string stamp =
      GENERATE(as<std::string>{}, "2018-09-05T10:11:12.000Z", "2018-09-05T15:41:12+05:30",
               "[2018-09-05T10:11:12.000000]", "2018/09/05 10:11:12", "2018-09-05 10:11:12,000 -",
               "9/5/2018, 10:11:12.000 AM", "05.09.2018 10:11:12", "Sep 5, 2018, 10:11:12 AM",
               "2018-09-05 12:11:12 GMT+2", "2018-09-05 10:11:12.0: I tensorflow/x.cc:44]",
               "I20180905 10:11:12.000000 7 a.py:3]", "[2018-09-05 10:11:12][root][INFO] -");
  CHECK(parts_of(stamp + " text") == "|0|text");
}

TEST_CASE("a stamp says whether it has a year and a day") {
  const Timestamp glog = split_log_line("I0905 10:11:12.5 7 a.py:3] text").time.value();
  CHECK((has_day(glog) && !has_year(glog)));
  CHECK(split_log_line("Sep  5 10:11:12.5 text").time == glog);
  CHECK(split_log_line("[00:01:02] text").time == Timestamp(Seconds(62)));
  CHECK_FALSE(split_log_line("2018-13-45 10:11:12 text").time);
  CHECK_FALSE(split_log_line("00:12 text").time);
}

TEST_CASE("launchers and scripts name their workers") {
  CHECK(parts_of("[rank1]: text") == "rank 1||text");
  CHECK(parts_of("[default1]:text") == "rank 1||text");
  CHECK(parts_of("[1,3]<stdout>:text") == "rank 3||text");
  CHECK(parts_of("[3]<stderr>:text") == "rank 3||text");
  CHECK(parts_of("[1,mpirank:3,algo-1]<stdout>:text") == "rank 3||text");
  CHECK(parts_of(" 1: step 5") == "rank 1||step 5");
  CHECK(parts_of("[pod/mnist-worker-1/pytorch] text") == "worker 1||text");
  CHECK(parts_of("[pod/train-x7k2p/main] text") == "pod train-x7k2p||text");
  CHECK(parts_of("[pod/mpi-launcher/main] [1,2]<stdout>:text") == "rank 2||text");
  CHECK(parts_of("workerpool1-0 [default1]:text") == "worker 0 rank 1||text");
  CHECK(parts_of("(RayTrainWorker pid=71, ip=10.0.0.2) text") == "pid 71||text");
  CHECK(parts_of("INFO:tensorflow:Worker 1: 2018-09-05 10:11:12: step 5") == "worker 1|0|step 5");
  for (const std::string label : {"[worker 1]", "worker 01:", "Worker 1 |", "worker_1  |"}) {
    CHECK(parts_of(label + " text") == "worker 1||text");
  }
  CHECK(parts_of("Worker 1 step 5") == "worker 1||step 5");
  CHECK(parts_of("step=5 rank=1 loss=2") == "rank 1||step=5 rank=1 loss=2");
  CHECK(parts_of(R"({"worker": 1, "loss": 2})") == R"(worker 1||{"worker": 1, "loss": 2})");
}

TEST_CASE("what only looks like a worker is left in the text") {
  const std::string line =
      GENERATE(as<std::string>{}, "5: learn: 0.6", "Rank-1: 85.3%", "lora_rank=8 num_workers=2",
               "mean rank: 3.5", "worker 1 has died", "service is up", "I am done",
               "GPU 0: Tesla T4", "Waiting for the replica worker-replica-1", "[3] loss=1");
  CHECK(parts_of(line) == "||" + line);
}

TEST_CASE("metrics are read through a viewer's and a launcher's prefixes") {
  CHECK(in_log("INFO\t2018-09-05 10:11:12 +0200\tmaster-replica-0\t\tloss = 0.6, step = 401 (12.3 "
               "sec)\nERROR 2018-09-05 10:11:13 +0200 master-replica-0 global_step/sec: 8.1\n"
               "I  loss = 0.5, step = 501  master-replica-0\n") ==
        "loss@401=0.6; global_step/sec@401=8.1; loss@501=0.5");
  CHECK(in_log("workerpool0-0 Epoch 2/3\nworkerpool0-0 32/32 - 0s - loss: 0.33\n") ==
        "loss@2=0.33");
  CHECK(in_log("[pod/a-worker-0/b] own=1\nWorker 0 | step 3 | loss 0.5\n1: step 4 loss 0.4\n") ==
        "own=1; loss@3=0.5; loss@4=0.4");
}

TEST_CASE("a viewer's lines keep their indentation, and the Trainer's bar its steps") {
  CHECK(in_log("ps-replica-0\t\t  File \"a.py\", line 9\nps-replica-0\t\t    x = 5\n").empty());
  CHECK(in_log("workerpool0-0\t 50%|## | 8/16 [00:01<00:01, 7it/s]\n"
               "workerpool0-0\t{'loss': 0.5, 'learning_rate': 0.1, 'epoch': 1.5}\n") ==
        "loss@8=0.5; learning_rate@8=0.1; epoch@8=1.5");
}

TEST_CASE("an estimator's evaluation stays out of its training curve") {
  const std::string evaluation = "Saving dict for global step 9: accuracy = 0.9, loss = 0.3\n";
  CHECK(in_log("loss = 0.6, step = 1\n" + evaluation) ==
        "loss@1=0.6; accuracy@9=0.9; eval_loss@9=0.3");
  CHECK(in_log(evaluation) == "accuracy@9=0.9; loss@9=0.3");
}

TEST_CASE("confusion counts are no step, and a cell's timing is no metric") {
  const std::string counts =
      GENERATE(as<std::string>{}, "[9000 100 50 850]", "[9000, 100, 50, 850]",
               "[tn fp fn tp] = [9000  100   50  850]", "at step [9000 100 50 850]",
               "last epoch: [9000, 100, 50, 850]", "[[9000, 100],\n [50, 850]]\n");
  CHECK(in_log("step=7 loss=1\n" + counts + " acc=0.9") == "loss@7=1; acc@7=0.9");
  CHECK(in_log("CPU times: user 3 µs, sys: 1 µs, total: 4 µs\nWall time: 9 µs\nWall time 9 µs\n")
            .empty());
}

TEST_CASE("what only looks like a heading or a cell's timing takes no metric away") {
  CHECK(in_log("Starting epoch\nloss: 0.52\nacc: 0.7\n") == "loss=0.52; acc=0.7");
  CHECK(in_log("Starting epoch\nloss 0.52\n") == "loss=0.52");
  CHECK(in_log("End of epoch\nval loss: 0.41\n") == "val loss=0.41");
  CHECK(in_log("Running the validation step\nepoch: 1 correct: 93\n") == "correct@1=93");
  CHECK_THAT(in_log("Wall time: 13.5 loss: 0.3\n"), mentions("loss=0.3"));
}

TEST_CASE("a return ends a line of the metrics file") {
  CHECK(points_of({record::StreamFormat::json_lines, "{\"a\": 1}\rtorn {\r{\"a\": 2}\r\n"}) ==
        "a=1; a=2");
  CHECK(
      feed({record::StreamFormat::json_lines, std::string(2 << 20, '\r') + "{\"a\": 1}\r"}, 1 << 20)
          .size() == 1);
}

}  // namespace jobctl::metrics::test
