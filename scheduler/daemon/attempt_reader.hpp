#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "common/record/layout.hpp"
#include "scheduler/daemon/line_times.hpp"
#include "scheduler/metrics/parser.hpp"
#include "scheduler/store/attempts.hpp"
#include "scheduler/store/series.hpp"
#include "scheduler/store/store.hpp"

namespace jobctl::daemon {

// Turns what a runner appends to an attempt's folder into changes of the store. A change holds the
// points together with the offsets that they were read up to, so after a crash reading goes on from
// the stored record with no gap and no duplicate.
class AttemptReader {
 public:
  AttemptReader(store::RunKey run, const store::RunSpec& spec, record::AttemptFolder folder,
                store::AttemptRecord record, std::set<std::string, std::less<>> known_metrics);

  const store::AttemptRecord& record() const { return record_; }

  // Reads a bounded amount; true if there is more. `is_final`: the folder will not grow again.
  bool read(bool is_final);
  // True if it is news.
  bool take_report(providers::Report report);
  // After the last read. An attempt whose runner gave no result is lost.
  void conclude(const std::string& why_lost);

  // What has been read since the last call; empty if nothing of it is worth a commit.
  store::Change take_change();

 private:
  using Chunks = std::map<std::string, store::Chunk, std::less<>>;

  void take_in(Timestamp time, const record::Started& started);
  void take_in(Timestamp time, const record::Fingerprinted& fingerprinted);
  void take_in(Timestamp time, const record::Warned& warned);
  void take_in(Timestamp time, const record::StreamOpened& opened);
  void take_in(Timestamp time, const record::Ended& ended);

  void warn_once(const std::string& code, const std::string& message);
  bool read_stream(store::StreamCursor& stream, const Fd& file, bool is_final);
  const std::vector<LineTime>& line_times_of(const store::StreamCursor& stream);
  store::Chunk* chunk_for(Chunks& chunks, const std::string& prefix, std::string_view name);

  store::RunKey run_;
  std::string identity_;
  StringMap patterns_;
  record::AttemptFolder folder_;
  store::AttemptRecord record_;
  std::set<std::string, std::less<>> known_metrics_;
  std::map<std::string, std::unique_ptr<metrics::Parser>> parsers_;  // by stream
  std::map<std::string, std::vector<LineTime>> line_times_;          // likewise

  bool has_news_ = false;
  std::vector<store::Section> sections_;
  Json config_;                           // that section, while its params have yet to be saved
  std::map<std::string, Chunks> chunks_;  // by stream
};

}  // namespace jobctl::daemon
