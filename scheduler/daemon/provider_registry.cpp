#include "scheduler/daemon/provider_registry.hpp"

#include <unistd.h>

#include <array>

#include "common/base/process.hpp"
#include "common/base/sha256.hpp"
#include "providers/local/local_provider.hpp"
#include "scheduler/daemon/descriptors.hpp"
#include "scheduler/daemon/log.hpp"

namespace jobctl::daemon {
namespace {

// Jobs carry it as a label, so it tells nothing of the user.
std::string queue_label(const Home& home) {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  return Sha256().add_field(host.data()).add_field(home.root.native()).hex().substr(0, 12);
}

}  // namespace

core::Capacity capacity_of(const providers::Description& description) {
  core::Capacity capacity{.elastic = description.elastic,
                          .slots = description.slots,
                          .memory = description.memory,
                          .cards_unknown = description.cards_unknown,
                          .unavailable = description.unavailable};
  for (const providers::CardOffer& card : description.cards) {
    capacity.cards.push_back({card.uuid, card.model, card.busy});
  }
  return capacity;
}

ProviderRegistry::ProviderRegistry(Home home, Workers& workers, fs::path settings_file,
                                   Listener listener)
    : home_(std::move(home)),
      workers_(&workers),
      settings_file_(std::move(settings_file)),
      listener_(std::move(listener)),
      connections_({.programs = own_program_folder(),
                    .cache = home_.cache(),
                    .queue = queue_label(home_),
                    .log = log_error}) {}

void ProviderRegistry::reload() {
  const std::lock_guard lock(mutex_);
  // By content: an edit within the granularity of file times must not be missed.
  auto text = try_read_file(settings_file_);
  if (settings_ && settings_error_.empty() && text == settings_text_) {
    return;
  }
  settings_text_ = std::move(text);
  try {
    config::Settings loaded = config::load_settings(settings_file_);
    try {
      make_folder(home_.runs_dir(loaded.runs_dir));
    } catch (const Error& error) {
      throw failure("{}; set another runs_dir in {}", error.what(), settings_file_.native());
    }
    settings_error_.clear();
    if (!std::exchange(has_good_settings_, true) || loaded != *settings_) {
      apply(std::move(loaded));
    }
  } catch (const Error& error) {
    if (std::exchange(settings_error_, error.what()) != error.what()) {
      log_error(settings_error_);
    }
    if (!settings_) {
      apply({});  // runs that are under way must still be followed
    }
  }
}

void ProviderRegistry::apply(config::Settings settings) {
  settings_ = std::make_shared<const config::Settings>(std::move(settings));
  ++revision_;
  // They live until the new ones are made, which then take over their running plugins.
  const auto old_entries = std::exchange(entries_, {});
  for (const auto& [name, provider] : settings_->providers) {
    entries_[name] = {.provider = make_provider(name)};
  }
  const auto announce = [&](const std::string& name) {
    listener_(name, core::Capacity{.pending = true,
                                   .unavailable = fmt::format("waiting for '{}' to answer", name)});
  };
  std::ranges::for_each(std::views::keys(entries_), announce);
  for (const std::string& name : std::views::keys(old_entries)) {
    if (!entries_.contains(name)) {
      listener_(name, std::nullopt);
    }
  }
  for (const std::string& name : std::views::keys(entries_)) {
    ask_in_background(name);
  }
}

std::shared_ptr<providers::Provider> ProviderRegistry::make_provider(const std::string& name) {
  const config::ProviderSettings& chosen = settings_->providers.at(name);
  const providers::RunsDisk disk{home_.runs_dir(settings_->runs_dir), settings_->min_free};
  if (chosen.type != config::local_provider) {
    return std::make_shared<remote::RemoteProvider>(connections_, name, chosen,
                                                    settings_file_.parent_path(), disk);
  }
  return std::make_shared<local::LocalProvider>(
      local::Options{.queue = home_.root,
                     .runner = own_program_folder() / "jobctl-runner",
                     .disk = disk,
                     .slots = chosen.local.slots,
                     .memory = chosen.local.memory,
                     .cards = {chosen.local.gpus, chosen.local.share_busy_gpus},
                     .price_per_hour = chosen.price_per_hour},
      ports_);
}

std::shared_ptr<const config::Settings> ProviderRegistry::settings() {
  reload();
  const std::lock_guard lock(mutex_);
  if (!settings_error_.empty()) {
    throw bad_input("{}", settings_error_);
  }
  return settings_;
}

ProviderRegistry::Entry& ProviderRegistry::entry(const std::string& name) {
  const auto found = entries_.find(name);
  if (found == entries_.end()) {
    Strings names;
    for (const auto& [known, unused] : entries_) {
      names.push_back(known);
    }
    throw not_found("there is no provider '{}'; the settings in {} have: {}", name,
                    settings_file_.native(), join(names, ", "));
  }
  return found->second;
}

std::shared_ptr<providers::Provider> ProviderRegistry::provider(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return entry(name).provider;
}

std::shared_ptr<providers::Provider> ProviderRegistry::provider_of(
    const std::string& name, const record::AttemptFolder& folder) {
  if (name != config::local_provider) {
    if (auto launcher = remote::RemoteProvider::that_launched(connections_, folder)) {
      return launcher;
    }
  }
  const std::lock_guard lock(mutex_);
  return entries_.contains(name) ? entries_.at(name).provider : nullptr;
}

providers::Description ProviderRegistry::description(const std::string& name,
                                                     const Environment& shell) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto& known = entry(name).description; known && known->unavailable.empty()) {
      return *known;
    }
  }
  return describe_again(name, shell);
}

