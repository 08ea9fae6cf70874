#include "scheduler/handover/export.hpp"

#include <algorithm>
#include <ranges>

#include <openssl/evp.h>

#include "common/base/on_exit.hpp"
#include "common/base/process.hpp"
#include "common/base/units.hpp"
#include "common/mirror/keys.hpp"
#include "common/snapshot/exports.hpp"
#include "common/snapshot/names.hpp"
#include "config/destinations.hpp"
#include "providers/remote/cargo.hpp"
#include "providers/remote/stager.hpp"
#include "scheduler/daemon/launch_plan.hpp"
#include "scheduler/handover/bundle.hpp"
#include "scheduler/handover/record.hpp"

namespace jobctl::handover {
namespace {

constexpr std::string_view driver_source =
#include "notebook_driver.inc"
    ;

constexpr uint64_t most_bundled_bytes = 100U << 20U;
constexpr uint64_t unwieldy_notebook_bytes = 15U << 20U;
constexpr std::string_view remedy_for_size =
    "put the data on that machine, and name it there with `data: {NAME: {local: PATH, notebook: "
    "PATH}}`";

std::string base64_of(std::string_view bytes) {
  std::vector<unsigned char> text(bytes.size() / 3 * 4 + 8);
  const int size =
      EVP_EncodeBlock(text.data(), reinterpret_cast<const unsigned char*>(bytes.data()),
                      static_cast<int>(bytes.size()));
  return {text.begin(), text.begin() + size};
}

void expect_exportable(const store::NewRun& entry) {
  const config::Job& job = entry.spec.prepared.job;
  if (const auto obstacle = config::obstacle_at(job, notebook_provider)) {
    throw job.error(obstacle->key, obstacle->why);
  }
  if (job.nodes > 1) {
    throw job.error("nodes", "a notebook has one machine");
  }
  if (!entry.run.after.empty()) {
    throw job.error("after",
                    "a notebook cannot wait for a run here; export it when that has ended");
  }
  for (const auto& [name, source] : job.data) {
    if (contains(config::remote_location(source, notebook_provider), "://")) {
      throw job.error("data", fmt::format("'{}' is a URL, which a notebook cannot mount; {}", name,
                                          remedy_for_size));
    }
  }
}

class Packer {
 public:
  explicit Packer(daemon::Daemon& served)
      : daemon_(&served),
        host_{.programs = own_program_folder(), .cache = served.home.cache()},
        stager_(host_, {}) {}

  void add(const daemon::ReadyRun& ready) {
    const store::NewRun& entry = *ready.entry;
    expect_exportable(entry);
    providers::Attempt attempt =
        daemon::foresee_attempt(daemon_->home, entry, std::string(notebook_provider));
    attempt.needs.spot = false;  // a cell that is run again resumes
    attempt.launch.initial_checkpoints = checkpoints_of(entry.spec.checkpoints_from);
    expect_room_for(stager_.estimate(attempt));
    const remote::Shipment shipment = stager_.pack_for_launch(attempt);
    ExportedRun run{.id = entry.run.id,
                    .spec = entry.spec,
                    .snapshot_parcel = shipment.snapshot,
                    .data = attempt.needs.data};
    for (const remote::Shipment::Item& item : shipment.items) {
      add_item(item);
      if (item.parcel && item.parcel->id() == shipment.snapshot) {
        run.snapshot_keys.push_back(item.key);
      }
    }
    const record::PrivateValues secrets = remote::secrets_to_send(*ready.private_values);
    std::ranges::copy(std::views::keys(secrets.secrets), std::back_inserter(run.secrets));
    std::ranges::copy(std::views::keys(secrets.environment),
                      std::back_inserter(run.secret_variables));
    mirror::Order order = stager_.order_for(
        attempt, shipment, {.has_own_machine = true, .timeout = attempt.launch.timeout});
    order.has_secrets = !run.secrets.empty();
    order.interval = Seconds(2);
    bundle_.add(mirror::AttemptKeys(run.marker()).order(), dump_json(order));
    record_.runner = shipment.runner;
    record_.runs.push_back(std::move(run));
  }

  const Record& record() const { return record_; }

