#include <bit>
#include <random>

#include "common/base/files.hpp"
#include "common/base/json.hpp"
#include "common/base/text.hpp"
#include "tests/scheduler/metrics/feeding.hpp"
#include "tests/support/catch.hpp"

namespace jobctl::metrics::test {
namespace {

using record::StreamFormat;

std::string fixed(uint64_t value, size_t size) {
  std::string bytes;
  for (; bytes.size() < size; value >>= 8U) {
    bytes += static_cast<char>(value);
  }
  return bytes;
}

std::string varint(uint64_t value) {
  return value < 0x80 ? fixed(value, 1) : fixed(value | 0x80U, 1) + varint(value >> 7U);
}

std::string number_field(uint64_t number, uint64_t value) {
  return varint(number << 3U) + varint(value);
}

std::string bytes_field(uint64_t number, const std::string& bytes) {
  return varint(number << 3U | 2U) + varint(bytes.size()) + bytes;
}

std::string float_bytes(float value) {
  return fixed(std::bit_cast<uint32_t>(value), 4);
}

std::string double_bytes(double value) {
  return fixed(std::bit_cast<uint64_t>(value), 8);
}

std::string with_checksum(const std::string& bytes) {
  uint32_t crc = ~0U;
  for (const char c : bytes) {
    crc ^= static_cast<unsigned char>(c);
    for (int bit = 0; bit < 8; ++bit) {
      crc = (crc >> 1U) ^ ((crc & 1U) * 0x82F63B78U);
    }
  }
  return bytes + fixed(std::rotr(~crc, 15) + 0xA282EAD8U, 4);
}

// The record of an event with one value, at the time 1000.5.
std::string event_record(uint64_t step, const std::string& value, const std::string& tag = "m") {
  const std::string event = "\x09" + double_bytes(1000.5) + number_field(2, step) +
                            bytes_field(5, bytes_field(1, bytes_field(1, tag) + value));
  return with_checksum(fixed(event.size(), 8)) + with_checksum(event);
}

std::string simple_record(uint64_t step, float value) {
  return event_record(step, "\x15" + float_bytes(value));
}

std::string in_tensor(uint64_t dtype, const std::string& fields, const std::string& metadata = "") {
  return points_of({StreamFormat::tensorboard,
                    event_record(1, bytes_field(8, number_field(1, dtype) + fields) + metadata)});
}

std::string in_metrics_file(const std::string& text) {
  return points_of({StreamFormat::json_lines, text});
}

}  // namespace

TEST_CASE("the metrics file is taken at its word") {
  CHECK(
      in_metrics_file(R"({"seed": 1, "a": {"b": -2.5, "c": {"d": NaN}}, "step": 7, "iter": 2})") ==
      "seed@7=1; a/b@7=-2.5; a/c/d@7=nan");
  CHECK(
      in_metrics_file(R"({"epoch": 2, "x": "inf", "s": "t\"}", "l": [1, {"y": 2}], "n": null})") ==
      "epoch@2=2; x@2=inf");
  CHECK(in_metrics_file("{\"caf\\u00e9\":1}{\"b\":2}\r\nnonsense\n{\"cut\": 1, \"o\n\n{\"c\":3}") ==
        "café=1; b=2; c=3");
  CHECK(in_metrics_file("{\"pr\xE9vu\": 1}\n{\"prévu\": 2}") == "prévu=1; prévu=2");
  const auto points = feed({StreamFormat::json_lines, R"({"timestamp": 12.5, "a": 1})"}, 1);
  REQUIRE(describe(points) == "a=1");
  CHECK(points[0].time == Timestamp(Seconds(12.5)));
}

TEST_CASE("hypertune's lines hold their numbers in strings") {
  const Stream stream{
      StreamFormat::hypertune,
      R"({"checkpoint_path": "7", "global_step": "30", "timestamp": 99.5, "trial": "2", "val/acc": "0.75"})"
      "\n"
      R"({"checkpoint_path": "", "global_step": "0", "loss": "nan", "timestamp": 100, "trial": "2"})"};
  CHECK(points_of(stream) == "val/acc@30=0.75; loss@0=nan");
  CHECK(feed(stream, 1).at(0).time == Timestamp(Seconds(99.5)));
}

TEST_CASE("Lightning's placeholder is no metric") {
  const auto logged = [](float value) {
    return event_record(0, "\x15" + float_bytes(value), "hp_metric");
  };
  CHECK(points_of({StreamFormat::tensorboard, logged(-1) + logged(0.5F)}) == "hp_metric@0=0.5");
}

