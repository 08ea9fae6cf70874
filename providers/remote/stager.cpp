#include "providers/remote/stager.hpp"

#include "common/base/on_exit.hpp"
#include "common/base/sha256.hpp"
#include "common/mirror/keys.hpp"
#include "providers/remote/cargo.hpp"

namespace jobctl::remote {
namespace {

using mirror::Parcel;

// Short, since a lifecycle rule or the user may empty the store.
constexpr Seconds presence_memory{60};
// With more, one listing of their folder is cheaper than one for each.
constexpr size_t most_single_questions = 16;

std::string add_parcel(Shipment& shipment, std::string_view prefix, const Parcel& parcel) {
  for (const mirror::Piece& piece : parcel.pieces()) {
    shipment.items.push_back({std::string(prefix) + piece.hash, piece, parcel});
  }
  return parcel.id();
}

uint64_t bytes_in(const std::vector<const Shipment::Item*>& items) {
  uint64_t bytes = 0;
  for (const Shipment::Item* item : items) {
    bytes += item->piece.size;
  }
  return bytes;
}

}  // namespace

Stager::Stager(Host host, const Site& site)
    : host_(std::move(host)), drafts_(host_.state_folder(site).concat("-drafts")) {}

mirror::Piece Stager::runner_piece() {
  const std::lock_guard lock(mutex_);
  std::error_code error;
  const auto time = fs::last_write_time(host_.runner(), error);
  if (error) {
    throw failure("{} is missing; install jobctl again", host_.runner().native());
  }
  if (runner_.hash.empty() || time != runner_time_) {
    runner_ = {sha256_of_file(host_.runner()), fs::file_size(host_.runner())};
    runner_time_ = time;
  }
  return runner_;
}

std::string Stager::runner_key() {
  return std::string(mirror::content_prefix) + runner_piece().hash;
}

Shipment Stager::pack(const providers::Attempt& attempt) {
  const mirror::Piece runner = runner_piece();
  Shipment shipment{.runner = std::string(mirror::content_prefix) + runner.hash};
  shipment.items.push_back({shipment.runner, runner});
  {
    const auto hashing = busy_.claim(attempt.launch.snapshot);
    shipment.snapshot = add_parcel(shipment, mirror::content_prefix,
                                   Parcel::of_files(snapshot_files(attempt.launch), host_.cache));
  }
  for (const auto& [name, path] : data_to_send(attempt)) {
    if (std::error_code error; fs::exists(path, error)) {
      const auto hashing = busy_.claim(path);
      shipment.data[name] = add_parcel(shipment, mirror::content_prefix,
                                       Parcel::of(path, Parcel::Kind::input, host_.cache));
    }
  }
  return shipment;
}

Shipment Stager::pack_for_launch(const providers::Attempt& attempt) {
  Shipment shipment = pack(attempt);
  for (const auto& [name, path] : data_to_send(attempt)) {
    if (!shipment.data.contains(name)) {
      throw not_found("not started: the data '{}' is missing at {}", name, path.native());
    }
  }
  if (const fs::path folder = checkpoints_to_send(attempt); !folder.empty()) {
    shipment.checkpoints =
        add_parcel(shipment, mirror::AttemptKeys(attempt.launch.marker).start_prefix(),
                   Parcel::of(folder, Parcel::Kind::output, {}));
  }
  return shipment;
}

mirror::Order Stager::order_for(const providers::Attempt& attempt, const Shipment& shipment,
                                const providers::Plan& plan) const {
  mirror::Order order{.launch = attempt.launch,
                      .snapshot = shipment.snapshot,
                      .data = shipment.data,
                      .checkpoints = shipment.checkpoints,
                      .gpus = attempt.needs.gpus,
                      .spot = attempt.needs.spot};
  order.launch.timeout = plan.timeout;
  order.launch.all_gpus = plan.has_own_machine;
  add_local_fingerprints(order.launch.data, data_to_send(attempt), host_.cache);
  return order;
}

uint64_t Stager::estimate(const providers::Attempt& attempt) const {
  uint64_t bytes = fs::file_size(host_.runner());
  for (const auto& [id, file] : snapshot_files(attempt.launch)) {
    bytes += fs::file_size(file);
  }
  for (const auto& [name, path] : data_to_send(attempt)) {
    if (std::error_code error; fs::exists(path, error)) {
      bytes += mirror::parcel_size(path, Parcel::Kind::input);
    }
  }
  return bytes;
}

bool Stager::is_known(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found = present_until_.find(key);
  return found != present_until_.end() && SteadyClock::now() < found->second;
}

void Stager::note_present(const std::string& key) {
  const std::lock_guard lock(mutex_);
  present_until_[key] = deadline_after(presence_memory);
}

std::vector<const Shipment::Item*> Stager::missing_items(PluginClient& plugin,
                                                         const Shipment& shipment) {
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(present_until_,
                  [time = SteadyClock::now()](const auto& entry) { return entry.second < time; });
  }
  std::vector<const Shipment::Item*> items;
  std::map<std::string, uint64_t> sizes;
  for (const Shipment::Item& item : shipment.items) {
    if (!is_known(item.key) && sizes.emplace(item.key, item.piece.size).second) {
      items.push_back(&item);
    }
  }
  std::set<std::string> prefixes;
  for (const auto& [key, size] : sizes) {
    prefixes.insert(sizes.size() > most_single_questions ? key.substr(0, key.rfind('/') + 1) : key);
  }
  for (const std::string& prefix : prefixes) {
    for (const protocol::Object& object : plugin.list(prefix)) {
      if (const auto wanted = sizes.find(object.key);
          wanted != sizes.end() && wanted->second == object.size) {
        note_present(object.key);
        sizes.erase(wanted);
      }
    }
  }
  std::erase_if(items, [&](const Shipment::Item* item) { return !sizes.contains(item->key); });
  return items;
}

uint64_t Stager::missing_bytes(PluginClient& plugin, const Shipment& shipment) {
  return bytes_in(missing_items(plugin, shipment));
}

void Stager::send(PluginClient& plugin, const Shipment& shipment,
                  const providers::Progress& progress) {
  const auto items = missing_items(plugin, shipment);
  const uint64_t total = bytes_in(items);
  uint64_t done = 0;
  for (const Shipment::Item* item : items) {
    progress(done, total);
    const auto sending = busy_.claim(item->key);
    if (!is_known(item->key)) {  // another run may have sent it meanwhile
      send_item(plugin, *item,
                [&](uint64_t part) { progress(done + std::min(part, item->piece.size), total); });
      note_present(item->key);
    }
    done += item->piece.size;
  }
  progress(total, total);
}

void Stager::send_item(PluginClient& plugin, const Shipment::Item& item,
                       const PluginProcess::OnProgress& on_progress) {
  make_folder(drafts_, 0700);
  // Named by the key, so that the next try replaces what a crash has left.
  const fs::path draft = drafts_ / sha256_hex(item.key);
  remove_tree(draft);
  const OnExit tidy([&] { remove_tree(draft); });
  const fs::path file = item.parcel ? item.parcel->file_of(item.piece, draft) : host_.runner();
  plugin.stage({item.key, file, item.piece.size, item.piece.hash}, on_progress);
  if (item.parcel && file != draft) {
    try {
      item.parcel->file_of(item.piece, draft);
    } catch (const Error&) {  // it changed on the way, and must not stay under the old name
      plugin.remove({item.key});
      throw;
    }
  }
}

}  // namespace jobctl::remote
