#include "tests/scheduler/explain/two_runs.hpp"

namespace jobctl::explain {

TEST_CASE_METHOD(TwoRuns, "gpu-unused") {
  slow_down(10);
  give_card(a, "Tesla T4");
  const Strings fallback{"Skipping registering GPU devices...\n"};
  SECTION("by the telemetry") {
    give_card(b, "Tesla T4", R"({"used": false})");
    first_is("gpu-unused");
    CHECK(causes_in(explain_run(b)) == Strings{"gpu-unused"});
  }
  SECTION("a message alone is not proof") {
    give_card(b, "Tesla T4", "{}");
    set_log(b, fallback);
    first_is("gpu-unused", Confidence::possible);
  }
  SECTION("and nothing against the telemetry") {
    give_card(b, "Tesla T4");
    set_log(b, fallback);
    CHECK(causes() == Strings{"noise"});
  }
  SECTION("packages for a CUDA that has dropped the card") {
    give_card(b, "Tesla K80", "{}");
    b.fingerprint["packages"]["nvidia-cublas-cu12"] = "12.1";
    CHECK(contains(first_is("gpu-unused"), "CUDA 12, which cannot use a Tesla K80"));
  }
}

TEST_CASE_METHOD(TwoRuns, "gpu-model") {
  give_card(a, "Tesla T4");
  give_card(b, "K80", "{}");
  SECTION("accounts for a part") {
    slow_down(10);
    CHECK(causes() == Strings{"gpu-model", "gpu-unused"});
    const Speed speed = explained().speed.value();
    CHECK(speed.hardware_ratio.value() == Approx(8.1 / 4.37));
    CHECK(speed.unexplained_ratio.value() == Approx(5.395).epsilon(0.001));
    CHECK(contains(first_is("gpu-model"), "about 1.9x of the 10x; about 5.4x is unexplained"));
  }
  SECTION("or for more than there is") {
    slow_down(1.5);
    CHECK(contains(first_is("gpu-model"), "can account for up to 1.9x"));
    CHECK(contains(explained().verdict, "the hardware accounts for all of that"));
  }
  SECTION("also with the runs the other way round") {
    slow_down(10);
    std::swap(a, b);
    std::swap(a.label, b.label);
    CHECK(causes() == Strings{"gpu-model", "gpu-unused"});
    CHECK(explained().speed.value().hardware_ratio.value() == Approx(4.37 / 8.1));
  }
  SECTION("by tensor cores only if the job asked for them") {
    slow_down(10);
    a.params["precision"] = b.params["precision"] = "16-mixed";
    CHECK(explained().speed.value().hardware_ratio.value() == Approx(65 / 4.37));
  }
  SECTION("a probe goes before peak figures") {
    slow_down(3);
    a.probe = {"p1", 2};
    b.probe = {"p2", 6};
    CHECK(explained().speed.value().hardware_source == "probe");
    CHECK(causes() == Strings{"gpu-model"});
  }
  SECTION("is no cause if the faster card was slower") {
    slow_down(0.6);
    CHECK(std::ranges::count(causes(), "gpu-model") == 0);
  }
}

TEST_CASE_METHOD(TwoRuns, "gpu-contention") {
  slow_down(2);
  give_card(a, "Tesla T4");
  give_card(b, "Tesla T4", R"({"used": true, "foreign_processes": {"mean": 0.9, "max": 1}})");
  first_is("gpu-contention");
  a.usage = b.usage;
  CHECK(causes() == Strings{"noise"});
}

TEST_CASE_METHOD(TwoRuns, "gpu-throttled") {
  slow_down(2);
  give_card(a, "Tesla T4");
  give_card(
      b, "Tesla T4",
      R"({"used": true, "clock_mhz": {"mean": 700}, "throttle_reasons": {"hw_thermal": 0.8}})");
  CHECK(contains(first_is("gpu-throttled"), "700 of 1500 MHz"));
  give_card(
      b, "Tesla T4",
      R"({"used": true, "clock_mhz": {"mean": 1400}, "throttle_reasons": {"sw_power_cap": 1}})");
  CHECK(causes() == Strings{"noise"});
}

TEST_CASE_METHOD(TwoRuns, "cpu-quota") {
  slow_down(3);
  SECTION("children bound to one core") {
    a.usage["cpu_seconds"] = 300;
    b.usage["affinity_cores"]["mean"] = 1;
    CHECK(contains(first_is("cpu-quota"), "the affinity of its processes"));
  }
  SECTION("fewer cores that the job did not need") {
    b.fingerprint["cpu"]["usable_cores"] = 4;
    first_is("cpu-quota", Confidence::possible);
  }
  SECTION("more threads than the quota") {
    b.fingerprint["limits"]["cpu_quota"] = 2;
    b.usage["cpu_throttled"]["mean"] = 0.9;
    first_is("cpu-quota");
    CHECK(causes_in(explain_run(b)) == Strings{"cpu-quota"});
  }
  SECTION("the faster run's trouble is no cause") {
    a.usage["cpu_throttled"]["mean"] = 0.9;
    CHECK(causes() == Strings{"noise"});
  }
}

TEST_CASE_METHOD(TwoRuns, "slow-storage") {
  slow_down(5);
  SECTION("data on a mount, with the CPU idle") {
    b.fingerprint["data"]["train"]["filesystem"] = "fuse.gcsfuse";
    CHECK(contains(first_is("slow-storage"), "train on fuse.gcsfuse"));
  }
  SECTION("processes that wait for a disk") {
    b.usage["waiting_for_disk"]["mean"] = 0.8;
    first_is("slow-storage");
  }
  SECTION("the machine's I/O wait alone may be another job's") {
    b.usage["io_wait"]["mean"] = 0.5;
    CHECK(causes() == Strings{"noise"});
  }
}

TEST_CASE_METHOD(TwoRuns, "shm") {
  b.state = "failed";
  b.fingerprint["memory"]["shm_bytes"] = 64 << 20;
  set_log(b, {"RuntimeError: DataLoader worker (pid 7) is killed by signal: Bus error.\n"});
  CHECK(contains(first_is("shm"), "64"));
  set_log(b, {"OSError: No space left on device: '/data/out.pt'\n"});
  CHECK(explain_run(b).findings.empty());
}

TEST_CASE_METHOD(TwoRuns, "interconnect") {
  slow_down(3);
  set_log(b, {"NCCL INFO NET/IB : No device found.\nNCCL INFO Using network Socket\n"});
  CHECK(causes() == Strings{"noise"});
  a.nodes = b.nodes = 2;
  first_is("interconnect");
}

TEST_CASE_METHOD(TwoRuns, "other code is not likely to blame for a second on a busy machine") {
  write(b, "model.py", "def fit():\n    return 0 + 1\n");
  a.duration = 0.5;
  b.duration = 1.5;
  a.usage["cpu_seconds"] = b.usage["cpu_seconds"] = 0.4;
  first_is("code", Confidence::possible);
  b.usage["cpu_seconds"] = 1.4;
  first_is("code");
}

TEST_CASE_METHOD(TwoRuns, "a speed gap is split up") {
  a.phases = {1, 10, 90};
  b.phases = {600, 110, 90};
  slow_down(2);
  const Speed speed = explained().speed.value();
  CHECK(speed.ratio == 2);
  CHECK(speed.hardware_ratio == 1);
  CHECK(speed.b.queue == 600);
  CHECK(contains(speed.notes.at(0), "Start-up"));
  CHECK(contains(speed.notes.at(1), "waited"));

  b.state = "failed";
  CHECK_FALSE(explained().speed.value().differs);
  for (const char* state : {"starting", "running"}) {
    b.state = state;
    CHECK_FALSE(explained().speed);
    CHECK(contains(explained().verdict, "B has not ended yet."));
  }
}

}  // namespace jobctl::explain
