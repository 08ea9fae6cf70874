#include "config/job_reader.hpp"

#include "common/base/json.hpp"
#include "tests/config/support.hpp"
#include "tests/support/catch.hpp"

namespace jobctl::config {
namespace {

using test::Project;

constexpr std::string_view full_job = R"(name: baseline
group: fashion
command: [python3, train.py, --lr, "{lr}", --seed, {seed}, --data, "{train}"]
setup: pip install -r requirements.txt
workdir: src
params: {lr: 1e-3, fold: 08, amp: no, resume: null}
seeds: 3
data:
  train: ./data
  test: {local: ~/test, vertex: "gs://b/x"}
outputs: [results]
checkpoints: ckpt
from: warmup
env: {OMP_NUM_THREADS: 2}
secrets: [HF_TOKEN]
provider: [local, vertex]
gpus: A100:0.5
cpus: 08
memory: 8 GB
nodes: 2
image: pytorch/pytorch:2.5.1
spot: yes
priority: -1
after: [prepare]
retries: 2
timeout: 2h30m
kill_grace: 0.1s
metrics: {bleu: 'BLEU = ([0-9.]+)'}
in_place: true
python_hook: no
)";

std::string as_utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8U : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8U);
  }
  return bytes;
}

TEST_CASE_METHOD(Project, "every key of a job file is read") {
  const Job read_job = read(full_job);
  Job wanted{
      .name = "baseline",
      .group = "fashion",
      .command = {"python3", "train.py", "--lr", "{lr}", "--seed", "{seed}", "--data", "{train}"},
      .setup = "pip install -r requirements.txt",
      .workdir = folder / "src",
      .params = {{"lr", "1e-3"}, {"fold", "08"}, {"amp", "no"}, {"resume", "null"}},
      .seeds = {0, 1, 2},
      .outputs = {"results"},
      .checkpoints = "ckpt",
      .from = "warmup",
      .env = {{"OMP_NUM_THREADS", "2"}},
      .secrets = {"HF_TOKEN"},
      .providers = {"local", "vertex"},
      .gpus = {1, 500, "A100"},
      .cpus = 8,
      .memory = uint64_t{8} << 30U,
      .nodes = 2,
      .image = "pytorch/pytorch:2.5.1",
      .spot = true,
      .priority = -1,
      .after = {"prepare"},
      .retries = 2,
      .timeout = Seconds(9000),
      .kill_grace = Seconds(0.1),
      .metrics = {{"bleu", "BLEU = ([0-9.]+)"}},
      .in_place = true,
      .python_hook = false,
      .job_file = folder / "job.yaml",
      .origins = read_job.origins};
  wanted.data["train"].path = folder / "data";
  wanted.data["test"].locations = {{"local", "/home/ada/test"}, {"vertex", "gs://b/x"}};
  CHECK(Json(read_job) == Json(wanted));
  CHECK(read_job == wanted);
  CHECK(read_job.origins.at("gpus") == "job.yaml:17");
}

TEST_CASE_METHOD(Project, "a job comes back unchanged from JSON") {
  Job odd = job("echo null", {{"--memory", "1025K"}, {"--seeds", "5,"}, {"--env", "A= \xFF "}});
  odd.command.emplace_back();
  for (const Job& sent : {read(full_job), odd, Job()}) {
    const std::string text = dump_json(sent);
    CHECK(parse_json(text, "test").get<Job>() == sent);
    CHECK(job_from_document(parse_json_document(text, ""), {}) == sent);
  }
  CHECK(job_from_json({{"command", "make"}, {"gpus", 0.25}}, submitter) ==
        Job{.command = {"sh", "-c", "make"}, .workdir = folder.path(), .gpus = {1, 250}});
}

