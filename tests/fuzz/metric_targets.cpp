// What reads a job's output.

#include <bit>

#include "common/base/json.hpp"
#include "scheduler/explain/explain.hpp"
#include "scheduler/imports/given_fingerprint.hpp"
#include "scheduler/imports/imported_run.hpp"
#include "scheduler/imports/package_lists.hpp"
#include "scheduler/metrics/log_line.hpp"
#include "scheduler/metrics/parser.hpp"
#include "tests/fuzz/targets.hpp"

namespace jobctl::fuzz {
namespace {

using namespace std::string_literals;
using record::StreamFormat;

// As the daemon reads, with a restart after each piece.
std::string points_in_pieces(StreamFormat format, std::string_view bytes, size_t piece) {
  std::string points;
  const metrics::PointSink sink = [&](const metrics::Point& point) {
    expect(!point.name.empty() && point.name.size() <= 256, "a name has 1 to 256 bytes");
    points += fmt::format("{}@{}={}\n", point.name, point.step.value_or(-1), point.value);
  };
  std::string state = "null";
  size_t offset = 0;
  for (size_t end = 0; end < bytes.size();) {
    end = std::min(end + piece, bytes.size());
    const auto parser = metrics::make_parser(format, {}, parse_json(state, "the state"));
    offset += parser->parse(bytes.substr(offset, end - offset), end == bytes.size(), sink);
    state = dump_json(parser->state());
  }
  expect(offset == bytes.size(), "all is consumed at the end");
  return points;
}

template <StreamFormat Format>
void read_stream(std::string_view input) {
  expect(points_in_pieces(Format, input, input.size()) ==
             points_in_pieces(Format, input, (input.size() / 3) + 1),
         "restarts change no point");
}

std::string little_endian(uint64_t value, int size) {
  std::string bytes;
  for (int i = 0; i < size; ++i, value >>= 8U) {
    bytes += static_cast<char>(value);
  }
  return bytes;
}

std::string checksummed(std::string_view bytes) {
  uint32_t crc = ~0U;
  for (const char c : bytes) {
    crc ^= static_cast<unsigned char>(c);
    for (int bit = 0; bit < 8; ++bit) {
      crc = (crc >> 1U) ^ ((crc & 1U) * 0x82F63B78U);
    }
  }
  return std::string(bytes) + little_endian(std::rotr(~crc, 15) + 0xA282EAD8U, 4);
}

// As an event with the right checksums, which no fuzzer would guess, and as damage before one.
void read_tensorboard(std::string_view input) {
  const std::string record = checksummed(little_endian(input.size(), 8)) + checksummed(input);
  read_stream<StreamFormat::tensorboard>(record + std::string(input) + record);
}

void read_line_prefix(std::string_view input) {
  const metrics::LogLine line = metrics::split_log_line(input.substr(0, input.find('\n')));
  expect(contains(input, line.text), "a line's text is a part of it");
}

void read_import(std::string_view input) {
  may_refuse([&] {
    imports::read_run({.logs = {{"train.log", std::string(input)}}}, Timestamp(Seconds(1.8e9)));
  });
}

void read_import_extras(std::string_view input) {
  may_refuse([&] { imports::read_package_list(input, "packages.txt"); });
  may_refuse([&] { imports::read_fingerprint(input, "fingerprint.json"); });
}

// The parts between form feeds are the logs of two runs.
void explain_logs(std::string_view input) {
  const auto logs = split(input, '\f');
  explain::RunFacts a{.id = "a", .label = "A", .duration = 10};
  explain::RunFacts b{.id = "b", .label = "B", .nodes = 2, .asked_for_gpus = true, .duration = 30};
  for (size_t i = 0; i < std::min<size_t>(logs.size(), 3); ++i) {
    (i == 1 ? a : b).log.add_node(std::string(logs[i]));
  }
  a.last_values["loss"] = 0.5;
  b.last_values["loss"] = 0.7;
  explain::explain_run(b);
  explain::explain_pair(a, b, "", {});
}

const Strings& sample_logs() {
  static const Strings logs{
      "Config:\n  lr: 0.1\nstep=1 loss=0.5 acc=91.2%\nEpoch 2/10 val Loss: 0.4 Acc: 45/50\n",
      "Epoch 1: 50%|##   | 5/10 [00:01<00:01, 4.2it/s, loss=0.3]\r",
      "\x1b[32mstep 9: loss nan\x1b[0m\n",
      "Epoch 1/2\n10/20 [====>...] - 1s 3ms/step - loss: 0.3 - accuracy: 0.9\n",
      "{'loss': tensor(0.5), 'epoch': 1.0}\nTrain Epoch: 1 [640/60000 (1%)] Loss: 0.3\n",
      "| epoch | loss |\n|---|---|\n| 1 | 0.5 |\n| 2 | 0.4 |\n[3]\tvalid-auc:0.7\n",
      "INFO\t2024-05-01 10:00:00 +0000\tworkerpool0-0\t[rank1]: Epoch: [0][10/40] Loss 0.5 (0.6)\n",
      "I0501 10:00:00.123 71 train.py:9] step 2, loss 2.1\n[pod/a-0/main] May  1 10:00:01 loss=1\n",
      "2024-05-01T10:00:00.5Z world_size=2 rank=0 batch_size: 64 Tesla T4 cuda:0 step=1 loss=1\n",
      "Traceback (most recent call last):\nRuntimeError: CUDA out of memory\n\frank 1 of 2\n"};
  return logs;
}

Strings sample_imports() {
  Strings files = sample_logs();
  files.insert(files.end(),
               {R"({"nbformat":4,"metadata":{"colab":{"gpuType":"T4"}},"cells":[{"cell_type":"code",
         "metadata":{"executionInfo":{"elapsed":5,"timestamp":1700000000000}},"outputs":[
         {"output_type":"stream","text":["loss=1\n"]},{"output_type":"error","ename":"E"},
         {"output_type":"display_data","data":{"text/html":
         "<table><tr><th>Step</th><th>Loss</th></tr><tr><td>1</td><td>.5</td></tr></table>"}}]}]})",
                R"([{"insertId":"1","timestamp":"2024-05-01T10:00:00Z","textPayload":"loss=1",
         "resource":{"labels":{"task_name":"workerpool0-0"}},"jsonPayload":{"message":"m"}}])",
                "timestamp,severity,textPayload\n2024-05-01T10:00:00Z,INFO,\"loss=1\"\n"});
  return files;
}

}  // namespace

