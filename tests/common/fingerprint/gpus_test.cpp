#include "common/fingerprint/gpus.hpp"

#include "common/fingerprint/observer.hpp"
#include "common/fingerprint/sections.hpp"
#include "tests/common/fingerprint/support.hpp"

namespace jobctl::fingerprint {

TEST_CASE("cards and their processes are read") {
  const Scratch scratch;
  const std::string path = set_cards(scratch, R"({
    "gpus": [{}, {"name": "Tesla T4", "power.draw": "[Not Supported]", "temperature.gpu": null,
                  "utilization.gpu": 19, "clocks_throttle_reasons.active": "0x0000000000000045"}],
    "processes": [{"pid": 1040, "gpu": 1, "used_memory": 892}, {"pid": 7, "used_memory": null}]})");
  const auto cards = query_gpus(path);
  REQUIRE(cards.items.size() == 2);
  CHECK(cards.items[0].power_watts == 70.0);
  CHECK(cards.items[0].throttle_reasons.empty());
  const Gpu& card = cards.items[1];
  CHECK(card.index == 1);
  CHECK(card.uuid == second_card);
  CHECK(card.name == "Tesla T4");
  CHECK(card.memory_total_mib == 81559);
  CHECK(card.memory_used_mib == 892);
  CHECK(card.use_percent == 19.0);
  CHECK(card.compute_capability == "9.0");
  CHECK_FALSE(card.power_watts);
  CHECK_FALSE(card.temperature_celsius);
  CHECK(card.throttle_reasons == Strings{"sw_power_cap", "hw_thermal"});

  const auto processes = query_gpu_processes(path);
  REQUIRE(processes.items.size() == 2);
  CHECK(processes.items[0].pid == 1040);
  CHECK(processes.items[0].gpu_uuid == second_card);
  CHECK(processes.items[0].memory_mib == 892);
  CHECK_FALSE(processes.items[1].memory_mib);
}

TEST_CASE("fields that a driver does not know are left out or renamed") {
  const Scratch scratch;
  const auto cards = query_gpus(set_cards(scratch, R"({
    "gpus": [{"clocks_throttle_reasons.active": "0x0000000000000020"}],
    "unknown_fields": ["compute_cap", "mig.mode.current", "clocks_throttle_reasons.active"]})"));
  REQUIRE(cards.items.size() == 1);
  CHECK(cards.items[0].compute_capability.empty());
  CHECK(cards.items[0].driver == "580.178.04");
  CHECK(cards.items[0].throttle_reasons == Strings{"sw_thermal"});
}

TEST_CASE("having no cards differs from not knowing") {
  const Scratch scratch;
  for (const std::string& path : {scratch.path().native(), set_cards(scratch, "{}")}) {
    const auto cards = query_gpus(path);
    CHECK(cards.known());
    CHECK(cards.items.empty());
  }
  CHECK_THAT(query_gpus(set_cards(scratch, R"({"fail": "version mismatch"})")).failure,
             mentions("status 9: version mismatch"));
  CHECK_THAT(query_gpus(set_cards(scratch, R"({"hang": true})"), Seconds(0.1)).failure,
             mentions("did not answer"));
  CHECK(query_gpu_processes(set_cards(scratch, R"({"hang": true})"), Seconds(0.1)).timed_out);
  CHECK_FALSE(query_gpu_processes(set_cards(scratch, R"({"fail": "did not answer"})")).timed_out);
  scratch.write_program("nvidia-smi", "#!/bin/sh\necho nonsense\n");
  CHECK_THAT(query_gpus(scratch.path().native()).failure, mentions("nonsense"));
}

TEST_CASE("a dead card does not hide the others") {
  const Scratch scratch;
  scratch.write_program("nvidia-smi",
                        "#!/bin/sh\necho 'Unable to determine the device handle'\n"
                        "echo '1, GPU-a, Tesla T4, 0:1, 15360, 0, 580.1, 7.5, 0, 1, 1, 9, 70, 30, "
                        "0x0, N/A'; exit 15");
  const auto cards = query_gpus(scratch.path().native());
  REQUIRE(cards.items.size() == 1);
  CHECK(cards.items[0].name == "Tesla T4");
}