TEST_CASE_METHOD(Project, "GPU requests") {
  const auto gpus = [&](const char* text) { return job("x", {{"--gpus", text}}).gpus; };
  CHECK(gpus("0") == GpuRequest{});
  CHECK(gpus("2") == GpuRequest{2});
  CHECK(gpus("0.29") == GpuRequest{1, 290});
  CHECK(gpus("0.3333") == GpuRequest{1, 333});
  CHECK(gpus("T4") == GpuRequest{1, 1000, "T4"});
  CHECK(gpus("4090:2") == GpuRequest{2, 1000, "4090"});
  for (const char* bad : {"1.5", "-1", "0,1", "4090", "T4:0", ":2", "all", "nan", ""}) {
    CHECK_THROWS_WITH(gpus(bad), mentions("--gpus: expected up to 64 cards"));
  }
}

TEST_CASE_METHOD(Project, "a job file reads the same however it was saved") {
  const auto same = [&](const std::string& text) {
    CAPTURE(text);
    const Job saved = read(text);
    CHECK(saved.name == "café");
    CHECK(saved.params == StringMap{{"lr", "1e-4"}});
    CHECK(saved.in_place);
  };
  same("name: café\nparams:\n  lr: 1e-4\nin_place: true");
  same("\xEF\xBB\xBFname: café\r\nparams:\r\n  lr: 1e-4\r\nin_place: true\r\n");
  same("name: caf\xE9\rparams:\r\tlr: 1e-4\rin_place: true\r");
  same(
      "---\nName:\tcafé \t\nPARAMS:  \n  lr:\xC2\xA0"
      "1e-4  \nIn-Place: Yes\n---\n");
  same("```yaml\nname: café\nparams: {lr: 1e-4}\nin_place: 1\n```\n");
  same("name: café\nparams: [\u00a0lr=1e-4\u00a0]\nin_place: 1");
  same("x-base: &b {name: other, in_place: on}\n<<: *b\nname: café\nparams: [lr=1e-4]\n");
  const std::u16string wide = u"name: café\r\nparams: {lr: 1e-4}\r\nin_place: true # 🙂\r\n";
  same(as_utf16(u"\uFEFF" + wide, false));
  same(as_utf16(u"\uFEFF" + wide, true));
  same(as_utf16(wide, false));
  CHECK(read("command: |\n  a \\ \n  b\n").command.back() == "a \\\nb");
  CHECK(read("workdir: ~\ntimeout:\nparams:\n  a:\n  null: x").params ==
        StringMap{{"a", ""}, {"null", "x"}});
  CHECK(read("workdir: ~").workdir == "/home/ada");
}

TEST_CASE_METHOD(Project, "a bad job file is refused with its line") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"name: a\ngpu: 1", "job.yaml:2: unknown key 'gpu'; did you mean 'gpus'"},
      {"name: a\nname: b", "job.yaml:2: the key 'name' is given twice"},
      {"in_place: no\nIn-Place: no", "job.yaml:2: the key 'In-Place' is given twice"},
      {"name: a\n---\nname: b", "job.yaml:3: a second document"},
      {"name: \"a\ngpus: 1\n", "job.yaml:1: not valid YAML: a quote"},
      {"command: [a, b\ngpus: 1\n", "a closing bracket is missing"},
      {"params:\n  a: 1\n\tb: 2", "job.yaml:3: this line is indented with a tab"},
      {R"(metrics: {a: "\d"})", "single quotes"},
      {"memory: 8", "job.yaml:1: memory: 8 would be bytes; add a unit"},
      {"timeout: 1:30", "job.yaml:1: timeout: expected a duration"},
      {"cpus: 0", "cpus: expected at least 1, not '0'"},
      {"spot: maybe", "expected true or false"},
      {"seeds: 2\nparams: {seed: 1}", "job.yaml:2: params: give only one of"},
      {"seeds: [1, 1]", "different seeds"},
      {"params: {a-b: 1, a_b: 2}", "given twice"},
      {"params: {layers: [1, 2]}", "layers: expected one value, not a list"},
      {"env:\n  A=1\n  B=2", "job.yaml:1: env: expected names with values"},
      {"data: {a: {local: 'gs://b/x'}}", "a URL goes under its provider"},
      {"machine: [a, b]", "one machine type, or one for each provider"},
      {"machine: a b", "one machine type"},
      {"machine: {local: a}", "has no machine types"},
      {"name: !x", "as a tag"},
      {"name: “a”", "curly quotes"},
      {R"(name: "a\0")", "NUL byte"},
      {std::string("name: a\n\0", 9), "job.yaml:2: found a NUL byte"},
      {"- a", "expected keys with values"},
      {",", "not valid YAML"},
      {"name: &a [*a]", "an alias stands inside"},
      {"name: " + std::string(40, '[') + std::string(40, ']'), "limit of 32 levels"},
      {std::string(max_document_bytes, '['), "limit of 32 levels"},
      {std::string(max_document_bytes + 1, '#'), "limit of 1.0 MiB"},
  };
  for (const auto& each : cases) {
    CHECK_THROWS_WITH(read(each.first), mentions(each.second));
  }
  CHECK_THROWS_WITH(read_job_file("none.yaml", submitter), mentions("cannot read none.yaml"));
  CHECK_THROWS_WITH(read_job_file("train.py", submitter), mentions("-- python3 train.py"));
}