providers::Description ProviderRegistry::describe_again(const std::string& name,
                                                        const Environment& shell) {
  const auto asked = provider(name);
  providers::Description description = asked->describe(shell);
  // New settings may have replaced the provider meanwhile.
  if (const std::lock_guard lock(mutex_); entry(name).provider == asked) {
    publish_locked(name, description);
  }
  return description;
}

void ProviderRegistry::publish(const std::string& name, const providers::Description& description) {
  const std::lock_guard lock(mutex_);
  publish_locked(name, description);
}

void ProviderRegistry::publish_locked(const std::string& name,
                                      const providers::Description& description) {
  if (Json(entry(name).description) != Json(description)) {
    ++revision_;
  }
  entry(name).description = description;
  entry(name).described_at = SteadyClock::now();
  core::Capacity capacity = capacity_of(description);
  const int most = name == config::local_provider ? most_attempts() : most_remote_attempts();
  capacity.max_running = std::min(most, settings_->providers.at(name).max_running.value_or(most));
  if (!has_good_settings_) {
    capacity.unavailable = "the settings must be fixed: " + settings_error_;
  }
  listener_(name, std::move(capacity));
}

void ProviderRegistry::describe_soon(const std::set<std::string>& names) {
  reload();
  const std::lock_guard lock(mutex_);
  for (const std::string& name : names) {
    if (entries_.contains(name)) {
      ask_in_background(name);
    }
  }
}

std::optional<providers::Description> ProviderRegistry::last_description(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return entry(name).description;
}

void ProviderRegistry::refresh_cards() {
  const std::lock_guard lock(mutex_);
  for (const auto& [name, known] : entries_) {
    const Seconds fresh_for(name == config::local_provider ? 2 : 30);
    if (known.description && !known.description->cards.empty() &&
        SteadyClock::now() - known.described_at > fresh_for) {
      ask_in_background(name);
    }
  }
}

uint64_t ProviderRegistry::revision() {
  const std::lock_guard lock(mutex_);
  return revision_;
}

void ProviderRegistry::ask_in_background(const std::string& name) {
  if (std::exchange(entry(name).is_being_asked, true)) {
    return;
  }
  workers_->run([this, name, asked = entry(name).provider] {
    providers::Description description;
    try {
      description = asked->describe({});
    } catch (const std::exception& error) {
      description.unavailable = error.what();
    }
    const std::lock_guard lock(mutex_);
    if (entries_.contains(name) && entry(name).provider == asked) {
      entry(name).is_being_asked = false;
      publish_locked(name, description);
    }
  });
}

}  // namespace jobctl::daemon
