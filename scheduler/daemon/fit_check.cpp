#include "scheduler/daemon/fit_check.hpp"

#include <algorithm>
#include <array>

#include "config/destinations.hpp"
#include "scheduler/daemon/launch_plan.hpp"

namespace jobctl::daemon {
namespace {

using config::Obstacle;

std::optional<Obstacle> shortage_of(const config::Job& job,
                                    const providers::Description& description) {
  const core::Demand whole = demand_of(job);
  const core::Capacity capacity = capacity_of(description);
  const std::array<std::pair<std::string_view, core::Demand>, 3> parts{
      {{"cpus", {.slots = whole.slots}}, {"memory", {.memory = whole.memory}}, {"gpus", whole}}};
  for (const auto& [key, demand] : parts) {
    if (std::string why = core::why_never_fits(demand, capacity); !why.empty()) {
      return Obstacle{key, std::move(why)};
    }
  }
  return std::nullopt;
}

}  // namespace

core::Demand demand_of(const config::Job& job) {
  static_assert(config::GpuRequest::whole_card == core::whole_card);
  return {.providers = config::providers_of(job),
          .slots = job.cpus.value_or(1),
          .memory = job.memory.value_or(0),
          .cards = job.gpus.count,
          .share = job.gpus.share,
          .card_model = job.gpus.model};
}

Strings warnings_on_choosing_cards(const config::Job& job, const Environment& submitters) {
  constexpr std::string_view variable = "CUDA_VISIBLE_DEVICES";
  Strings warnings;
  if (!value_of(job.env, variable).empty() ||
      (job.gpus.count > 0 && !value_of(submitters, variable).empty())) {
    warnings.push_back(
        fmt::format("your {} is not used: --gpus asks for cards, and `gpus` in the settings "
                    "limits which are handed out",
                    variable));
  }
  if (contains(join(job.command, " "), fmt::format("{}=", variable))) {
    warnings.push_back(
        fmt::format("the command sets {}, so it may use a card that another job has "
                    "booked; ask with --gpus instead",
                    variable));
  }
  return warnings;
}

const providers::Description& FitCheck::description_of(const config::Job& job,
                                                       const std::string& provider) {
  // A job that wants cards is placed by how they are now, not by how they were.
  const bool must_be_fresh = job.gpus.count > 0;
  const std::pair key(provider, must_be_fresh);
  if (!descriptions_.contains(key)) {
    descriptions_[key] = blaming(job, "provider", [&] {
      return must_be_fresh ? daemon_->registry.describe_again(provider, *shell_)
                           : daemon_->registry.description(provider, *shell_);
    });
  }
  return descriptions_.at(key);
}

const providers::Plan& FitCheck::plan_at(const std::string& provider,
                                         const config::PreparedRun& run) {
  // The id stands in for those of all runs with these needs.
  const store::NewRun sample{.run = {.id = "planning"}, .spec = {.prepared = run}};
  const providers::Attempt attempt = foresee_attempt(daemon_->home, sample, provider);
  const std::string key = dump_json(Json::array({provider, attempt.needs, run.job.timeout}));
  if (!plans_.contains(key)) {
    plans_.emplace(key, daemon_->registry.provider(provider)->plan(attempt));
  }
  return plans_.at(key);
}

struct FitCheck::Verdict {
  std::optional<Obstacle> obstacle;
  std::optional<providers::Plan> plan;  // also with an obstacle, if new settings could lift that
};

FitCheck::Verdict FitCheck::judge(const config::Job& job, const config::PreparedRun& run,
                                  const std::string& provider) {
  const providers::Description& description = description_of(job, provider);
  if (auto obstacle = config::obstacle_at(run.job, provider)) {
    return {std::move(obstacle)};
  }
  if (job.nodes > description.nodes) {
    return {Obstacle{"nodes", fmt::format("it needs {} nodes, and a job gets at most {}", job.nodes,
                                          description.nodes)}};
  }
  const bool is_out_of_reach = description.slots == 0 && !description.unavailable.empty();
  Verdict verdict{is_out_of_reach ? std::nullopt : shortage_of(job, description)};
  try {
    verdict.plan = provider == config::local_provider ? providers::Plan() : plan_at(provider, run);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_input) {
      throw;
    }
    return {Obstacle{"provider", error.what()}};
  }
  return verdict;
}

Fit FitCheck::expect_to_fit(const config::Job& job, const config::PreparedRun& run) {
  const Strings names = config::providers_of(job);
  Fit fit;
  if (!job.image.empty() && names == Strings{std::string(config::local_provider)}) {
    fit.warnings.emplace_back("a local job runs in your environment, so `image` is not used");
  }
  std::string_view key;
  Strings refusals;
  for (const std::string& provider : names) {
    Verdict verdict = judge(job, run, provider);
    if (verdict.obstacle) {
      key = verdict.obstacle->key;
      refusals.push_back(fmt::format("on {}: {}", provider, verdict.obstacle->why));
      fit.warnings.push_back("the job cannot run " + refusals.back());
    }
    if (verdict.plan) {
      fit.destinations.push_back({provider, std::move(*verdict.plan), !verdict.obstacle});
    }
    if (provider == config::local_provider && job.gpus.count == 0 &&
        !job.origins.contains("gpus")) {
      overlooked_cards_ = std::max(overlooked_cards_, description_of(job, provider).cards.size());
    }
  }
  if (refusals.size() == names.size()) {
    const bool is_about_room = key == "cpus" || key == "memory" || key == "gpus" || key == "nodes";
    throw job.error(key,
                    fmt::format("the job can never run {}{}", join(refusals, "; nor "),
                                is_about_room ? "; `jobctl providers` shows what there is" : ""));
  }
  return fit;
}

}  // namespace jobctl::daemon