TEST_CASE("the gpus section has the assigned cards only") {
  const Scratch scratch;
  const std::string path = set_cards(scratch, R"({"gpus": [{}, {"name": "Tesla T4"}]})");
  CHECK(gpus_section({}, path) == Json::array());
  CHECK_FALSE(fs::exists(scratch / "smi/nvidia-smi.calls"));
  const Json section = gpus_section({second_card, "GPU-gone"}, path);
  REQUIRE(section.size() == 2);
  CHECK(section[0]["name"] == "Tesla T4");
  CHECK(section[0]["memory_mib"] == 81559);
  CHECK(section[1]["name"].is_null());
  CHECK(gpus_section({first_card}, set_cards(scratch, R"({"fail": "x"})")).contains("unknown"));
}

namespace {

// A machine whose /proc shows the job's process 100 and another user's process 200.
struct FakeMachine {
  FakeMachine() {
    set_process(100, 0);
    set_process(200, 0);
  }

  void set_process(pid_t pid, int ticks, std::string_view affinity = "0-3") const {
    root.write(fmt::format("proc/{}/stat", pid),
               fmt::format("{} (a) b) S 1 0 0 0 0 0 0 0 0 0 {} 0 0 0 20 0 3 0 0\n", pid, ticks));
    root.write(fmt::format("proc/{}/status", pid),
               fmt::format("VmRSS:\t 30 kB\nRssAnon:\t 10 kB\nCpus_allowed_list:\t{}\n", affinity));
    make_folder(root / fmt::format("proc/{}/fd", pid));
  }
  void open_device() const { fs::create_symlink("/dev/nvidia0", root / "proc/100/fd/5"); }
  Json sample(std::string_view cards) {
    set_cards(root, cards);
    return observer.sample({100})["gpus"][first_card];
  }
  GpuUsed verdict() const { return observer.gpus_used().at(first_card); }

  Scratch root;
  Observer observer{{.gpus = {first_card}, .search_path = root / "smi", .root = root.path()}};
};

constexpr std::string_view idle_card = R"({"gpus": [{}]})";
constexpr std::string_view held_by_hidden = R"({"gpus": [{}], "processes": [{"pid": 999}]})";
constexpr std::string_view held_by_other = R"({"gpus": [{}], "processes": [{"pid": 200}]})";

}  // namespace

TEST_CASE_METHOD(FakeMachine, "a card that the job holds is used for good") {
  CHECK(sample(idle_card)["held"] == false);
  CHECK(verdict() == GpuUsed::no);
  const Json busy = sample(R"({
    "gpus": [{"utilization.gpu": 90, "clocks_throttle_reasons.active": "0x0000000000000004"}],
    "processes": [{"pid": 100, "used_memory": 700}, {"pid": 200}]})");
  CHECK(busy["held"] == true);
  CHECK(busy["job_memory_mib"] == 700);
  CHECK(busy["memory_used_mib"] == 1200);
  CHECK(busy["foreign_processes"] == 1);
  CHECK(sample(idle_card)["held"] == false);
  CHECK(verdict() == GpuUsed::yes);
  const Json usage = observer.usage()["gpus"][first_card];
  CHECK(usage["used"] == true);
  CHECK(usage["use_percent"]["max"] == 90);
  CHECK(usage["throttle_reasons"]["sw_power_cap"] > 0);
}

