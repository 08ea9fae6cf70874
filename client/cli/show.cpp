#include <algorithm>

#include "client/cli/commands.hpp"
#include "client/cli/daemon_client.hpp"
#include "client/cli/fingerprint_text.hpp"
#include "client/cli/output.hpp"
#include "client/cli/run_table.hpp"
#include "client/cli/small_curve.hpp"
#include "client/cli/values.hpp"

namespace jobctl::cli {
namespace {

std::string outcome_text(const Json& run_or_attempt) {
  const std::string state = exact_text(run_or_attempt.at("state"));
  const std::string reason = exact_text(run_or_attempt.at("reason"));
  if (reason.empty() || reason.starts_with(state)) {
    return reason.empty() ? state : reason;
  }
  return fmt::format("{}: {}", state, reason);
}

void add_figure(Strings& parts, const Json& figure, const char* statistic,
                fmt::format_string<double> words) {
  if (const Json& value = member(figure, statistic); value.is_number()) {
    parts.push_back(fmt::format(words, value.get<double>()));
  }
}

void add_share(Strings& parts, const Json& share, std::string_view words) {
  if (share.is_number() && share >= 0.05) {
    parts.push_back(fmt::format("{} {:.0f}% of the time", words, 100 * share.get<double>()));
  }
}

std::string usage_text(const Json& usage) {
  Strings parts;
  if (usage.contains("cpu_seconds")) {
    parts.push_back(duration_text(usage.at("cpu_seconds")) + " of CPU");
  }
  add_figure(parts, member(usage, "cpu_cores"), "mean", "{:.1f} cores on average");
  if (const Json peak = std::max(member(member(usage, "memory_bytes"), "max"),
                                 member(usage, "peak_process_memory_bytes"));
      peak.is_number()) {
    parts.push_back(size_text(peak) + " at most");
  }
  add_share(parts, member(member(usage, "io_wait"), "mean"), "waiting for I/O");
  add_share(parts, member(member(usage, "cpu_throttled"), "mean"), "throttled");
  return join(parts, ", ");
}

std::string card_usage_text(const Json& card) {
  if (member(card, "used") == false) {
    return "not used";
  }
  Strings parts;
  add_figure(parts, member(card, "use_percent"), "mean", "{:.0f}% busy");
  add_figure(parts, member(card, "memory_used_mib"), "max", "{:.0f} MiB at most");
  add_figure(parts, member(card, "clock_mhz"), "mean", "{:.0f} MHz");
  add_figure(parts, member(card, "power_watts"), "mean", "{:.0f} W");
  for (const auto& [reason, share] : member(card, "throttle_reasons").items()) {
    add_share(parts, share, "slowed by " + reason);
  }
  return join(parts, ", ");
}

void add_attempts(Table& table, const Json& attempts) {
  for (const Json& attempt : attempts) {
    if (attempts.size() > 1) {
      table.add_fact(fmt::format("attempt {}", exact_text(attempt.at("number"))),
                     attempt.at("provider") == "local"
                         ? outcome_text(attempt)
                         : fmt::format("on {}, {}", exact_text(attempt.at("provider")),
                                       outcome_text(attempt)));
    }
  }
  if (attempts.empty()) {
    return;
  }
  for (const char* key : {"machine", "job", "url"}) {
    table.add_fact(key, exact_text(member(attempts.back(), key)));
  }
  const Json& usage = attempts.back().at("usage");
  table.add_fact("usage", usage_text(usage));
  for (const Json& card : member(usage, "gpus")) {
    table.add_fact("gpu usage", card_usage_text(card));
  }
}

std::string estimate_text(const Json& run) {
  if (const Json& cost = member(run, "cost"); cost.is_number()) {
    return cost_text(cost) + " (estimated)";
  }
  const bool has_left = std::ranges::any_of(run.at("attempts"), [](const Json& attempt) {
    return attempt.at("provider") != "local" && attempt.at("provider") != "notebook" &&
           attempt.at("provider") != "imported";
  });
  return has_left ? "unknown, for want of a price_per_hour in the settings" : "";
}

void add_small_curves(Table& table, DaemonClient& client, const Json& run) {
  constexpr int most_points = 100'000;  // more would take longer than all the rest
  for (const std::string& name : headline_metrics(run.at("metrics"), 4)) {
    if (const Json& count = member(member(run, "point_counts"), name); count > most_points) {
      table.add_fact("curve", fmt::format("{} has {} points; `jobctl metrics` draws them", name,
                                          count.dump()));
    } else if (const std::string curve = small_curve(client, run.at("id"), name); !curve.empty()) {
      table.add_fact("curve", fmt::format("{}  {}", curve, name));
    }
  }
}

int run_show(const Arguments& arguments) {
  DaemonClient client;
  const Json run = client.get({"runs", arguments.words.front()});
  if (arguments.json()) {
    print_json(run);
    return 0;
  }
  Table table;
  for (const char* key : {"id", "name", "group"}) {
    table.add_fact(key, exact_text(run.at(key)));
  }
  table.add(
      {{"state", Colour::bold}, {outcome_text(run), colour_of_state(exact_text(run.at("state")))}});
  for (const Json& warning : run.at("warnings")) {
    table.add({{"warning", Colour::bold}, {exact_text(warning), Colour::yellow}});
  }
  table.add_fact("command", command_text(run.at("command")));
  table.add_fact("params", pairs_text(run.at("params")));
  table.add_fact("lr scaling", lr_scaling_text(member(run, "lr_scaling")));
  table.add_fact("seed", exact_text(run.at("seed")));
  table.add_fact("metrics", pairs_text(run.at("metrics")));
  add_small_curves(table, client, run);
  table.add_fact("provider", exact_text(run.at("provider")));
  table.add_fact("priority", run.at("priority") == 0 ? "" : exact_text(run.at("priority")));
  table.add_fact("submitted", time_text(run.at("submitted_at")));
  table.add_fact("started", time_text(run.at("started_at")));
  table.add_fact("duration", duration_text(run.at("duration")));
  table.add_fact("cost", estimate_text(run));
  add_attempts(table, run.at("attempts"));
  add_fingerprint_summary(table, run.at("fingerprint"));
  table.add_fact("rerun of", exact_text(run.at("rerun_of")));
  table.add_fact("workdir", exact_text(member(run.at("job"), "workdir")));
  table.add_fact("files",
                 run.at("folder").is_null() ? "freed by gc" : exact_text(run.at("folder")));
  table.add_fact("pinned", run.at("pinned").get<bool>() ? "yes" : "");
  table.print();
  return 0;
}

}  // namespace

Subcommand show_command() {
  return {.name = "show",
          .synopsis = "RUN",
          .summary = "Show a run",
          .least_words = 1,
          .most_words = 1,
          .run = run_show};
}

}  // namespace jobctl::cli