TEST_CASE_METHOD(Project, "aliases cannot blow a file up") {
  std::string text = "x-0: &a0 [a, a, a, a, a, a, a, a, a, a]\n";
  for (int level = 1; level < 12; ++level) {
    text += fmt::format("x-{0}: &a{0} [{1}]\n", level,
                        join(Strings(10, fmt::format("*a{}", level - 1)), ", "));
  }
  CHECK_THROWS_WITH(read(text), mentions("limit of 100000 values"));
}

TEST_CASE_METHOD(Project, "errors do not echo secrets") {
  for (const char* text : {"secrets: [KEY=hunter2]", "secrets: {KEY: hunter2}", "env: hunter2",
                           "env: {KEY=hunter2}", "KEY=hunter2: x", "hunter2", "env: {K: [hunter2]}",
                           "env: {K: *hunter2}", "gpus: https://me:hunter2@a.example"}) {
    CHECK_THROWS_WITH(read(text), !mentions("hunter2"));
  }
  CHECK_THROWS_WITH(read_batch(R"({"env": {"K": "hunter2)", "b", {}, submitter),
                    !mentions("hunter2"));
}

TEST_CASE_METHOD(Project, "options win over the file") {
  submitter.environment["LEVEL"] = "3";
  const Job base = read(full_job);
  submitter.cwd = "/elsewhere";
  const Job merged = overlaid(base, {{"--param", "lr=a=b"},
                                     {"--seed", "7"},
                                     {"--env", "LEVEL"},
                                     {"--data", "extra=x"},
                                     {"--output", "logs"},
                                     {"--after", "a"},
                                     {"--after", "b"},
                                     {"--provider", "lab"},
                                     {"--no-in-place", ""},
                                     {"--python-hook", ""},
                                     {"--timeout", "none"}});
  CHECK(merged.params.at("lr") == "a=b");
  CHECK(merged.params.at("fold") == "08");
  CHECK(merged.seeds == std::vector<int64_t>{7});
  CHECK(merged.command == base.command);
  CHECK(merged.env == StringMap{{"LEVEL", "3"}, {"OMP_NUM_THREADS", "2"}});
  CHECK(merged.data.at("extra").path == "/elsewhere/x");
  CHECK(merged.data.at("train").path == folder / "data");
  CHECK(merged.outputs == Strings{"results", "logs"});
  CHECK(merged.after == Strings{"a", "b"});
  CHECK(merged.providers == Strings{"lab"});
  CHECK_FALSE(merged.in_place);
  CHECK(merged.python_hook == true);
  CHECK_FALSE(merged.timeout);
  CHECK(overlaid(merged, {{"--seeds", "2"}}).seeds == std::vector<int64_t>{0, 1});
  CHECK_THROWS_WITH(job("x", {{"--param", "lr"}}), "--param: expected NAME=VALUE");
  CHECK_THROWS_WITH(job("x", {{"--env", "UNSET"}}), mentions("--env: 'UNSET' is not set"));
}