  std::string finish() {
    record_.result_file = record_.runs.front().id + std::string(snapshot::result_file_ending);
    const std::string text = dump_json(record_);
    bundle_.add(std::string(record_key), text);
    daemon_->store.write([flag = flag_of_record(text)](store::Database& database) {
      store::set_flag(database, flag, true);
    });
    daemon_->store.flush();
    return bundle_.finish();
  }

 private:
  fs::path checkpoints_of(const std::string& id) const {
    return id.empty() ? fs::path() : daemon_->store.read([&](store::Database& database) {
      return record::checkpoint_folder(daemon_->home.run_folder(store::find_run(database, id)));
    });
  }

  static void expect_room_for(uint64_t bytes) {
    if (bytes > most_bundled_bytes) {
      throw bad_input(
          "the job's code, data and checkpoints have over {}, too much for a notebook; {}",
          format_size(most_bundled_bytes), remedy_for_size);
    }
  }

  void add_item(const remote::Shipment::Item& item) {
    if (!keys_.insert(item.key).second) {
      return;
    }
    expect_room_for(bytes_ += item.piece.size);
    make_folder(host_.cache);
    const fs::path draft = host_.cache / ("export-" + item.piece.hash);
    const auto drafting = daemon_->submitting.claim(draft);
    const OnExit tidy([&] { remove_tree(draft); });
    bundle_.add(item.key,
                read_file(item.parcel ? item.parcel->file_of(item.piece, draft) : host_.runner()));
  }

  daemon::Daemon* daemon_;
  remote::Host host_;
  remote::Stager stager_;
  BundleWriter bundle_;
  std::set<std::string> keys_;
  uint64_t bytes_ = 0;
  Record record_;
};

Json code_cell(std::string_view source, bool is_folded) {
  return {
      {"cell_type", "code"},
      {"execution_count", nullptr},
      {"metadata", is_folded ? Json{{"cellView", "form"}, {"jupyter", {{"source_hidden", true}}}}
                             : Json::object()},
      {"outputs", Json::array()},
      {"source", source}};
}

std::string introduction(const Record& record) {
  const config::PreparedRun& first = record.runs.front().spec.prepared;
  std::string text = fmt::format(
      "{}. It holds {}, with the code and data:\n\n    {}\n\nRun all cells, download `{}`, and "
      "give "
      "it to `jobctl import`. Interrupting the last cell cancels the job, and still makes that "
      "file.",
      snapshot::export_mark, count_of(record.runs.size(), "run"),
      replace_all(shell_join(first.command), "\n", "\n    "), record.result_file);
  if (first.job.gpus.count > 0) {
    text += "\n\nThe job asks for a GPU, so choose a runtime that has one.";
  }
  return text;
}

}  // namespace

std::string export_notebook(daemon::Daemon& served, const std::vector<daemon::ReadyRun>& runs,
                            Strings& warnings) {
  Packer packer(served);
  for (const daemon::ReadyRun& run : runs) {
    packer.add(run);
  }
  const std::string bundle = base64_of(packer.finish());
  const Record& record = packer.record();
  if (bundle.size() > unwieldy_notebook_bytes) {
    warnings.push_back(fmt::format("the notebook has {}, which an editor may not open; {}",
                                   format_size(bundle.size()), remedy_for_size));
  }
  const Json cells = {
      {{"cell_type", "markdown"}, {"metadata", Json::object()}, {"source", introduction(record)}},
      code_cell(fmt::format("# @title The job\nBUNDLE = \"{}\"", bundle), true),
      code_cell(fmt::format("# @title How it is run\n{}", driver_source), true),
      code_cell(fmt::format("# In a folder that outlives this machine, such as one on a mounted "
                            "drive,\n# the job resumes from its last checkpoint when this cell is "
                            "run again.\nrun_bundle(BUNDLE, folder=\"~/.cache/jobctl-{}\")",
                            record.runs.front().id),
                false)};
  Json metadata = {
      {"kernelspec", {{"name", "python3"}, {"display_name", "Python 3"}, {"language", "python"}}}};
  if (record.runs.front().spec.prepared.job.gpus.count > 0) {
    metadata["accelerator"] = "GPU";
  }
  return dump_json(
      {{"cells", cells}, {"metadata", metadata}, {"nbformat", 4}, {"nbformat_minor", 4}}, 1);
}

}  // namespace jobctl::handover
