#include "scheduler/daemon/departures.hpp"

#include <algorithm>

#include "common/base/json_values.hpp"
#include "common/base/on_exit.hpp"
#include "common/base/units.hpp"
#include "scheduler/daemon/launch_plan.hpp"

namespace jobctl::daemon {
namespace {

constexpr uint64_t most_bytes_unasked = 1'000'000'000;

}  // namespace

void Departures::add(const store::NewRun& entry, const Fit& fit) {
  bool is_first = true;
  for (const auto& [provider, plan, fits] : fit.destinations) {
    const bool is_first_choice = fits && std::exchange(is_first, false);
    if (provider == config::local_provider) {
      continue;
    }
    providers::Attempt attempt = foresee_attempt(daemon_->home, entry, provider);
    const std::string content = dump_json(
        Json::array({provider, attempt.launch.snapshot, attempt.launch.data, attempt.needs.data}));
    Load& load = loads_.emplace(content, Load{provider, std::move(attempt)}).first->second;
    // Data that an earlier run is still making is sent when this one starts.
    load.is_first_choice = load.is_first_choice || (is_first_choice && entry.run.after.empty());
    if (plan.is_paid || plan.price_per_hour) {
      Bill& bill = bills_[{
          provider, dump_json(Json::array({plan.machine, plan.price_per_hour, plan.time_limit}))}];
      bill.plan = plan;
      bill.runs += 1;
      bill.attempts += 1 + entry.run.retries;
      bill.spot = bill.spot || entry.spec.prepared.job.spot;
    }
  }
}

Json Departures::worst_case() const {
  Json cases = Json::array();
  for (const auto& [key, bill] : bills_) {
    const providers::Plan& plan = bill.plan;
    std::optional<double> cost;
    if (plan.price_per_hour && plan.time_limit) {
      cost = *plan.price_per_hour * (*plan.time_limit / std::chrono::hours(1)) *
             static_cast<double>(bill.attempts);
    }
    cases.push_back({{"provider", key.first},
                     {"machine", text_or_null(plan.machine)},
                     {"runs", bill.runs},
                     {"attempts", bill.attempts},
                     {"spot", bill.spot},
                     {"time_limit", plan.time_limit},
                     {"price_per_hour", plan.price_per_hour},
                     {"cost", cost}});
  }
  return cases;
}

uint64_t Departures::bytes_to_send(const Load& load) const {
  const auto provider = daemon_->registry.provider(load.provider);
  const Environment& shell = request_->submitter.environment;
  try {
    return provider->bytes_to_stage(load.attempt, shell, true);
  } catch (const providers::Outage&) {
    return provider->bytes_to_stage(load.attempt, shell, false);
  }
}

std::string Departures::large_upload() const {
  const auto large_sums = [&](const std::function<uint64_t(const Load&)>& bytes_of) {
    std::map<std::string, uint64_t> sums;
    for (const auto& [content, load] : loads_) {
      sums[load.provider] += bytes_of(load);
    }
    std::erase_if(sums, [](const auto& sum) { return sum.second <= most_bytes_unasked; });
    return sums;
  };
  // Only what may be large is worth hashing and asking about.
  const auto suspects = large_sums([&](const Load& load) {
    return daemon_->registry.provider(load.provider)->bytes_to_stage(load.attempt, {}, false);
  });
  const OnExit done([&] { daemon_->uploads.forget(request_->token); });
  Strings parts;
  for (const auto& [provider, bytes] : large_sums([&](const Load& load) {
         daemon_->uploads.set(request_->token, {load.provider});
         return suspects.contains(load.provider) ? bytes_to_send(load) : 0;
       })) {
    parts.push_back(fmt::format("{} to '{}'", format_size(bytes), provider));
  }
  return parts.empty() ? "" : "this uploads up to " + join(parts, " and ");
}

Strings Departures::upload() const {
  const OnExit done([&] { daemon_->uploads.forget(request_->token); });
  StringMap outages;
  for (const auto& [content, load] : loads_) {
    if (!load.is_first_choice || outages.contains(load.provider)) {
      continue;
    }
    const std::string& name = load.provider;
    daemon_->uploads.set(request_->token, {name});
    try {
      daemon_->registry.provider(name)->stage(
          load.attempt, request_->submitter.environment, [&](uint64_t sent, uint64_t total) {
            if (request_->has_left && request_->has_left()) {
              throw conflict("the submit was interrupted, and nothing is queued");
            }
            daemon_->uploads.set(request_->token, {name, sent, total});
          });
    } catch (const providers::Outage& outage) {
      outages[name] = outage.what();
    } catch (const Error& error) {
      throw Error(error.kind(), fmt::format("cannot upload to '{}': {}", name, error.what()));
    }
  }
  Strings warnings;
  for (const auto& [name, outage] : outages) {
    warnings.push_back(
        fmt::format("'{}' is out of reach, and the daemon keeps trying: {}", name, outage));
  }
  return warnings;
}

}  // namespace jobctl::daemon