TEST_CASE_METHOD(Project, "every option sets its key") {
  for (const JobOption& option : job_options()) {
    CAPTURE(option.flag);
    const std::string pair = option.key == "lr_scaling" ? "batch=2" : "a=2";
    const bool is_pair = contains(option.value_name, "=");
    const std::string plain = option.key == "memory" ? "2G" : "2";
    CHECK(job("", {{std::string(option.flag), is_pair ? pair : plain}}).origins ==
          StringMap{{std::string(option.key), std::string(option.flag)}});
  }
}

TEST_CASE_METHOD(Project, "one word with spaces is a shell string unless it is a file") {
  folder.write_program("my script", "");
  CHECK(overlaid(job(""), {}, {"echo a | wc"}).command == Strings{"sh", "-c", "echo a | wc"});
  CHECK(overlaid(job(""), {}, {"./my script"}).command == Strings{"./my script"});
}

TEST_CASE_METHOD(Project, "a param or seed replaces the value of its flag") {
  const auto changed = [&](std::string_view words, const char* flag, const char* value) {
    const Job result = overlaid(job(words), {{flag, value}});
    CHECK(result.params.empty());
    return words.starts_with("sh:") ? result.command.back() : join(result.command, " ");
  };
  CHECK(changed("python t.py --lr 0.1 -v", "--param", "lr=0.2") == "python t.py --lr 0.2 -v");
  CHECK(changed("t.py --batch-size=8", "--param", "batch_size=9") == "t.py --batch-size=9");
  CHECK(changed("t.py ++lr=1", "--param", "lr=2") == "t.py ++lr=2");
  CHECK(changed("t.py --betas 1 2 -v", "--param", "betas=3 4") == "t.py --betas 3 4 -v");
  CHECK(changed("t.py --amp --lr 1", "--param", "amp=false") == "t.py --lr 1");
  CHECK(changed("t.py --output-dir a", "--param", "output_dir=b") == "t.py --output-dir b");
  CHECK(changed("t.py --seed 1", "--seeds", "2") == "t.py --seed {seed}");
  CHECK(changed("t.py seed=1", "--param", "seed=2") == "t.py seed={seed}");
  CHECK(changed("sh:cd a && python t.py --tag \"x\" | tee log", "--param", "tag=a; b") ==
        "cd a && python t.py --tag 'a; b' | tee log");
  CHECK(overlaid(read("params: {a-b: 1}"), {{"--param", "a_b=2"}}).params ==
        StringMap{{"a-b", "2"}});
}

TEST_CASE_METHOD(Project, "a batch has one job a line") {
  const auto batch = [&](std::string_view text) {
    return read_batch(text, "jobs.jsonl", {.options = {{"--group", "g"}}}, submitter);
  };
  const auto jobs = batch(
      "\xEF\xBB\xBF{\"command\": [\"t\"], \"params\": {\"lr\": 1e-3}}\r\n\r\n"
      "# note\n{\"command\": \"u\", \"group\": \"h\", \"gpus\": null}");
  REQUIRE(jobs.size() == 2);
  CHECK(jobs[0].params.at("lr") == "1e-3");
  CHECK(jobs[1].group == "g");
  CHECK(jobs[1].origins.at("command") == "jobs.jsonl:4");
  CHECK_THROWS_WITH(batch("\n{\"comand\": 1}"), mentions("jobs.jsonl:2: unknown key 'comand'"));
  CHECK_THROWS_WITH(batch("{}"), "jobs.jsonl:1: the job has no command");
  CHECK_THROWS_WITH(batch("{\n}"), mentions("jobs.jsonl:1: the JSON ends too early"));
  CHECK_THROWS_WITH(batch("{'a': 1}"), mentions("not valid JSON at character 2"));
  CHECK_THROWS_WITH(batch("python t.py"), mentions("one JSON object a line"));
  CHECK_THROWS_WITH(batch(" \n"), "jobs.jsonl: the batch has no jobs");
}

}  // namespace
}  // namespace jobctl::config