TEST_CASE_METHOD(FakeMachine, "a card is called unused only on evidence") {
  GpuUsed expected = GpuUsed::unknown;
  SECTION("another's process holds it") {
    CHECK(sample(held_by_other)["foreign_processes"] == 1);
    expected = GpuUsed::no;
  }
  SECTION("the job works on another card") {
    open_device();
    sample(R"({"gpus": [{}, {}], "processes": [{"pid": 100, "gpu": 1}]})");
    expected = GpuUsed::no;
  }
  SECTION("the holder's pid is the host's") {
    CHECK(sample(held_by_hidden)["foreign_processes"].is_null());
  }
  SECTION("the holder's pid is the host's, but the job has no device open") {
    root.write("dev/nvidiactl", "");
    sample(held_by_hidden);
    expected = GpuUsed::no;
  }
  SECTION("nobody is listed, and memory is taken once the job has the device open") {
    sample(idle_card);
    open_device();
    sample(R"({"gpus": [{"memory.used": 900}]})");
    expected = GpuUsed::yes;
  }
  SECTION("the job reached for the device after the last sample") {
    sample(idle_card);
    root.write("proc/100/maps", "1000-2000 rw-s 0 00:05 7   /dev/nvidia0\n");
    root.write("proc/100/status", "VmLib:\t9 kB\n");
    observer.look({100});
  }
  SECTION("the job runs in a container that a daemon starts") {
    fs::create_symlink("/usr/bin/docker", root / "proc/100/exe");
    sample(held_by_other);
  }
  SECTION("memory is taken, but nobody is listed and the job has no device open") {
    sample(R"({"gpus": [{"memory.used": 900}]})");
    expected = GpuUsed::no;
  }
  SECTION("the job ends before a sample, and never had a device open") {
    observer.look({100});
    expected = GpuUsed::no;
  }
  SECTION("the job ends before a sample, with a device open") {
    observer.look({100});
    open_device();
    observer.look({100});
  }
  SECTION("nvidia-smi fails, but the job has no device open") {
    sample(R"({"fail": "lost"})");
    expected = GpuUsed::no;
  }
  SECTION("nvidia-smi fails") {
    sample(idle_card);
    open_device();
    CHECK(sample(R"({"fail": "lost"})").contains("unknown"));
  }
  CHECK(verdict() == expected);
}

TEST_CASE_METHOD(FakeMachine, "nvidia-smi is called no more than needed") {
  const bool fails = GENERATE(false, true);
  for (int i = 0; i < 4; ++i) {
    sample(fails ? R"({"fail": "lost"})" : R"({"gpus": [{}], "processes": [{"pid": 100}]})");
  }
  CHECK(std::ranges::count(read_file(root / "smi/nvidia-smi.calls"), '\n') == (fails ? 3 : 5));
}

TEST_CASE_METHOD(FakeMachine, "a sample has the job's load since the last one") {
  root.write("proc/self/mountinfo", "1 0 0:1 / /cg rw - cgroup2 none rw\n");
  root.write("proc/self/cgroup", "0::/\n");
  root.write("cg/cpu.max", "50000 100000\n");
  root.write("cg/cpu.stat", "nr_periods 10\nnr_throttled 1\n");
  root.write("proc/stat", "cpu  100 0 0 100 10 0 0 0 0 0\n");
  const auto start = SteadyClock::now();
  Observer load({.root = root.path()});
  load.look({100});
  root.write("cg/cpu.stat", "nr_periods 20\nnr_throttled 5\n");
  root.write("proc/stat", "cpu  150 0 0 125 35 0 0 0 50 0\n");
  set_process(100, 300);
  set_process(200, 0, "2");

  const Json first = load.sample({100, 200, 300});
  CHECK(first["cpu_cores"] >= 3 / Seconds(SteadyClock::now() - start).count());
  CHECK(first["io_wait"] == 0.25);
  CHECK(first["cpu_throttled"] == 0.4);
  CHECK(first["processes"] == 2);
  CHECK(first["threads"] == 6);
  CHECK(first["memory_bytes"] == 40 * 1024);
  CHECK(first["affinity"] == Json{"0-3", "2"});
  CHECK(first["affinity_cores"] == 1);
  CHECK(load.sample({100})["cpu_cores"] == 0);

  const Json usage = load.usage();
  CHECK(usage["samples"] == 2);
  CHECK(usage["threads"]["min"] == 3);
  CHECK(usage["threads"]["max"] == 6);
  CHECK(usage["io_wait"]["mean"] == 0.25);
  CHECK(usage["affinity"]["0-3"] == 1);
}

}  // namespace jobctl::fingerprint
