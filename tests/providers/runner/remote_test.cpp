// One node on another machine: what it is given, and what comes back.

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "tests/providers/runner/remote_harness.hpp"
#include "tests/support/catch.hpp"

namespace jobctl::test {

using record::Outcome;

TEST_CASE("bad options of a remote runner are named") {
  const auto errors = [](Strings argv) {
    argv.insert(argv.begin(), runner_program());
    const Captured captured = run_and_capture({.argv = argv}, Seconds(40));
    CHECK(captured.status == 2);
    return captured.errors;
  };
  CHECK_THAT(errors({"--store", "s"}), mentions("--order"));
  CHECK_THAT(errors({"--store", "s", "--order"}), mentions("value after '--order'"));
  CHECK_THAT(errors({"--data", "x"}), mentions("NAME=PATH"));
  CHECK_THAT(errors({"--rank", "-1"}), mentions("--rank must"));
  CHECK_THAT(errors({"--stor", "s"}), mentions("unknown option"));
}

TEST_CASE_METHOD(RemoteHarness, "a remote job's log is live, and its record and files come home") {
  machine["OF_MACHINE"] = "m";
  machine["CUDA_VISIBLE_DEVICES"] = "3";
  launch.all_gpus = true;
  order.has_secrets = true;
  launch.checkpoints = "ckpt";
  order.checkpoints = send(scratch.write("earlier/step", "7").parent_path(), keys.start_prefix());
  stage(R"(sh train.sh; echo $OF_MACHINE $CUDA_VISIBLE_DEVICES $TOKEN ${#TOKEN} `cat ckpt/step`
           echo '{"loss": 1}' >> $JOBCTL_METRICS_FILE; await go
           echo model > {output_dir}/model; echo note > note; echo 8 > ckpt/step)");
  start_node();
  eventually([&] { return collect().nodes[0].starts == 1; });
  // A mount may show the secrets late.
  write_file(store / keys.secrets(),
             dump_json(record::PrivateValues{
                 {{"TOKEN", "hunter2!"}}, {{"TOKEN", "hunter2!"}}, {"hunter2!"}}));
  await_remote_log("training\nm 3 *** 8 7\n");
  CHECK(!collect().saved_checkpoint);
  scratch.write("go", "");
  const record::Ended result = finish_node();
  CHECK(result.outcome == Outcome::succeeded);
  CHECK(result.usage.contains("cpu_seconds"));
  CHECK(collect().nodes[0].is_final);
  CHECK(read_file(folder.output() / "model") == "model\n");
  CHECK(read_file(folder.work() / "project/note") == "note\n");
  CHECK(tree_size(folder.work()) == 5);
  CHECK(checkpoint("step") == "8\n");
  CHECK(read_file(folder.stream(record::metrics_stream)) == "{\"loss\": 1}\n");
  CHECK(fingerprint().contains("cpu"));
  CHECK(events<record::Started>().size() == 1);

  start_node();  // a finished attempt is never run again
  CHECK(finish_node().outcome == Outcome::succeeded);
  CHECK(collect().nodes[0].starts == 1);
}

TEST_CASE_METHOD(RemoteHarness, "data is where the job looks for it, however it came") {
  scratch.write("project/.jobctlignore", "big\n");
  add_data("big", scratch.write("project/big/a", "A").parent_path());
  add_data("outside", scratch.write("elsewhere/table.csv", "B"));
  launch.data.push_back({"small", scratch.write("project/small.txt", "C"), true});
  launch.data.push_back({.name = "bucket", .declared = true});
  options = {"--data", "bucket=" + scratch.write("mounted/d", "D").parent_path().string()};
  stage(
      fmt::format("cat big/a {{big}}/a {{outside}} {} {{small}} {{bucket}}/d; basename {{outside}}",
                  (scratch / "elsewhere/table.csv").native()));
  remove_tree(scratch / "elsewhere");
  start_node();
  CHECK(finish_node().reason.empty());
  CHECK(log() == "AABBCDtable.csv\n");
  const Json data = fingerprint().at("data");
  CHECK(data.at("big").at("path") == (scratch / "project/big").string());
  CHECK(data.at("bucket").at("bytes") == 1);
  CHECK(!fs::exists(fs::symlink_status(folder.work() / "project/big")));
}

TEST_CASE_METHOD(RemoteHarness, "a job that misses a file which stayed behind is told so") {
  scratch.write("project/.jobctlignore", "big\n");
  scratch.write("project/big/a", "A");
  CHECK_THAT(run_remotely("cat big/a").reason, mentions("--data NAME=big/a"));
}

TEST_CASE_METHOD(RemoteHarness, "setup runs first") {
  SECTION("its variables and helpers stay, and its files are no artifacts") {
    launch.setup =
        "echo installing; echo tool > installed; export TOOL=t; (until [ -e $S/go ]; do sleep "
        "0.01; done; echo helped; touch $S/helped) &";
    CHECK(run_remotely("echo $TOOL; cat installed; touch $S/go; await helped").outcome ==
          Outcome::succeeded);
    CHECK(log() == "installing\nt\ntool\nhelped\n");
    CHECK(tree_size(folder.work()) == 0);
  }
  SECTION("its failure is the result") {
    launch.setup = "sleep 300 & echo junk > junk; no-such-installer x; echo went on";
    const record::Ended result = run_remotely("echo ran");
    CHECK(result.outcome == Outcome::failed);
    CHECK(result.reason == "setup failed: command not found: no-such-installer");
    CHECK(result.exit_code == 127);
    CHECK(!contains(log(), "went on"));
    CHECK(events<record::Started>().empty());
    CHECK(tree_size(folder.work()) == 0);
  }
  SECTION("the timeout covers it") {
    launch.setup = "sleep 300";
    launch.timeout = Seconds(0.2);
    CHECK(run_remotely("true").reason == "timed out after 0.2s, still in setup");
  }
  SECTION("its output is live, and a cancel ends it") {
    launch.setup = "echo installing; sleep 300";
    stage("true");
    start_node();
    await_remote_log("installing");
    write_file(store / keys.cancel_request(), "");
    CHECK(finish_node().outcome == Outcome::cancelled);
  }
}

TEST_CASE_METHOD(RemoteHarness, "what keeps a remote job from starting is its result") {
  options = {"--wait", "0.1"};
  std::string reason;
  SECTION("a damaged piece") {
    add_data("set", scratch.write("set/a", "content").parent_path());
    write_file(store / mirror::content_prefix / order.data["set"], "torn");
    reason = "the data 'set' could not be fetched";
  }
  SECTION("data that is not mounted") {
    launch.data.push_back({.name = "set", .declared = true});
    options.insert(options.end(), {"--data", "set=" + (scratch / "none").string()});
    reason = "the data 'set' cannot be read at";
  }
  SECTION("data that the plugin forgot") {
    launch.data.push_back({.name = "set", .declared = true});
    reason = "no --data";
  }
  SECTION("no secrets") {
    order.has_secrets = true;
    reason = "its secrets did not arrive";
  }
  SECTION("no scratch folder") {
    write_file(disk(0), "a file");
    reason = "cannot make the folder";
  }
  const record::Ended result = run_remotely("echo ran");
  CHECK(result.outcome == Outcome::failed);
  CHECK_THAT(result.reason, mentions("not started: "));
  CHECK_THAT(result.reason, mentions(reason));
  CHECK(log().empty());
}

TEST_CASE_METHOD(RemoteHarness, "the order is waited for, but not for ever") {
  stage("true");
  const std::string text = read_file(store / keys.order());
  fs::remove(store / keys.order());
  Strings impatient = node_command(0);
  impatient.insert(impatient.end(), {"--wait", "0.1"});
  start_node();
  const Captured captured = run_and_capture({.argv = impatient}, Seconds(40));
  CHECK(captured.status == 1);
  CHECK_THAT(captured.errors, mentions("no order came within 0.1s"));
  write_file(store / keys.order(), text);
  CHECK(finish_node().outcome == Outcome::succeeded);
}

TEST_CASE_METHOD(RemoteHarness, "a remote job is cancelled through the store") {
  SECTION("while it runs") {
    stage("trap 'echo saved > {checkpoint_dir}/c; exit 0' TERM; echo ready; sleep 300 & wait");
    start_node();
    await_remote_log("ready");
    write_file(store / keys.cancel_request(), "");
    CHECK(finish_node().outcome == Outcome::cancelled);
    CHECK(checkpoint("c") == "saved\n");
  }
  SECTION("before it starts") {
    stage("echo ran");
    write_file(store / keys.cancel_request(), "");
    start_node();
    CHECK(finish_node().outcome == Outcome::cancelled);
    CHECK(log().empty());
  }
  SECTION("while its data does not come") {
    add_data("set", scratch.write("set/a", "content").parent_path());
    fs::remove(store / mirror::content_prefix / order.data["set"]);
    stage("echo ran");
    start_node();
    eventually(
        [&] { return fs::exists(disk(0) / ("jobctl-" + launch.marker + "-node0") / "data/set"); });
    write_file(store / keys.cancel_request(), "");
    CHECK(finish_node().outcome == Outcome::cancelled);
  }
}

TEST_CASE_METHOD(RemoteHarness, "a store that fails for a while loses nothing") {
  stage("echo one; await go; echo two; echo c > {checkpoint_dir}/c; touch $S/done");
  start_node();
  await_remote_log("one");
  const fs::path attempts = store / "attempts";
  const fs::path away = scratch.write("away", "not a folder");
  // In one step, or the runner could make the folder again in between.
  REQUIRE(::renameat2(AT_FDCWD, away.c_str(), AT_FDCWD, attempts.c_str(), RENAME_EXCHANGE) == 0);
  scratch.write("go", "");
  eventually([&] { return fs::exists(scratch / "done") && job_processes().empty(); });
  ::usleep(300'000);
  ::renameat2(AT_FDCWD, away.c_str(), AT_FDCWD, attempts.c_str(), RENAME_EXCHANGE);
  CHECK(finish_node().outcome == Outcome::succeeded);
  CHECK(log() == "one\ntwo\n");
  CHECK(checkpoint("c") == "c\n");
}

TEST_CASE_METHOD(RemoteHarness, "files that the store will not take stay on the machine") {
  options = {"--wait", "0.05"};
  stage("echo model > {output_dir}/model");
  write_file((store / keys.artifact_prefix(0)).parent_path(), "not a folder");
  start_node();
  CHECK(await_exit() == 0);
  const record::Ended result = collect().nodes[0].result.value();
  const fs::path kept = fs::canonical(disk(0)) / ("jobctl-" + launch.marker + "-node0") / "run";
  CHECK(result.outcome == Outcome::failed);
  CHECK_THAT(result.reason, mentions("stay in " + kept.string()));
  start_node();
  CHECK(await_exit() == 0);
  CHECK(read_file(kept / "output/model") == "model\n");
}

TEST_CASE_METHOD(RemoteHarness, "a remote job's cards are the booked ones, or the machine's") {
  scratch.write("bin/nvidia-smi.json", R"({"gpus": [{}, {}]})");
  fs::copy_file("tests/support/stand_ins/nvidia-smi", scratch / "bin/nvidia-smi");
  machine["PATH"] = (scratch / "bin").string() + ":/usr/bin:/bin";
  machine["CUDA_VISIBLE_DEVICES"] = "1";
  order.gpus = 2;
  const bool booked = GENERATE(false, true);
  launch.all_gpus = !booked;
  if (booked) {
    launch.gpus = {"GPU-00000000-0000-0000-0000-000000000000"};
  }
  run_remotely("echo $CUDA_VISIBLE_DEVICES");
  CHECK(log() == (booked ? launch.gpus[0] : "1") + "\n");
  CHECK(fingerprint().at("gpus").size() == 1);
  CHECK(contains(warning("gpu-missing"), "asked for 2 GPUs") == !booked);
}

TEST_CASE_METHOD(RemoteHarness, "a second runner for a node that is at work runs nothing") {
  stage("echo ran >> $S/count; echo ready; await go");
  start_node();
  await_remote_log("ready");
  const pid_t second = spawn({.argv = node_command(0), .env = machine});
  ::usleep(200'000);
  scratch.write("go", "");
  CHECK(wait_for_exit(second) == 0);
  CHECK(finish_node().outcome == Outcome::succeeded);
  CHECK(read_file(scratch / "count") == "ran\n");
}

TEST_CASE_METHOD(RemoteHarness, "the fingerprint has the job's Python, and not that of setup") {
  launch.setup = "python3 -m venv --without-pip made; . made/bin/activate";
  CHECK(run_remotely("python3 -c 'import time; time.sleep(0.1)'").reason.empty());
  const std::string python = fingerprint().at("python").dump();
  CHECK_THAT(python, mentions("project/made"));
  CHECK(!contains(python, disk(0).native()));
  CHECK(tree_size(folder.work()) == 0);
}

TEST_CASE_METHOD(RemoteHarness, "as a container's first process, the runner still hears TERM") {
  wrapper = {"unshare", "-rpf", "--mount-proc"};
  if (!run_and_capture({.argv = {"sh", "-c", shell_join(wrapper) + " true"}}, Seconds(40))
           .succeeded()) {
    WARN("skipped: it needs `unshare -rpf --mount-proc`");
    return;
  }
  CHECK(run_remotely("kill -TERM 1; sleep 300").reason == "its machine was told to stop");
}

TEST_CASE_METHOD(RemoteHarness, "the runner works in a root that holds only busybox") {
  const auto busybox = find_program("busybox", "/usr/bin:/bin");
  fs::copy_file(runner_program(), scratch / "runner");
  make_folder(scratch / "bin");
  if (busybox) {
    fs::copy_file(*busybox, scratch / "bin/busybox");
  }
  const auto in_root = [&](Strings argv) {
    argv.insert(argv.begin(), {"unshare", "-r", "chroot", scratch.path()});
    return Command{.argv = argv, .env = Environment{{"PATH", "/usr/sbin:/usr/bin:/sbin:/bin"}}};
  };
  if (!find_program("unshare", "/usr/bin:/bin") ||
      !run_and_capture(in_root({"/bin/busybox", "--install", "-s", "/bin"}), Seconds(40))
           .succeeded() ||
      !run_and_capture(in_root({"/runner", "--version"}), Seconds(40)).succeeded()) {
    WARN("skipped: it needs `unshare -r`, a static busybox and a static runner");
    return;
  }
  add_data("set", scratch.write("set/a", "A").parent_path());
  launch.setup = "export TOOL=t";
  launch.kill_grace = Seconds(0.5);
  const bool is_cancelled = GENERATE(false, true);
  stage(std::string(R"([ -e /proc ] || [ -e /dev ] || [ -e /tmp ] || sh train.sh; echo $TOOL
                       echo model > {output_dir}/model; cat {set}/a > {checkpoint_dir}/c; )") +
        (is_cancelled ? "trap '' TERM; sleep 300; true" : ""));
  const pid_t node = spawn(in_root({"/runner", "--store", "/store", "--order", keys.order()}));
  eventually([&] { return collect().saved_checkpoint && checkpoint("c") == "A"; });
  if (is_cancelled) {
    write_file(store / keys.cancel_request(), "");
  }
  eventually([&] { return collect().nodes[0].is_final; });
  CHECK(wait_for_exit(node) == 0);
  CHECK(collect().nodes[0].result->outcome ==
        (is_cancelled ? Outcome::cancelled : Outcome::succeeded));
  CHECK(log() == "training\nt\n");
  CHECK(checkpoint("c") == "A");
  CHECK(read_file(folder.output() / "model") == "model\n");
  CHECK(job_processes().empty());
}

}  // namespace jobctl::test