TEST_CASE("TensorBoard's scalars are read in each encoding") {
  const Stream simple{StreamFormat::tensorboard, simple_record(0, 0.5F) + simple_record(300, 0)};
  CHECK(points_of(simple) == "m@0=0.5; m@300=0");
  CHECK(feed(simple, 1).at(0).time == Timestamp(Seconds(1000.5)));

  CHECK(in_tensor(1, bytes_field(4, float_bytes(0.25F))) == "m@1=0.25");
  CHECK(in_tensor(1, bytes_field(5, float_bytes(0.25F))) == "m@1=0.25");
  CHECK(in_tensor(1, varint(5U << 3U | 5U) + float_bytes(0.25F)) == "m@1=0.25");
  CHECK(in_tensor(1, "") == "m@1=0");
  CHECK(in_tensor(2, bytes_field(4, double_bytes(0.1))) == "m@1=0.1");
  CHECK(in_tensor(2, bytes_field(6, double_bytes(0.1))) == "m@1=0.1");
  CHECK(in_tensor(19, bytes_field(4, fixed(0xBE00, 2))) == "m@1=-1.5");
  CHECK(in_tensor(19, bytes_field(13, varint(0x7C00))) == "m@1=inf");
  CHECK(in_tensor(19, bytes_field(13, varint(0x0200))) == "m@1=3.0517578125e-05");
  CHECK(in_tensor(14, bytes_field(13, varint(0x3FC0))) == "m@1=1.5");
  CHECK(in_tensor(3, bytes_field(7, varint(-3ULL))) == "m@1=-3");
  CHECK(in_tensor(9, bytes_field(4, fixed(-4ULL, 8))) == "m@1=-4");
  CHECK(in_tensor(9, number_field(10, 5)) == "m@1=5");

  const auto shape = [](uint64_t size) {
    return bytes_field(2, bytes_field(2, number_field(1, size)));
  };
  CHECK(in_tensor(1, shape(1) + bytes_field(5, float_bytes(2))) == "m@1=2");
  CHECK(in_tensor(1, shape(3) + bytes_field(5, float_bytes(2))).empty());
  CHECK(in_tensor(7, bytes_field(8, "text")).empty());
  CHECK(in_tensor(1, "", bytes_field(9, bytes_field(1, bytes_field(1, "hparams")))).empty());
}

TEST_CASE("a damaged TensorBoard record costs only itself") {
  const std::string middle = simple_record(2, 2);
  for (size_t at = 0; at < middle.size(); ++at) {
    std::string flipped = middle;
    flipped[at] = static_cast<char>(~flipped[at]);
    for (const std::string& damaged : {flipped, middle.substr(0, at)}) {
      CHECK(points_of({StreamFormat::tensorboard,
                       simple_record(1, 1) + damaged + simple_record(3, 3)}) == "m@1=1; m@3=3");
    }
  }
}

TEST_CASE("input without end is passed over") {
  constexpr size_t huge = 5 << 20;
  const size_t piece = GENERATE(size_t{700'001}, size_t{4} << 20U);
  CHECK(describe(feed({StreamFormat::log, std::string(huge, '.') + " loss=1\nacc=2"}, piece)) ==
        "loss=1; acc=2");
  CHECK(describe(feed({StreamFormat::json_lines, std::string(huge, ' ') + "{\"a\":1}\n{\"b\":2}"},
                      piece)) == "b=2");
  const std::string image = with_checksum(fixed(huge, 8)) + simple_record(1, 1);
  CHECK(describe(feed({StreamFormat::tensorboard,
                       image + std::string(huge + 16 - image.size(), 'x') + simple_record(2, 2)},
                      piece)) == "m@2=2");
}

TEST_CASE("deep nesting and countless names leave the state small") {
  std::string nested;
  std::string names;
  for (int i = 0; i < 3000; ++i) {
    nested += "{\"a\":";
    names += fmt::format("\r{0}/{0} of the name{0}_{1}: 1 loss{0}: 1\r", i, std::string(200, 'x'));
  }
  CHECK(feed({StreamFormat::json_lines, nested + "1" + std::string(3000, '}')}, 9999).empty());
  CHECK(feed({StreamFormat::log, names}, 99'999).size() == 3000);
}

TEST_CASE("a jumble of log pieces parses the same however it is cut") {
  const auto pieces = split(
      "loss~val ~Test~epoch~Epoch ~step~Iter  Loss~own~lr~size~config~ of ~ is ~ at ~=~: ~:~ ~ ~  "
      "~\t~"
      "\n~\n~\r~\b~\x1B[A~\x1B~1~0~0.25~nan~999999999999999~/~3/4~[~]~(~)~{~}~'~\"~,~, ~%|~| ~ - "
      "~-~.~"
      " [00:01<~ 2/4 [00:01<00:01, 1it/s, ~ [==>]~tensor(~INFO~12:30:45~\xE2\x94~\xFF~{'epoch': ~"
      "***** a metrics *****~ metric DataLoader 0~File \"~* ~--",
      '~');
  std::mt19937 random(GENERATE(1, 2, 3));
  Stream stream{StreamFormat::log, "", {{"own", "n=(.*)"}}};
  while (stream.bytes.size() < 8000) {
    stream.bytes += pieces[random() % pieces.size()];
  }
  CHECK_THAT(points_of({stream.format, stream.bytes + "\n\n\nloss=0.125", stream.patterns}),
             mentions("=0.125"));
}

TEST_CASE("the sample logs give exactly their final values") {
  const fs::path folder = "../shared/samples/logs";
  if (!fs::exists(folder)) {
    WARN("skipped: " << folder << " is not there");
    return;
  }
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (file.extension() == ".json") {
      continue;
    }
    CAPTURE(file);
    const Stream stream{file.extension() == ".log" ? StreamFormat::log : StreamFormat::tensorboard,
                        read_file(file)};
    const auto points = feed(stream, 1);
    CHECK(describe(points) == describe(feed(stream, stream.bytes.size())));
    Json last;
    for (const Found& point : points) {
      last[point.name] = point.value;
    }
    const Json expected =
        parse_json(read_file(fs::path(file).replace_extension(".expected.json")), "the values");
    CHECK(last.dump() == expected.at("final").dump());
  }
}

}  // namespace jobctl::metrics::test
