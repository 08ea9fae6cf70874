#include "providers/remote/plugin_client.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "common/base/json_values.hpp"
#include "common/base/sha256.hpp"

namespace jobctl::remote {
namespace {

// Many runs must not each start a plugin that cannot start.
constexpr Seconds pause_after_failed_start{0.5};

// Other languages write null for what has no value.
void drop_nulls(Json& json) {
  for (auto item = json.begin(); json.is_structured() && item != json.end();) {
    if (item->is_null()) {
      item = json.erase(item);
    } else {
      drop_nulls(*item++);
    }
  }
}

template <typename Result>
Result read_reply(Json reply, const Site& site, const std::string& verb) {
  try {
    drop_nulls(reply);
    return reply.get<Result>();
  } catch (const std::exception& error) {
    throw failure("jobctl-provider-{} gave a wrong reply to `{}`: {}", site.type, verb,
                  error.what());
  }
}

}  // namespace

PluginClient::PluginClient(Host host, Site site, Environment environment)
    : host_(std::move(host)), site_(std::move(site)), environment_(std::move(environment)) {}

void PluginClient::start() {
  const std::string name = "jobctl-provider-" + site_.type;
  const auto program = find_program(
      name, join({host_.programs, value_of(environment_, "PATH"), own_variable("PATH")}, ":"));
  if (!program) {
    throw bad_input(
        "the provider '{}' is of type '{}', but there is no program {} in {} or on the daemon's "
        "PATH. jobctl's own types are gcp (Vertex AI), azure, colab, jupyter, ssh and slurm; for "
        "another, install it there, or run `jobctl daemon stop` if your PATH has changed",
        site_.name, site_.type, name, host_.programs.native());
  }
  const protocol::Hello hello{.name = site_.name,
                              .settings = site_.options,
                              .settings_folder = site_.settings_folder,
                              .state_folder = host_.state_folder(site_),
                              .queue = host_.queue,
                              .poll_interval = site_.poll_interval};
  make_folder(hello.state_folder, 0700);
  auto started =
      std::make_shared<PluginProcess>(*program, environment_, site_.plugin_timeout, host_.log);
  greeting_ = read_reply<protocol::Greeting>(started->call("hello", hello), site_, "hello");
  if (greeting_.protocol != protocol::version) {
    throw bad_input("{} speaks protocol {}, and this jobctl speaks {}; install matching versions",
                    program->native(), greeting_.protocol, protocol::version);
  }
  process_ = std::move(started);
}

std::shared_ptr<PluginProcess> PluginClient::process() {
  const std::lock_guard lock(starting_);
  if (process_ && !process_->has_ended()) {
    return process_;
  }
  if (SteadyClock::now() < next_start_) {
    std::rethrow_exception(start_failure_);
  }
  try {
    process_.reset();
    start();
    return process_;
  } catch (const std::exception&) {
    start_failure_ = std::current_exception();
    next_start_ = deadline_after(pause_after_failed_start);
    throw;
  }
}

protocol::Greeting PluginClient::greeting() {
  process();
  const std::lock_guard lock(starting_);
  return greeting_;
}

std::shared_ptr<void> PluginClient::enter(Lane lane, int concurrency) {
  const int urgent = lane == Lane::urgent ? 1 : 0;
  const int most = std::max(1, concurrency - (urgent != 0 ? 0 : concurrency / 8));
  const int most_in_lane = lane >= Lane::launch ? std::max(1, concurrency / 4) : most;
  std::unique_lock lock(lanes_mutex_);
  urgent_waiting_ += urgent;
  lane_freed_.wait(lock, [&] {
    return in_flight_ < most && in_lane_[lane] < most_in_lane &&
           (urgent != 0 || urgent_waiting_ == 0);
  });
  urgent_waiting_ -= urgent;
  ++in_flight_;
  ++in_lane_[lane];
  return {nullptr, [this, lane](void*) {
            const std::lock_guard leaving(lanes_mutex_);
            --in_flight_;
            --in_lane_[lane];
            lane_freed_.notify_all();
          }};
}

Json PluginClient::call(Lane lane, const std::string& verb, Json request,
                        const PluginProcess::OnProgress& on_progress) {
  const auto place = enter(lane, greeting().concurrency);
  return process()->call(verb, std::move(request), on_progress);
}

template <typename Result>
Result PluginClient::ask(Lane lane, const std::string& verb, Json request, const char* wanted) {
  const Json result = call(lane, verb, std::move(request));
  if (wanted != nullptr && member(result, wanted).is_null()) {
    return {};
  }
  return read_reply<Result>(wanted != nullptr ? result.at(wanted) : result, site_, verb);
}

providers::Description PluginClient::describe() {
  return ask<providers::Description>(Lane::urgent, "describe", {});
}

std::vector<providers::Finding> PluginClient::check() {
  return ask<std::vector<providers::Finding>>(Lane::ordinary, "check", {}, "findings");
}

protocol::Planned PluginClient::plan(const protocol::Job& job) {
  return ask<protocol::Planned>(Lane::urgent, "plan", {{"job", job}});
}

void PluginClient::stage(const protocol::Upload& upload,
                         const PluginProcess::OnProgress& on_progress) {
  call(Lane::upload, "stage", upload, on_progress);
}

void PluginClient::stage_bytes(const std::string& key, std::string_view bytes) {
  // Entered first, so that no descriptor is held during the wait.
  const auto place = enter(Lane::ordinary, greeting().concurrency);
  const Fd memory(::memfd_create("jobctl", MFD_CLOEXEC));
  if (!memory) {
    throw providers::Outage(os_error("make a file in memory for", key).what());
  }
  write_all(memory.get(), bytes);
  const std::string file = fmt::format("/proc/{}/fd/{}", ::getpid(), memory.get());
  process()->call("stage", protocol::Upload{key, file, bytes.size(), sha256_hex(bytes)});
}

std::vector<protocol::Object> PluginClient::list(const std::string& prefix) {
  auto objects =
      ask<std::vector<protocol::Object>>(Lane::ordinary, "list", {{"prefix", prefix}}, "objects");
  // What is listed may be removed next, so a plugin's slip must not reach further.
  std::erase_if(objects, [&](const auto& object) { return !object.key.starts_with(prefix); });
  return objects;
}

bool PluginClient::read(const std::string& key, const fs::path& file) {
  return ask<bool>(Lane::ordinary, "read", {{"key", key}, {"file", file}}, "found");
}

void PluginClient::remove(const Strings& keys) {
  if (!keys.empty()) {
    call(Lane::ordinary, "remove", {{"keys", keys}});
  }
}

protocol::JobStatus PluginClient::launch(const protocol::Job& job, bool repeated,
                                         const std::function<void()>& at_its_turn) {
  const auto place = enter(Lane::launch, greeting().concurrency);
  at_its_turn();
  return read_reply<protocol::JobStatus>(
      process()->call("launch", {{"job", job}, {"repeated", repeated}}), site_, "launch");
}

std::vector<protocol::JobStatus> PluginClient::poll(const std::vector<protocol::JobName>& jobs) {
  return ask<std::vector<protocol::JobStatus>>(Lane::urgent, "poll", {{"jobs", jobs}}, "jobs");
}

void PluginClient::cancel(const protocol::JobName& job) {
  call(Lane::urgent, "cancel", {{"job", job}});
}

std::string PluginClient::service_log(const protocol::JobName& job) {
  return ask<std::string>(Lane::ending, "service_log", {{"job", job}}, "text");
}

void PluginClient::clean_up(const protocol::JobName& job) {
  call(Lane::ending, "clean_up", {{"job", job}});
}

}  // namespace jobctl::remote
