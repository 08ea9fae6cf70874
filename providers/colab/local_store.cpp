#include "providers/colab/local_store.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "common/base/ids.hpp"
#include "common/base/on_exit.hpp"
#include "common/base/sha256.hpp"
#include "common/mirror/keys.hpp"
#include "common/mirror/order.hpp"
#include "common/mirror/parcel_list.hpp"
#include "providers/notebook/names.hpp"
#include "providers/plugin/plugin.hpp"

namespace jobctl::colab {

void LocalStore::put(const std::string& key, const std::function<void(const Fd&)>& fill) const {
  const fs::path place = path_of(notebook::checked_key(key));
  const fs::path draft = drafts_ / random_id(16);
  const OnExit tidy([&] { ::unlink(draft.c_str()); });
  fill(open_file(draft, O_WRONLY | O_CREAT | O_EXCL, 0600));
  sync_to_disk(draft);  // the machine's copy is about to go
  // A removal may take the folder away in between.
  for (int tries = 1; make_folder(place.parent_path()), ::rename(draft.c_str(), place.c_str()) != 0;
       ++tries) {
    if (errno != ENOENT || tries == 3) {
      throw os_error("write", place.native());
    }
  }
}

void LocalStore::stage(const protocol::Upload& upload) const {
  make_folder(drafts_, 0700);  // only here: a keeper must not bring back a deleted home folder
  put(upload.key, [&](const Fd& copy) {
    Sha256 hash;
    uint64_t done = 0;
    read_in_blocks(open_file(upload.file, O_RDONLY), [&](std::string_view block) {
      write_all(copy.get(), block);
      hash.update(block);
      plugin::report_progress(done += block.size());
    });
    if (hash.hex() != upload.sha256) {
      throw failure("{} changed while it was copied", upload.file.native());
    }
  });
}

void LocalStore::remove(const Strings& keys) {
  for (const std::string& key : keys) {
    if (::unlink(path_of(notebook::checked_key(key)).c_str()) != 0 && errno != ENOENT) {
      throw os_error("remove", path_of(key).native());
    }
    fs::path folder = fs::path(key).parent_path();
    while (folder.has_parent_path() && ::rmdir(path_of(folder).c_str()) == 0) {
      folder = folder.parent_path();
    }
  }
}

Strings LocalStore::keys_of(const protocol::Job& job) {
  const mirror::AttemptKeys own(job.id);
  const auto order = parse_json(read_file(path_of(job.order)), job.order).get<mirror::Order>();
  std::set<std::string> keys{job.runner, job.order};
  const auto add_parcel = [&](const std::string& prefix, const std::string& id) {
    keys.insert(prefix + id);
    for (const mirror::Bundle& bundle :
         mirror::parse_list(read_file(path_of(prefix + id)), id).bundles) {
      keys.insert(prefix + bundle.piece.hash);
    }
  };
  add_parcel(std::string(mirror::content_prefix), order.snapshot);
  for (const auto& [name, id] : order.data) {
    add_parcel(std::string(mirror::content_prefix), id);
  }
  if (!order.checkpoints.empty()) {
    add_parcel(own.start_prefix(), order.checkpoints);
  }
  if (order.has_secrets) {
    keys.insert(own.secrets());
  }
  for (const std::string& key : keys) {
    if (!fs::exists(path_of(key))) {
      throw failure("{} is missing; submit the job again", path_of(key).native());
    }
    note_use(key);
  }
  return {keys.begin(), keys.end()};
}

void LocalStore::note_use(const std::string& key) const {
  std::error_code gone;
  fs::last_write_time(path_of(key), fs::file_time_type::clock::now(), gone);
}

void LocalStore::drop_unused() {
  const auto limit = fs::file_time_type::clock::now() - std::chrono::days(7);
  for (const fs::path& folder : {drafts_, path_of(std::string(mirror::content_prefix))}) {
    std::error_code error;
    for (const auto& entry : fs::directory_iterator(folder, error)) {
      if (entry.last_write_time(error) < limit && !error) {
        ::unlink(entry.path().c_str());
      }
    }
  }
}

}  // namespace jobctl::colab