std::vector<Target> metric_targets() {
  return {
      {"log", read_stream<StreamFormat::log>, sample_logs()},
      {"json-lines",
       read_stream<StreamFormat::json_lines>,
       {R"({"step":1,"loss":NaN,"val":{"acc":"0.5"},"time":1.7e9,"l":[1]})"
        "\n{\"a\":1e-3}\n"}},
      {"hypertune",
       read_stream<StreamFormat::hypertune>,
       {R"({"timestamp":1.5,"trial":"0","acc":"0.5","global_step":"3","checkpoint_path":""})"}},
      {"tensorboard",
       read_tensorboard,
       {"\x09\0\0\0\0\0\x44\x8f\x40\x10\x03\x2a\x0a\x0a\x08\x0a\x01m\x15\0\0\0\x3f"s,
        "\x10\x03\x2a\x0f\x0a\x0d\x0a\x01m\x42\x08\x08\x01\x22\x04\0\0\0\x3f"s}},
      {"line-prefix", read_line_prefix, sample_logs()},
      {"import", read_import, sample_imports()},
      {"import-extras",
       read_import_extras,
       {"torch==2.5.1\n-e git+https://a/b#egg=c\nd @ file:///e\n",
        "Package Version\n------- -------\nnumpy   1.26\n",
        "name: a\ndependencies:\n  - python=3.11=h0\n  - pip:\n    - b==1\n",
        R"({"fingerprint":{"cpu":{"model":"a"},"gpus":[{"name":"T4"}],"env":{"A":"b"}}})"}},
      {"explain", explain_logs, sample_logs()},
  };
}

}  // namespace jobctl::fuzz
