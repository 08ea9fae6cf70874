#include "scheduler/imports/drafts.hpp"

#include "common/base/ids.hpp"

namespace jobctl::imports {

Drafts::Drafts(daemon::Daemon& served)
    : daemon_(&served),
      runs_dir_(served.registry.settings()->runs_dir),
      parent_(served.home.runs_dir(runs_dir_)),
      scratch_(parent_ / (".import-" + random_id(16))),
      note_(served.home.cache() / "importing.json") {
  remove_leftovers();
  note_folders();
  make_folder(scratch_, 0700);
}

std::string Drafts::free_id(const std::string& wanted) const {
  return fs::exists(parent_ / wanted) || has_run(wanted) ? random_id(wanted.size()) : wanted;
}

void Drafts::add(const fs::path& folder, const std::string& id, std::string_view provider,
                 store::RunSpec spec, const std::string& token) {
  folders_.push_back(folder);
  runs_.push_back({.run = {.id = id,
                           .demand = {.providers = {std::string(provider)}},
                           .state = core::State::starting,
                           .attempt = 1,
                           .placement = {std::string(provider)}},
                   .spec = std::move(spec),
                   .submission = token,
                   .runs_dir = runs_dir_});
}

void Drafts::commit() {
  if (!runs_.empty()) {
    note_folders();
    for (size_t i = 0; i < runs_.size(); ++i) {
      fs::rename(folders_[i], parent_ / runs_[i].run.id);
    }
    sync_to_disk(parent_);
    daemon_->queue.submit(std::move(runs_));
    daemon_->store.flush();
  }
  remove_tree(scratch_);
  remove_tree(note_);
}

bool Drafts::has_run(const std::string& id) const {
  return daemon_->store.read(
      [&](store::Database& database) { return store::run_with_id(database, id).has_value(); });
}

void Drafts::remove_leftovers() const {
  if (const auto earlier = try_parse_json(try_read_file(note_).value_or(""))) {
    daemon_->store.flush();  // its commit may only be late
    for (const fs::path folder : earlier->get<Strings>()) {
      if (!has_run(folder.filename())) {
        remove_tree(folder);
      }
    }
  }
}

void Drafts::note_folders() const {
  Strings folders{scratch_};
  for (const store::NewRun& entry : runs_) {
    folders.push_back(parent_ / entry.run.id);
  }
  make_folder(note_.parent_path());
  replace_file(note_, dump_json(folders), Durability::power_loss);
}

}  // namespace jobctl::imports
