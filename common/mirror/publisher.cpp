#include "common/mirror/publisher.hpp"

#include <algorithm>
#include <mutex>

#include "common/base/error.hpp"
#include "common/base/on_exit.hpp"
#include "common/mirror/piece_shelf.hpp"
#include "common/mirror/segment_sender.hpp"

namespace jobctl::mirror {
namespace {

// Nothing if the job has removed the folder, or put something else in its place.
std::optional<Scan> scan_job_folder(const fs::path& folder) {
  if (snapshot::kind_behind(folder) != snapshot::Kind::folder) {
    return std::nullopt;
  }
  try {
    return scan_tree(folder, Parcel::Kind::output);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::failed) {
      throw;
    }
    return Scan{
        .kind = Parcel::Kind::output, .root = folder, .found = {Found()}, .unreadable = {"."}};
  }
}

std::set<std::string> hashes_of(const Packing& packing) {
  std::set<std::string> hashes;
  for (const Piece& piece : packing.pieces()) {
    hashes.insert(piece.hash);
  }
  return hashes;
}

void warn_of_unreadable(Segment& segment, std::string_view what, const Scan& scan) {
  if (!scan.unreadable.empty()) {
    segment.streams[std::string(events_stream)] += warning_line(
        fmt::format("{}-unreadable", what),
        fmt::format("{} of its {} could not be read and stayed behind, such as '{}'",
                    count_of(scan.unreadable.size(), "file"), what, scan.unreadable.front()));
  }
}

}  // namespace

struct Publisher::State {
  State(const fs::path& mount, const fs::path& view, const AttemptKeys& keys, int node_rank,
        record::AttemptFolder own)
      : store(mount),
        rank(node_rank),
        folder(std::move(own)),
        sender(store, MountedStore(view), keys.node_prefix(rank), folder),
        checkpoint_shelf(store, keys.checkpoint_prefix(rank), sender.start_id(),
                         keys.start_prefix()),
        artifact_shelf(store, keys.artifact_prefix(rank), sender.start_id(), "") {}

  bool publish_checkpoints(const Scan& scan) {
    if (!has_looked_at_shelf) {
      kept = checkpoint_shelf.hashes();  // an earlier start's
      has_looked_at_shelf = true;
    }
    // A job that saves faster than the store takes it would spoil every upload of the originals.
    const fs::path copy_folder = cache_dir() / "copy";
    const OnExit tidy([&] { remove_tree(copy_folder); });
    const auto copy = was_spoilt ? scan.copied_to(copy_folder) : std::nullopt;
    if (copy && !is_as_scanned(scan)) {
      return false;
    }
    std::optional<Packing> packing;
    try {
      packing.emplace(copy.value_or(scan), cache_dir());
      if (!copy && !is_as_scanned(scan)) {
        was_spoilt = true;
        return false;
      }
      // What a copy that the job overtook has left must not pile up.
      std::set<std::string> needed = hashes_of(*packing);
      needed.insert(kept.begin(), kept.end());
      checkpoint_shelf.keep_only(needed);
      checkpoint_shelf.put(*packing);
    } catch (const Error& error) {
      was_spoilt = was_spoilt || error.kind() == ErrorKind::conflict;
      return error.kind() == ErrorKind::conflict ? false : throw;
    }
    // The pieces are of one state either way. A change since suggests that the job was in the midst
    // of saving, but one that saves faster than the store takes it must not go without.
    constexpr int most_overtaken = 2;
    if (!is_as_scanned(scan) && overtaken++ < most_overtaken) {
      return false;
    }
    overtaken = 0;
    announce(*packing, scan.signature(Scan::Logs::ignored) == known);
    known = scan.signature(Scan::Logs::ignored);
    known_with_logs = scan.signature();
    return true;
  }

  bool is_as_scanned(const Scan& scan) const {
    const auto again = scan_job_folder(folder.checkpoints());
    return again && again->signature(Scan::Logs::ignored) == scan.signature(Scan::Logs::ignored);
  }

  void announce(const Packing& packing, bool only_logs) {
    const std::set<std::string> hashes = hashes_of(packing);
    Segment segment{.checkpoints = packing.id(), .only_logs = only_logs};
    warn_of_unreadable(segment, "checkpoints", packing.scan());
    kept.insert(hashes.begin(), hashes.end());  // a write that fails may yet have arrived
    sender.send(SegmentName::Kind::checkpoints, segment);
    // The one before stays: a collector may be reading it, and a mount may yet lose this one.
    if (!latest.empty()) {
      kept = std::move(latest);
      kept.insert(hashes.begin(), hashes.end());
      checkpoint_shelf.keep_only(kept);
    }
    latest = hashes;
  }

