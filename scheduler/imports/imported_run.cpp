#include "scheduler/imports/imported_run.hpp"

#include <algorithm>
#include <deque>

#include "common/base/json_values.hpp"
#include "scheduler/imports/cards.hpp"
#include "scheduler/imports/ending.hpp"
#include "scheduler/imports/given_fingerprint.hpp"
#include "scheduler/imports/imported_spec.hpp"
#include "scheduler/imports/package_lists.hpp"
#include "scheduler/imports/timeline.hpp"
#include "scheduler/imports/transcript.hpp"

namespace jobctl::imports {
namespace {

constexpr size_t largest_description = size_t{8} << 20U;  // of packages, or a fingerprint

Json unknown(std::string_view why) {
  return {{"unknown", why}};
}

Json given_sections(const LogImport& request) {
  Json sections = Json::object();
  if (const auto& file = request.fingerprint) {
    sections = read_fingerprint(text_of(*file, largest_description), file->name);
  }
  if (const auto& file = request.packages) {
    sections["packages"] = read_package_list(text_of(*file, largest_description), file->name);
  }
  if (request.gpu) {
    sections["gpus"] = cards_as_typed(*request.gpu);
  }
  // A shell's fingerprint has these empty, which says nothing of the job.
  for (const char* name : {"libraries", "data"}) {
    if (member(sections, "code").is_null() && member(sections, name).empty()) {
      sections.erase(name);
    }
  }
  return sections;
}

RankLog log_of(const std::vector<const Line*>& lines, bool with_times) {
  RankLog log;
  for (const Line* line : lines) {
    if (with_times && line->time && (log.times.empty() || log.times.back().time != *line->time)) {
      log.times.push_back({log.times.empty() ? 0 : log.text.size(), *line->time});
    }
    log.text += line->raw;
  }
  return log;
}

// Cut between two characters.
std::string shortened(const std::string& reason) {
  constexpr size_t longest = 300;
  size_t end = 0;
  while (end < std::min(reason.size(), longest)) {
    end += std::max<size_t>(utf8_length(std::string_view(reason).substr(end)), 1);
  }
  return end < reason.size() ? reason.substr(0, end) + "..." : reason;
}

class RunReader {
 public:
  RunReader(const LogImport& request, Timestamp today) : request_(&request), today_(today) {}

  ImportedRun read() {
    run_.spec.prepared = describe_run(*request_);
    run_.fingerprint = given_sections(*request_);
    size_t room = largest_log;
    for (const Source& source : request_->logs) {
      std::string text = text_of(source, room);
      room -= std::min(room, text.size());
      add_log(transcript_of(std::move(text), source.name), source.name);
    }
    const Timeline timeline = settle_times(logs_, today_);
    split_into_ranks(timeline);
    set_times(timeline);
    set_result();
    complete_fingerprint();
    if (std::ranges::none_of(logs_, [](const Log& log) {
          return std::ranges::any_of(log.lines, &Line::has_metric);
        })) {
      run_.notes.emplace_back("found no metric; --metric NAME=REGEX says where one stands");
    }
    return std::move(run_);
  }

 private:
  void add_log(Transcript transcript, const std::string& name) {
    Transcript& kept = transcripts_.emplace_back(std::move(transcript));
    Log& log = logs_.emplace_back(survey(kept.text, request_->metrics, name));
    if (auto turned = kept.is_in_order ? std::nullopt : turned_over(log)) {
      kept.text = std::move(*turned);
      log = survey(kept.text, request_->metrics, name);
      run_.notes.push_back(fmt::format("{} has its newest line first; it was turned over", name));
    }
  }

