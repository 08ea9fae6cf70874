// What reads whole files: the user's, a run folder's, a store's and the trainer's.

#include <numeric>

#include "common/base/json.hpp"
#include "common/base/sha256.hpp"
#include "common/mirror/parcel_list.hpp"
#include "common/mirror/segment.hpp"
#include "common/record/events.hpp"
#include "config/prepare.hpp"
#include "config/saved_config.hpp"
#include "config/settings.hpp"
#include "config/sweep/sweep.hpp"
#include "scheduler/handover/bundle.hpp"
#include "tests/fuzz/targets.hpp"
#include "trainer/data/array.hpp"
#include "trainer/data/csv_rows.hpp"
#include "trainer/data/csv_table.hpp"
#include "trainer/training/safetensors.hpp"

namespace jobctl::fuzz {
namespace {

using namespace std::string_literals;

config::Submitter submitter() {
  return {scratch_folder(), {{"HOME", scratch_folder()}, {"TOKEN", "abcdefgh"}}};
}

void read_job(std::string_view input) {
  const config::Submitter user = submitter();
  may_refuse([&] { config::read_batch(input, "batch", {}, user); });
  may_refuse([&] {
    config::Job job = config::read_job_file(as_file(input), user);
    job.seeds.resize(std::min<size_t>(job.seeds.size(), 2));
    dump_json(config::Preparer(user.environment).prepare(job).runs.front());
  });
}

void read_sweep_file(std::string_view input) {
  may_refuse([&] {
    const config::Sweep sweep =
        config::read_sweep(input, scratch_folder() / "sweep.yaml", {}, submitter());
    parse_json(dump_json(sweep.rules), "the rules").get<config::SweepRules>();
  });
}

void read_settings(std::string_view input) {
  may_refuse([&] { config::load_settings(as_file(input)); });
  config::config_section({{"yaml", input}});
}

void read_run_events(std::string_view input) {
  const fs::path file = as_file(input);
  uint64_t offset = 0;
  record::read_events(file, offset);
  expect(offset <= input.size(), "the offset stays in the file");
  record::read_claim(file);
  record::read_result(file);
  mirror::crossing_event(input);
}

// With the right hashes, which no fuzzer would guess.
void read_store_objects(std::string_view input) {
  mirror::read_segment(as_file(fmt::format("{}\n{}", sha256_hex(input), input)));
  mirror::SegmentName::parse(input);
  may_refuse([&] {
    for (const mirror::Entry& entry : mirror::parse_list(input, sha256_hex(input)).entries) {
      expect(!entry.name.starts_with('/') && !contains("/" + entry.name + "/", "/../"),
             "an entry stays below the root");
    }
  });
}

// Made here, since hardly a mutation of a tar file keeps its checksum.
std::string tar_of(char type, std::string_view name, std::string_view content) {
  constexpr size_t block = 512;
  std::string tar(block, '\0');
  const auto put = [&](size_t at, std::string_view text) { tar.replace(at, text.size(), text); };
  put(0, name.substr(0, 100));
  put(124, fmt::format("{:011o}", content.size()));
  put(148, std::string(8, ' ') + type);
  put(148, fmt::format("{:06o}",
                       std::accumulate(tar.begin(), tar.end(), 0U,
                                       [](unsigned sum, unsigned char c) { return sum + c; })));
  tar += content;
  tar.resize((tar.size() / block + 3) * block);
  return tar;
}

// "TYPE NAME\nCONTENT"
void read_bundle(std::string_view input) {
  const fs::path folder = scratch_folder() / "unpacked";
  const size_t line_end = std::min(input.find('\n'), input.size());
  if (line_end < 2) {
    return;
  }
  const std::string name(input.substr(2, line_end - 2));
  const std::string_view content = input.substr(line_end);
  may_refuse([&] { handover::unpack_bundle(as_file(tar_of(input[0], name, content)), folder); });
  if (input[0] == '0' && name == "v1/attempts/a/order.json") {
    expect(try_read_file(folder / name) == content, "a plain file is unpacked whole");
  }
  expect(!fs::exists(scratch_folder() / "outside"), "nothing is written outside the folder");
  remove_tree(folder);
}

void read_array(std::string_view input) {
  may_refuse([&] {
    if (const auto array = trainer::parse_array(input, "data")) {
      size_t size = 1;
      for (const size_t dimension : array->dimensions) {
        size *= dimension;
      }
      expect(size > 0 && size == array->bytes.size() + array->floats.size(),
             "an array is as large as it says");
    }
  });
}

void read_csv(std::string_view input) {
  may_refuse([&] { trainer::parse_csv(trainer::decode_text(std::string(input), "t"), "t", {}); });
  may_refuse([&] { trainer::parse_label_list(input, "labels"); });
}

void read_weights(std::string_view input) {
  may_refuse([&] { trainer::hash_of(trainer::decode_safetensors(input).tensors); });
}

Strings sample_store_objects() {
  const std::string segment = mirror::write_segment({.streams = {{"log", "a\n"}}, .end = {{}}});
  const mirror::Entry file{.type = mirror::Entry::Type::file, .name = "a", .size = 3};
  const mirror::Entry link{.type = mirror::Entry::Type::link, .name = "b", .target = "a"};
  return {segment.substr(segment.find('\n') + 1),
          mirror::SegmentName{.start = mirror::new_start_id(1), .size = 9}.text(),
          mirror::write_list(
              {.entries = {{}, link, file}, .bundles = {{{sha256_hex("abc"), 3}, 2, 1}}})};
}

}  // namespace

std::vector<Target> file_targets() {
  return {
      {"job",
       read_job,
       {"name: a\ncommand: [python3, t.py, --lr, '{lr}', +b=2, --seed={seed}]\nseeds: 2\n"
        "params: &p {lr: 1e-3, bs: 08}\nenv: {<<: *p}\nsecrets: [TOKEN]\ngpus: T4:2\nmemory: 8 GB\n"
        "lr_scaling: {rule: linear, lr: lr, batch: bs, base_batch: 256}\ntimeout: 2h\n",
        "\xef\xbb\xbf"
        "command: torchrun --nproc 2 t.py --api-key=x --out o > log\r\nspot: no\r\n",
        R"({"command":"true","name":"a","after":[],"data":{"d":{"v":"gs://b/x"}}})"}},
      {"sweep",
       read_sweep_file,
       {"method: bayes\ncommand: [sh, t.sh, '${args}']\nmetric: {name: loss, goal: minimize}\n"
        "run_cap: 9\nearly_terminate: {type: hyperband, min_iter: 1, eta: 2}\nparameters:\n"
        "  a: {distribution: q_log_uniform_values, min: 1e-3, max: 9, q: 1}\n"
        "  o: {values: [sgd, 2], probabilities: [.5, .5]}\n"
        "  n: {parameters: {m: {min: 1, max: 4, when: {o: sgd}}}}\n",
        "method: grid\njob: {command: 'echo {x}'}\nparameters: {x: {min: 1, max: 3}}\n"
        "budget: {time: 1h}\nconfirm: {top: 2, seeds: 3}\nmetric: {name: acc}\n"}},
      {"settings",
       read_settings,
       {"min_free: 1G\nruns_dir: runs\nproviders:\n  local: {slots: 8, gpus: [0, 1], memory: 8G}\n"
        "  v: {type: gcp, max_running: 2, price_per_hour: {a: 1.5}, poll_interval: 5s}\n"}},
      {"events",
       read_run_events,
       {R"({"time":1,"type":"claimed","runner":{"pid":1,"boot_id":"a","start_time":2}}
{"time":2,"type":"stream","name":"a","format":"log","prefix":""}
{"time":3,"type":"result","outcome":"failed","exit_code":1,"duration":1.5,"usage":{}}
)"}},
      {"store", read_store_objects, sample_store_objects()},
      {"bundle", read_bundle, {"0 v1/attempts/a/order.json\n{}", "0 ../outside\n", "2 v1/link\n"}},
      {"array",
       read_array,
       {"\0\0\x08\x02\0\0\0\x02\0\0\0\x02wxyz"s, "\0\0\x0d\x01\0\0\0\x01\x3f\0\0\0"s,
        "\x93NUMPY\x01\0\x3a\0{'descr': '<i2', 'fortran_order': True, 'shape': (2, 2), }wxyzwxyz"s}},
      {"csv", read_csv, {"a,b,label\r\n1,\"2.5\",cat\r\n3,4e1,dog\r\n", "# c\n1,5;2;0\n3;4;1\n"}},
      {"safetensors",
       read_weights,
       {trainer::encode_safetensors({{{"step", "1"}}, {{"w", {1, 2}, {1, 2}}, {"b", {1}, {3}}}})}},
  };
}

}  // namespace jobctl::fuzz
