#include "scheduler/handover/import.hpp"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "common/base/json_values.hpp"
#include "common/mirror/collector.hpp"
#include "common/mirror/parcel.hpp"
#include "common/snapshot/names.hpp"
#include "scheduler/handover/bundle.hpp"
#include "scheduler/handover/record.hpp"
#include "scheduler/imports/drafts.hpp"

namespace jobctl::handover {
namespace {

// A shorter one could be "last", or stand in the way of a run's name.
constexpr size_t shortest_id = 8;

// A folder that `unpack_bundle` has filled, so it has no links.
class UnpackedStore : public mirror::Store {
 public:
  explicit UnpackedStore(fs::path folder) : folder_(std::move(folder)) {}

  std::vector<Object> list(const std::string& prefix) override {
    std::vector<Object> objects;
    for (const auto& entry : fs::recursive_directory_iterator(folder_)) {
      std::string key = entry.path().lexically_relative(folder_);
      if (entry.is_regular_file() && key.starts_with(prefix)) {
        objects.push_back({std::move(key), entry.file_size()});
      }
    }
    return objects;
  }

  bool read(const std::string& key, const fs::path& file) override {
    return fs::is_regular_file(folder_ / key) &&
           fs::copy_file(folder_ / key, file, fs::copy_options::overwrite_existing);
  }

  void remove(const Strings& /*keys*/) override {}  // the whole folder goes afterwards

