#include "scheduler/daemon/attempt_reader.hpp"

#include <fcntl.h>

#include <algorithm>

#include "common/base/sha256.hpp"
#include "config/saved_config.hpp"
#include "scheduler/analysis/rank.hpp"
#include "scheduler/daemon/imported.hpp"

namespace jobctl::daemon {
namespace {

constexpr size_t most_metric_names = 1000;

// More than the parser's longest record, and little enough that other commits need not wait long.
size_t most_bytes_at_once(record::StreamFormat format) {
  return (format == record::StreamFormat::log ? 384U : 1280U) << 10U;
}

// Another node's metric is shown only if the first node has none of its name.
constexpr int handicap_of_other_nodes = 10;

// The more deliberate a source is, the more it is trusted.
int precedence_of(record::StreamFormat format, bool has_user_pattern) {
  switch (format) {
    case record::StreamFormat::json_lines:
      return 3;
    case record::StreamFormat::hypertune:
      return 2;
    case record::StreamFormat::tensorboard:
      return 1;
    case record::StreamFormat::log:
      break;
  }
  return has_user_pattern ? 4 : 0;
}

core::State state_after(record::Outcome outcome) {
  switch (outcome) {
    case record::Outcome::succeeded:
      return core::State::succeeded;
    case record::Outcome::cancelled:
      return core::State::cancelled;
    case record::Outcome::interrupted:
    case record::Outcome::preempted:
      return core::State::lost;
    case record::Outcome::failed:
    case record::Outcome::timed_out:
    case record::Outcome::refused:
      break;
  }
  return core::State::failed;
}

std::string text_member(const Json& object, const char* name) {
  const auto found = object.find(name);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

// By content alone: what an input is called and where it lies do not matter.
std::string combined_data_hash(const Json& data) {
  Strings hashes;
  for (const Json& input : data) {
    hashes.push_back(text_member(input, "hash"));
  }
  std::ranges::sort(hashes);
  return hashes.empty() ? "" : sha256_hex(join(hashes, " "));
}

void note_traits(store::Traits& traits, const std::string& name, const Json& section) {
  if (name == "data") {
    traits.data_hash = combined_data_hash(section);
  } else if (name == "gpus" && section.is_array() && !section.empty()) {
    traits.gpu_model = text_member(section.front(), "name");
  } else if (name == "packages" && section.is_object()) {
    StringMap packages;
    for (const auto& [package, version] : section.items()) {
      packages[package] = version.is_string() ? version.get<std::string>() : "";
    }
    traits.frameworks = analysis::framework_majors(packages);
  }
}

// A script may open its metrics file anew for each report. If it writes its whole history again,
// the file begins as before, and reading goes on once it has grown past the offset.
bool is_rewritten(const Fd& file, store::StreamCursor& stream) {
  constexpr size_t compared = 256;
  const std::string head = read_at(file, 0, compared);
  if (stream.head.starts_with(head)) {
    return false;
  }
  return !head.starts_with(std::exchange(stream.head, head));
}

}  // namespace

AttemptReader::AttemptReader(store::RunKey run, const store::RunSpec& spec,
                             record::AttemptFolder folder, store::AttemptRecord record,
                             std::set<std::string, std::less<>> known_metrics)
    : run_(run),
      identity_(spec.prepared.identity),
      patterns_(spec.prepared.job.metrics),
      folder_(std::move(folder)),
      record_(std::move(record)),
      known_metrics_(std::move(known_metrics)) {
  record_.traits.code_hash = text_member(spec.code, "hash");
  if (record_.streams.empty()) {
    for (int rank = 0; rank < spec.prepared.job.nodes; ++rank) {
      const record::AttemptFolder node = record::AttemptFolder("").node(rank);
      record_.streams.push_back({node.log(), record::StreamFormat::log, "", rank});
      record_.streams.push_back(
          {node.stream(record::metrics_stream), record::StreamFormat::json_lines, "", rank});
    }
  }
}

bool AttemptReader::read(bool is_final) {
  for (const record::Event& event : record::read_events(folder_.events(), record_.events_offset)) {
    std::visit(
        [&](const auto& body) {
          // Claims and samples stay in the file.
          if constexpr (requires { this->take_in(event.time, body); }) {
            take_in(event.time, body);
            has_news_ = true;
          }
        },
        event.body);
  }
  bool has_more = false;
  for (store::StreamCursor& stream : record_.streams) {
    const Fd file = try_open(folder_.stream(stream.name), O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
    try {
      has_more = (file && read_stream(stream, file, is_final)) || has_more;
    } catch (const Error& error) {  // it must not keep the run from ending
      warn_once("metrics-incomplete", error.what());
    }
  }
  return has_more;
}

void AttemptReader::take_in(Timestamp time, const record::Started& /*started*/) {
  record_.state = core::State::running;
  record_.started_at = record_.started_at.value_or(time);  // a service may start it again
}

void AttemptReader::take_in(Timestamp /*time*/, const record::Fingerprinted& fingerprinted) {
  for (const auto& [name, section] : fingerprinted.sections.items()) {
    const Json& kept = name == "config" ? (config_ = config::config_section(section)) : section;
    record_.fingerprint[name] = sections_.emplace_back(kept).hash;
    note_traits(record_.traits, name, section);
  }
}

void AttemptReader::take_in(Timestamp /*time*/, const record::Warned& warned) {
  if (warned.message.empty()) {
    record_.warnings.erase(warned.code);
  } else {
    record_.warnings[warned.code] = warned.message;
  }
}

void AttemptReader::take_in(Timestamp /*time*/, const record::StreamOpened& opened) {
  if (!contains(opened.name, "/") &&
      std::ranges::count(record_.streams, opened.name, &store::StreamCursor::name) == 0) {
    record_.streams.push_back({opened.name, opened.format, opened.prefix});
  }
}

void AttemptReader::take_in(Timestamp time, const record::Ended& ended) {
  record_.state = state_after(ended.outcome);
  record_.outcome = ended.outcome;
  record_.ended_at = time;
  record_.duration = ended.duration;
  record_.exit_code = ended.exit_code;
  record_.reason = ended.reason;
  record_.usage = ended.usage;
}

bool AttemptReader::read_stream(store::StreamCursor& stream, const Fd& file, bool is_final) {
  if (stream.name == record::metrics_stream && is_rewritten(file, stream)) {
    stream.offset = 0;
    stream.parser = nullptr;
    parsers_.erase(stream.name);
  }
  const size_t most_bytes = most_bytes_at_once(stream.format);
  const std::string bytes = read_at(file, stream.offset, most_bytes);
  const bool has_more = bytes.size() == most_bytes;
  if (bytes.empty() && stream.offset == 0) {
    return false;
  }
  auto& parser = parsers_[stream.name];
  if (!parser) {
    parser = metrics::make_parser(stream.format, patterns_, stream.parser);
  }
  // What is read after the end was printed no later than that.
  Timestamp seen_at = record_.ended_at.value_or(now());
  Chunks& chunks = chunks_[stream.name];
  const metrics::PointSink sink = [&](const metrics::Point& point) {
    if (store::Chunk* chunk = chunk_for(chunks, stream.prefix, point.name)) {
      chunk->add({stream.next_sequence++, point.time.value_or(seen_at), point.step, point.value});
    }
  };
  const uint64_t start = stream.offset;
  const auto parse_until = [&](uint64_t end, bool at_end) {
    stream.offset += parser->parse(
        std::string_view(bytes).substr(stream.offset - start, end - stream.offset), at_end, sink);
  };
  // Where the lines have times, those of each time are parsed by themselves.
  const std::vector<LineTime>& times = line_times_of(stream);
  auto next = std::ranges::upper_bound(times, start, {}, &LineTime::offset);
  seen_at = next == times.begin() ? seen_at : std::prev(next)->time;
  for (;
       next != times.end() && next->offset >= stream.offset && next->offset < start + bytes.size();
       ++next) {
    parse_until(next->offset, false);
    seen_at = next->time;
  }
  parse_until(start + bytes.size(), is_final && !has_more);
  stream.parser = parser->state();
  return has_more;
}

const std::vector<LineTime>& AttemptReader::line_times_of(const store::StreamCursor& stream) {
  const auto [entry, is_new] = line_times_.try_emplace(stream.name);
  if (is_new && record_.placement.provider == imported_provider) {
    entry->second = read_line_times(folder_.stream(stream.name));
  }
  return entry->second;
}

store::Chunk* AttemptReader::chunk_for(Chunks& chunks, const std::string& prefix,
                                       std::string_view name) {
  std::string prefixed;
  if (!prefix.empty()) {
    name = prefixed.append(prefix).append(name);
  }
  if (const auto found = chunks.find(name); found != chunks.end()) {
    return &found->second;
  }
  if (known_metrics_.size() >= most_metric_names && !known_metrics_.contains(name)) {
    static const std::string warning = fmt::format(
        "it reports more than {} metric names; the later ones are not kept", most_metric_names);
    warn_once("metric-names", warning);
    return nullptr;
  }
  has_news_ = true;
  return &chunks[*known_metrics_.emplace(name).first];
}

void AttemptReader::warn_once(const std::string& code, const std::string& message) {
  has_news_ = record_.warnings.emplace(code, message).second || has_news_;
}

bool AttemptReader::take_report(providers::Report report) {
  if (report == record_.report) {
    return false;
  }
  record_.report = std::move(report);
  return has_news_ = true;
}

void AttemptReader::conclude(const std::string& why_lost) {
  has_news_ = true;
  for (const store::StreamCursor& stream : record_.streams) {
    if (stream.name == record::metrics_stream && stream.offset > 0 && stream.next_sequence == 0) {
      warn_once(
          "metrics-file",
          R"($JOBCTL_METRICS_FILE gave no metric; it takes one JSON object a line, in UTF-8, such as {"loss": 0.5})");
    }
  }
  // A folder that was deleted and filled again may have fewer events than have been read.
  if (!core::is_finished(record_.state)) {
    if (const auto result = record::read_result(folder_.events())) {
      take_in(now(), *result);
    }
  }
  if (!core::is_finished(record_.state)) {
    record_.state = core::State::lost;
    record_.reason = why_lost;
    record_.ended_at = now();
  }
  // A remote attempt's result is written when it is fetched, which may be days after its end.
  if (const auto& released = record_.report.billed_until; released && record_.ended_at) {
    record_.ended_at =
        std::max(std::min(*record_.ended_at, *released), record_.started_at.value_or(Timestamp()));
  }
}

store::Change AttemptReader::take_change() {
  if (!std::exchange(has_news_, false)) {
    return {};
  }
  const store::Traits& traits = record_.traits;
  const store::Observed observed{
      record_.started_at, record_.duration, record_.warnings,
      Sha256().add_field(identity_).add_field(traits.code_hash).add_field(traits.data_hash).hex(),
      traits};
  return [run = run_, record = record_, observed, patterns = patterns_,
          sections = std::exchange(sections_, {}), config = std::exchange(config_, nullptr),
          chunks = std::exchange(chunks_, {})](store::Database& database) {
    for (const store::Section& section : sections) {
      store::save_section(database, section);
    }
    if (!config.is_null()) {
      store::save_config_params(database, run, config);
    }
    for (const auto& [source, by_name] : chunks) {
      const auto stream = std::ranges::find(record.streams, source, &store::StreamCursor::name);
      const int handicap = stream->rank > 0 ? handicap_of_other_nodes : 0;
      for (const auto& [name, chunk] : by_name) {
        chunk.append_to(database, run, record.number, stream->rank, name, source,
                        precedence_of(stream->format, patterns.contains(name)) - handicap);
      }
    }
    store::save_attempt(database, run, record);
    store::save_observed(database, run, observed);
    if (core::is_finished(record.state) && (record.report.price_per_hour || record.number > 1)) {
      store::save_cost(database, run);
    }
  };
}

}  // namespace jobctl::daemon
