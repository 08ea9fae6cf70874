#include <algorithm>

#include "client/cli/commands.hpp"
#include "client/cli/job_request.hpp"
#include "client/cli/output.hpp"
#include "client/cli/probe_job.hpp"
#include "client/cli/submitting.hpp"
#include "client/cli/trial_run.hpp"
#include "client/cli/values.hpp"
#include "common/base/units.hpp"

namespace jobctl::cli {
namespace {

constexpr std::array probe_figures{"ms_per_step", "disk_mb_per_s", "host_to_card_gb_per_s"};

Seconds probe_patience(const Arguments& arguments) {
  const std::string typed = arguments.value("--give-up-after").value_or("30m");
  const auto patience = parse_duration(typed);
  if (!patience) {
    throw bad_input("--give-up-after takes a time such as 90s or 2h, not '{}'", typed);
  }
  return *patience;
}

Strings providers_to_probe(DaemonClient& client, const Strings& typed) {
  Strings known;
  for (const Json& provider : client.get({"providers"}, {{"quick", "true"}})) {
    known.push_back(provider.at("name"));
  }
  Strings names;
  for (const std::string& name : typed) {
    if (std::ranges::count(known, name) == 0) {
      throw bad_input("there is no provider '{}'; the settings have {}", name, join(known, ", "));
    }
    if (std::ranges::count(names, name) == 0) {
      names.push_back(name);
    }
  }
  return names;
}

Json submit_probe(DaemonClient& client, const ProbeJob& job, const std::string& provider) {
  Json row = {{"provider", provider}, {"state", "refused"}};
  for (const char* unknown : {"run", "reason", "hardware", "bits_match", "weights_sha256"}) {
    row[unknown] = nullptr;
  }
  for (const char* figure : probe_figures) {
    row[figure] = nullptr;
  }
  try {
    const Json answer = post_with_upload(client, {"runs"}, job.request(provider));
    tell_of_worst_case(answer);
    row["run"] = answer.at("runs").front();
    tell(fmt::format("run {} probes '{}'", exact_text(row["run"]), provider));
  } catch (const Error& error) {
    row["reason"] = error.what();
  }
  return row;
}

std::string hardware_in(const Json& fingerprint, bool uses_card) {
  const Json& cards = member(fingerprint, "gpus");
  return exact_text(uses_card && cards.is_array() && !cards.empty()
                        ? member(cards.front(), "name")
                        : member(member(fingerprint, "cpu"), "model"));
}

void read_ended_probe(DaemonClient& client, const Json& run, const std::string& reference,
                      Json& row) {
  const std::string log =
      run.at("attempts").empty()
          ? ""
          : client.get_raw({"runs", run.at("id"), "log"}, {{"tail", "20"}}).body;
  const std::string hash = weights_hash_in(log);
  if (run.at("state") != "succeeded") {
    const std::string reason = exact_text(run.at("reason"));
    const std::string last_words = last_line_of(log);
    row["reason"] = contains(reason, last_words) ? reason : reason + ": " + last_words;
  } else if (hash.empty()) {
    row["reason"] = "its log has no weights_sha256";
  } else {
    row.update({{"weights_sha256", hash}, {"bits_match", hash == reference}});
    for (const char* figure : probe_figures) {
      row[figure] = member(run.at("metrics"), figure);
    }
  }
}

void give_up_probe(DaemonClient& client, const Json& run, Seconds patience, Json& row) {
  client.post({"cancel"}, {{"runs", {run.at("id")}}});
  const std::string reason = exact_text(run.at("reason"));
  row.update(
      {{"state", "cancelled"},
       {"reason", fmt::format("still {} after {}{}", exact_text(run.at("state")),
                              format_duration(patience), reason.empty() ? "" : ": " + reason)}});
}

Cell bits_cell(const Json& row) {
  if (row.at("bits_match").is_null()) {
    return {"unknown", Colour::yellow};
  }
  return row.at("bits_match") == true ? Cell("match", Colour::green) : Cell("DIFFER", Colour::red);
}

void print_probes(const Json& rows) {
  Table table({"PROVIDER", "RUN", "HARDWARE", "BITS", "WEIGHTS", "MS A STEP", "DISK MB/S",
               "TO CARD GB/S", "PROBLEM"});
  for (const Json& row : rows) {
    std::vector<Cell> cells{exact_text(row.at("provider")), exact_text(row.at("run")),
                            exact_text(row.at("hardware")), bits_cell(row),
                            exact_text(row.at("weights_sha256")).substr(0, 12)};
    for (const char* figure : probe_figures) {
      cells.emplace_back(brief_text(row.at(figure)));
    }
    cells.emplace_back(exact_text(row.at("reason")), Colour::yellow);
    table.add(std::move(cells));
  }
  table.print();
}

void tell_of_differing_bits(const Json& rows, const std::string& reference) {
  std::set<std::string> hashes;
  Strings differing;
  for (const Json& row : rows) {
    if (!row.at("weights_sha256").is_null()) {
      hashes.insert(row.at("weights_sha256"));
    }
    if (row.at("bits_match") == false) {
      differing.push_back(row.at("provider"));
    }
  }
  if (differing.size() > 1 && hashes.size() == 1) {
    tell(fmt::format("{} agree with each other, so suspect this machine, which gave {}",
                     join(differing, ", "), reference.substr(0, 12)));
  } else if (!differing.empty()) {
    tell(
        fmt::format("this machine's CPU gave {}; probe {} again, as a fault seldom repeats exactly",
                    reference.substr(0, 12), join(differing, ", ")));
  }
}

int run_probe(const Arguments& arguments) {
  const Seconds patience = probe_patience(arguments);
  DaemonClient client;
  std::optional<ProbeJob> job(std::in_place, arguments);
  const Strings providers = providers_to_probe(client, arguments.words);
  // First, so that it slows no probe of this machine, and a broken trainer costs no money.
  const std::string reference = job->reference_hash();
  Json result = {
      {"reference_sha256", reference}, {"device", job->device()}, {"steps", job->steps()}};
  Json& rows = result["rows"];
  for (const std::string& provider : providers) {
    rows.push_back(submit_probe(client, *job, provider));
  }
  job.reset();  // the daemon has its own copy now, and an interrupt would leave this one behind

  begin_to_wait();
  const auto deadline = deadline_after(patience);
  for (Json& row : rows) {
    if (row.at("run").is_null()) {
      continue;
    }
    const bool has_ended = await_with_reasons(client, row.at("run"), deadline);
    const Json run = client.get({"runs", row.at("run")});
    row["state"] = run.at("state");
    row["hardware"] = text_or_null(hardware_in(run.at("fingerprint"), result["device"] == "cuda"));
    if (has_ended) {
      read_ended_probe(client, run, reference, row);
    } else {
      give_up_probe(client, run, patience, row);
    }
  }

  if (arguments.json()) {
    print_json(result);
  } else {
    print_probes(rows);
  }
  flush_results();
  tell_of_differing_bits(rows, reference);
  const auto matches = [](const Json& row) { return row.at("bits_match") == true; };
  return std::ranges::all_of(rows, matches) ? 0 : 1;
}

}  // namespace

Subcommand probe_command() {
  return {.name = "probe",
          .synopsis = "PROVIDER...",
          .summary = "Run the reference job on each provider, and compare bits and speed",
          .least_words = 1,
          .most_words = any_number,
          .options = {{"--gpus", "N", "Train on a card, such as 1 or T4"},
                      {"--cpus", "N", "The threads to train with (default 1)"},
                      {"--steps", "N", "How long to train (default 30)"},
                      {"--image", "IMAGE", "The container image (default: the provider's)"},
                      {"--machine", "TYPE", "A cloud's machine type"},
                      {"--timeout", "T", "The time limit of each job (default 10m)"},
                      {"--give-up-after", "T", "Cancel what has not ended by then (default 30m)"}},
          .run = run_probe};
}

}  // namespace jobctl::cli