 private:
  fs::path folder_;
};

bool is_sound(const ExportedRun& run) {
  const auto is_word = [](std::string_view text) {
    return !text.empty() && text.size() <= 64 &&
           text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") == std::string_view::npos;
  };
  const config::Job& job = run.spec.prepared.job;
  return is_word(run.id) && run.id.size() >= shortest_id && is_word(run.spec.snapshot) &&
         is_word(run.snapshot_parcel) && !job.in_place && job.nodes == 1 &&
         is_within(absolute_from("/workdir", job.checkpoints), "/workdir");
}

Record read_record(const std::string& text, const fs::path& file) {
  const Json json = try_parse_json(text).value_or(Json());
  if (const Json& format = member(json, "format"); format.is_number() && format > record_format) {
    throw bad_input("{} is from a newer jobctl; upgrade this one", file.native());
  }
  try {
    auto record = json.get<Record>();
    std::set<std::string> ids;
    if (!record.runs.empty() && std::ranges::all_of(record.runs, [&](const ExportedRun& run) {
          return is_sound(run) && ids.insert(run.id).second;
        })) {
      return record;
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the same fault as below
  }
  throw bad_input("{} is incomplete, or not the result file of an exported notebook",
                  file.native());
}

// Whether the path is normal, relative, and goes up by at most so many folders.
bool stays_within(std::string_view path, size_t levels_up = 0) {
  for (; levels_up > 0 && path.starts_with("../"); --levels_up) {
    path.remove_prefix(3);
  }
  return std::ranges::none_of(split(path, '/'), [](std::string_view name) {
    return name.empty() || name == "." || name == ".." || name.find('\0') != std::string_view::npos;
  });
}

// A rerun makes a working copy by these paths, and `fetch` reads by them.
bool is_sound(const snapshot::Manifest& manifest) {
  const std::string& root = manifest.root.native();
  if (!root.starts_with('/') || (root != "/" && !stays_within(root.substr(1)))) {
    return false;
  }
  const size_t depth = root == "/" ? 0 : std::ranges::count(root, '/');
  const auto is_inside = [](const std::string& path) { return stays_within(path); };
  const auto is_near = [&](const std::string& path) { return stays_within(path, depth); };
  return (manifest.workdir.empty() || is_inside(manifest.workdir)) &&
         std::ranges::all_of(manifest.files, is_inside, &snapshot::FileEntry::path) &&
         std::ranges::all_of(manifest.symlinks, is_inside, &snapshot::SymlinkEntry::path) &&
         std::ranges::all_of(manifest.folders, is_inside) &&
         std::ranges::all_of(manifest.links, is_near, &snapshot::LinkedEntry::path) &&
         std::ranges::all_of(manifest.outputs, is_near);
}

class Import {
 public:
  Import(daemon::Daemon& served, const ImportRequest& request)
      : daemon_(&served), request_(&request), drafts_(served), store_(drafts_.scratch() / "store") {
    make_folder(store_, 0700);
  }

  daemon::Submitted run() {
    unpack_bundle(request_->file, store_);
    const std::string text = try_read_file(store_ / record_key).value_or("");
    const Record record = read_record(text, request_->file);
    if (!daemon_->store.read([&](store::Database& database) {
          return store::has_flag(database, flag_of_record(text));
        })) {
      result_.warnings.emplace_back(
          "its job was exported elsewhere, or has been changed since; read its command and code "
          "before you rerun it");
    }
    for (const ExportedRun& exported : record.runs) {
      const std::string token = token_of(exported, text);
      const Strings earlier = daemon_->store.read(
          [&](store::Database& database) { return store::runs_of_submission(database, token); });
      if (!earlier.empty()) {
        result_.ids.push_back(earlier.front());
        result_.warnings.push_back(fmt::format("run {} has been imported before", earlier.front()));
      } else if (collect(exported)) {
        restore_snapshot(exported);
        // One notebook can be run many times, and each time is a run of its own.
        result_.ids.push_back(drafts_.free_id(exported.id));
        drafts_.add(draft_of(exported.id), result_.ids.back(), notebook_provider, spec_of(exported),
                    token);
      } else {
        result_.warnings.push_back(fmt::format("the notebook never started run {}", exported.id));
      }
    }
    if (result_.ids.empty()) {
      throw bad_input("{} holds no run that has started", request_->file.native());
    }
    drafts_.commit();
    return result_;
  }

 private:
  fs::path draft_of(const std::string& id) const { return drafts_.scratch() / "runs" / id; }

  // Names one execution of the run, which later result files of its notebook hold again. The name
  // of a segment has a random part for each start.
  std::string token_of(const ExportedRun& exported, const std::string& record_text) const {
    Strings segments;
    std::error_code error;
    for (const auto& segment : fs::directory_iterator(
             store_ / mirror::AttemptKeys(exported.marker()).node_prefix(0), error)) {
      segments.push_back(segment.path().filename());
    }
    std::ranges::sort(segments);
    return Sha256().add_field(record_text).add_field(exported.id).update(join(segments, "/")).hex();
  }

  // False if it never started.
  bool collect(const ExportedRun& exported) const {
    const record::AttemptFolder folder(draft_of(exported.id), 1);
    make_folder(draft_of(exported.id), 0700);
    make_folder(folder.path());
    UnpackedStore store(store_);
    mirror::Collector collector(store, mirror::AttemptKeys(exported.marker()), folder, 1);
    collector.collect_streams(true);
    collector.collect_files({});
    collector.finish();
    const mirror::NodeNews& node = collector.news().nodes.front();
    Json event = node.result.value_or(record::Ended{.reason = "its runner left no result"});
    event.update({{"type", record::Ended::type}, {"time", node.result ? node.ended_at : now()}});
    write_all(open_file(folder.events(), O_WRONLY | O_CREAT | O_APPEND).get(),
              dump_json(event) + "\n");
    sync_to_disk(folder.events());
    return node.starts > 0;
  }

  void restore_snapshot(const ExportedRun& exported) const {
    const fs::path unpacked = drafts_.scratch() / ("snapshot-" + exported.snapshot_parcel);
    if (!fs::exists(unpacked)) {
      mirror::unpack(store_ / mirror::content_prefix, exported.snapshot_parcel, unpacked);
      snapshot::ObjectBatch batch(daemon_->home.objects());
      for (const auto& object : fs::directory_iterator(unpacked)) {
        if (fs::is_regular_file(object.symlink_status())) {
          batch.add(read_file(object.path()));
        }
      }
      batch.commit();
    }
    if (!is_sound(snapshot::load_manifest(daemon_->home.objects(), exported.spec.snapshot))) {
      throw bad_input("{} has code with a path that leaves its folder, which no result file does",
                      request_->file.native());
    }
  }

  store::RunSpec spec_of(const ExportedRun& exported) const {
    store::RunSpec spec = exported.spec;
    config::PreparedRun& prepared = spec.prepared;
    prepared.name = request_->name.value_or(prepared.name);
    prepared.job.name = request_->name.value_or(prepared.job.name);
    prepared.job.group = request_->group.value_or(prepared.job.group);
    spec.checkpoints_from.clear();
    return spec;
  }

  daemon::Daemon* daemon_;
  const ImportRequest* request_;
  imports::Drafts drafts_;
  fs::path store_;
  daemon::Submitted result_;
};

}  // namespace

bool is_result_file(const fs::path& file) {
  constexpr size_t tar_magic_offset = 257;
  std::error_code error;
  const Fd opened = fs::is_regular_file(file, error) ? try_open(file, O_RDONLY) : Fd();
  return file.native().ends_with(snapshot::result_file_ending) ||
         (opened && read_at(opened, tar_magic_offset, 5) == "ustar" &&
          contains(read_at(opened, 0, tar_magic_offset), {"\0", 1}));
}

daemon::Submitted import_result(daemon::Daemon& served, const ImportRequest& request) {
  if (std::error_code error; !fs::is_regular_file(request.file, error)) {
    throw bad_input("there is no file {}", request.file.native());
  }
  const auto one_at_a_time = served.submitting.claim(imports::Drafts::one_at_a_time);
  const std::shared_lock nothing_removed(served.retention);
  return Import(served, request).run();
}

}  // namespace jobctl::handover