  std::string put_artifacts(std::optional<Scan> scan, std::string_view what, Segment& segment) {
    if (!scan) {
      return "";
    }
    warn_of_unreadable(segment, what, *scan);
    const Packing packing(std::move(*scan), cache_dir());
    artifact_shelf.put(packing);
    return packing.id();
  }

  // A further node's files are all artifacts, in one folder.
  Scan all_own_files() const {
    Scan all{.kind = Parcel::Kind::output, .found = {Found()}};
    if (const auto output = scan_job_folder(folder.output())) {
      all.merge(*output, "", "output");
    }
    if (auto work = scan_job_folder(folder.work())) {
      // Such as the runner's own to the checkpoints; they lead nowhere on another machine.
      std::erase_if(work->found, [](const Found& f) { return f.entry.target.starts_with('/'); });
      all.merge(*work, "", "work");
    }
    const auto checkpoints = scan_job_folder(folder.checkpoints());
    if (checkpoints && checkpoints->has_files() &&
        (!latest.empty() || checkpoints->signature() != known_with_logs)) {
      all.merge(*checkpoints, "checkpoints", "checkpoints_");
    }
    return all;
  }

  fs::path cache_dir() const { return folder.path() / ".publishing"; }

  MountedStore store;
  const int rank;
  const record::AttemptFolder folder;
  SegmentSender sender;

  std::mutex packing_files;  // for the rest
  PieceShelf checkpoint_shelf;
  PieceShelf artifact_shelf;
  std::string known = Scan().signature();  // of the checkpoint folder
  std::string known_with_logs = known;
  std::set<std::string> latest;  // the pieces of the last publication
  std::set<std::string> kept;    // and of all that a reader may still ask for
  bool has_looked_at_shelf = false;
  bool was_spoilt = false;  // by a save, so the checkpoints are copied aside from then on
  int overtaken = 0;        // copies in a row during which the job saved again
};

Publisher::Publisher(const fs::path& store, const AttemptKeys& keys, int rank,
                     record::AttemptFolder folder, const fs::path& view)
    : state_(std::make_unique<State>(store, view.empty() ? store : view, keys, rank,
                                     std::move(folder))) {
  state_->sender.send(SegmentName::Kind::start, {});
}

Publisher::~Publisher() = default;

int Publisher::start() const {
  return start_number(state_->sender.start_id());
}

bool Publisher::publish_streams() {
  return state_->sender.send_streams();
}

bool Publisher::publish_checkpoints() {
  const std::scoped_lock lock(state_->packing_files);
  const auto scan = scan_job_folder(state_->folder.checkpoints());
  const std::string signature = scan ? scan->signature(Scan::Logs::ignored) : "";
  // A job that clears the folder before it saves again must not cost the run its checkpoints.
  return scan && signature != state_->known && signature != Scan().signature() &&
         state_->publish_checkpoints(*scan);
}

void Publisher::note_checkpoints() {
  const std::scoped_lock lock(state_->packing_files);
  const Scan scan = scan_job_folder(state_->folder.checkpoints()).value_or(Scan());
  scan.wait_until_settled();
  state_->known = scan.signature(Scan::Logs::ignored);
  state_->known_with_logs = scan.signature();
}

void Publisher::publish_end(const record::Ended& result, bool is_final) {
  constexpr size_t longest_reason = 64 * 1024;
  Segment segment{.end = NodeEnd{.result = result, .time = now(), .is_final = is_final}};
  NodeEnd& end = *segment.end;
  end.result.reason.resize(std::min(result.reason.size(), longest_reason));
  publish_streams();
  const std::scoped_lock lock(state_->packing_files);
  const record::AttemptFolder& folder = state_->folder;
  if (state_->rank > 0) {
    end.output = state_->put_artifacts(state_->all_own_files(), "output", segment);
  } else {
    // What the logs among the checkpoints have gained since the last of those.
    if (const auto scan = scan_job_folder(folder.checkpoints());
        is_final && scan && scan->signature(Scan::Logs::ignored) == state_->known &&
        scan->signature() != state_->known_with_logs) {
      state_->publish_checkpoints(*scan);
    }
    end.output = state_->put_artifacts(scan_job_folder(folder.output()), "output", segment);
    end.work = state_->put_artifacts(scan_job_folder(folder.work()), "work", segment);
  }
  state_->sender.send(SegmentName::Kind::end, segment);
}

}  // namespace jobctl::mirror