  void split_into_ranks(const Timeline& timeline) {
    Strings labels;
    for (size_t i = 0; i < logs_.size(); ++i) {
      Ranks found = split_by_worker(logs_[i]);
      run_.parameter_servers_log += log_of(found.of_parameter_servers, false).text;
      for (Rank& rank : found.workers) {
        if (logs_.size() > 1 && found.workers.size() == 1) {
          rank.label = fs::path(request_->logs[i].name).filename();
        }
        if (!rank.label.empty() && rank.label != fmt::format("rank {}", ranks_.size())) {
          labels.push_back(fmt::format("{} is rank {}", rank.label, ranks_.size()));
        }
        run_.ranks.push_back(log_of(rank.lines, timeline.dates_points));
        ranks_.push_back(std::move(rank));
      }
    }
    run_.spec.prepared.job.nodes = static_cast<int>(ranks_.size());
    if (ranks_.size() > 1) {
      run_.notes.push_back(shortened(fmt::format("found {} workers{}{}", ranks_.size(),
                                                 labels.empty() ? "" : ": ", join(labels, ", "))));
    }
    if (!run_.parameter_servers_log.empty()) {
      run_.notes.emplace_back(
          "the parameter servers' lines are an artifact; `jobctl fetch` gets it");
    }
  }

  void set_times(const Timeline& timeline) {
    const Transcript& chief = transcripts_.front();
    run_.result.duration = request_->duration ? request_->duration : chief.duration;
    if (!run_.result.duration && timeline.first && timeline.last) {
      run_.result.duration = *timeline.last - *timeline.first;
    }
    run_.started_at = timeline.dates_points ? timeline.first : std::nullopt;
    run_.ended_at = timeline.last.value_or(chief.ended_at.value_or(today_));
  }

  // Whether the chief has reported since that line of another worker.
  bool chief_goes_on_after(const Line& line) const {
    const std::vector<Line>& file = logs_.front().lines;
    const bool is_in_file = !std::less()(&line, file.data()) && !std::less()(&file.back(), &line);
    return std::ranges::any_of(ranks_.front().lines, [&](const Line* own) {
      return own->reports && (is_in_file ? own > &line : !line.time || own->time > line.time);
    });
  }

  void set_result() {
    Ending ending = ending_of(ranks_.front());
    Strings losses;
    for (size_t rank = 1; rank < ranks_.size(); ++rank) {
      const Ending own = ending_of(ranks_[rank]);
      if (own.outcome != record::Outcome::failed) {
        continue;
      }
      const std::string reason = fmt::format("rank {}: {}", rank, own.reason);
      if (ending.line == nullptr && !chief_goes_on_after(*own.line)) {
        ending = {own.outcome, reason, own.line};
      } else if (own.reason != ending.reason) {
        losses.push_back(reason);
      }
    }
    if (!losses.empty()) {
      run_.warnings["worker-failed"] = shortened(join(losses, "; "));
    }
    for (const Transcript& transcript : transcripts_) {
      if (!transcript.failure.empty()) {
        ending = {record::Outcome::failed, transcript.failure};
      }
    }
    run_.result.outcome = ending.outcome;
    run_.result.reason = shortened(ending.reason);
  }

  Json cards_in_files() const {
    for (const Rank& rank : ranks_) {
      if (Json cards = cards_named_in(rank); !cards.is_null()) {
        return cards;
      }
    }
    const std::string& model = transcripts_.front().gpu;
    return model.empty() ? Json() : Json::array({Json{{"name", model}}});
  }

  void complete_fingerprint() {
    Json& sections = run_.fingerprint;
    if (const Json& given = member(sections, "gpus");
        !request_->gpu && (!given.is_array() || given.empty())) {
      if (Json cards = cards_in_files(); !cards.is_null()) {
        sections["gpus"] = std::move(cards);
      }
    }
    const Json& code = member(sections, "code");
    run_.spec.code = code.is_null() ? unknown("the run was imported") : code;
    sections.erase("code");
    sections.emplace("gpus", unknown("imported without --gpu"));
    sections.emplace("packages", unknown("imported without --packages"));
    sections.emplace("cpu", unknown("imported without --fingerprint"));
  }

  const LogImport* request_;
  Timestamp today_;
  std::deque<Transcript> transcripts_;  // the lines point into them, so they must not move
  std::vector<Log> logs_;
  std::vector<Rank> ranks_;
  ImportedRun run_;
};

}  // namespace

ImportedRun read_run(const LogImport& request, Timestamp today) {
  return RunReader(request, today).read();
}

}  // namespace jobctl::imports
