#include "client/cli/trial_run.hpp"

#include <algorithm>

#include "client/cli/following.hpp"
#include "client/cli/output.hpp"
#include "client/cli/submitting.hpp"
#include "client/cli/values.hpp"
#include "common/base/ids.hpp"
#include "common/base/on_exit.hpp"

namespace jobctl::cli {
namespace {

constexpr std::string_view trial_script =
    R"(cat word; cp word "$JOBCTL_OUTPUT_DIR/word"; echo "step=1 loss=0.5")";

std::string submit_trial(DaemonClient& client, Json job, const std::string& word) {
  const fs::path folder = fs::temp_directory_path() / ("jobctl-check-" + word);
  make_folder(folder, 0700);
  const OnExit tidy([&] { remove_tree(folder); });
  write_file(folder / "word", word + "\n");
  job.update({{"name", "provider-check"}, {"command", trial_script}, {"timeout", "5m"}});
  const Json answer = post_with_upload(client, {"runs"},
                                       {{"jobs", Json::array({job})},
                                        {"cwd", folder},
                                        {"env", current_environment()},
                                        {"token", word}});
  tell_of_worst_case(answer);
  return answer.at("runs").front();
}

bool has_artifact(DaemonClient& client, const std::string& id, const std::string& content) {
  const Json listed = client.get({"runs", id, "artifacts"});
  return std::ranges::any_of(listed.at("artifacts"), [&](const Json& artifact) {
    return artifact.at("name") == "word" &&
           client.get_raw({"runs", id, "file"}, {{"path", artifact.at("path")}}).body == content;
  });
}

}  // namespace

bool await_with_reasons(DaemonClient& client, const std::string& id,
                        SteadyClock::time_point deadline) {
  for (std::string told;;) {
    const Seconds left = deadline - SteadyClock::now();
    if (await_runs(client, {{"runs", {id}}}, std::min(left, Seconds(2))).at("done") == true) {
      return true;
    }
    if (SteadyClock::now() >= deadline) {
      return false;
    }
    const std::string reason = exact_text(client.get({"runs", id}).at("reason"));
    if (!reason.empty() && std::exchange(told, reason) != reason) {
      tell(fmt::format("run {}: {}", id, reason));
    }
  }
}

Json findings_of_trial_run(DaemonClient& client, const std::string& provider,
                           const std::optional<std::string>& gpus) {
  const std::string word = random_id(16);
  const std::string id =
      submit_trial(client, {{"provider", provider}, {"gpus", gpus.value_or("0")}}, word);
  tell(fmt::format("run {0} tries '{1}'; `jobctl cancel {0}` ends it", id, provider));
  await_with_reasons(client, id, SteadyClock::time_point::max());
  const Json run = client.get({"runs", id});
  Json findings = Json::array();
  const auto find = [&](bool ok, const std::string& message) {
    findings.push_back({{"provider", provider}, {"ok", ok}, {"message", message}});
    return ok;
  };
  const auto came_back = [&](bool ok, std::string_view what) {
    find(ok, fmt::format("its {} {}", what, ok ? "came back" : "did not come back"));
  };
  const std::string reason = exact_text(run.at("reason"));
  if (find(run.at("state") == "succeeded",
           fmt::format("run {} {}{}{}", id, exact_text(run.at("state")), reason.empty() ? "" : ": ",
                       reason))) {
    came_back(contains(client.get_raw({"runs", id, "log"}, {}).body, word), "log");
    came_back(member(run.at("metrics"), "loss") == 0.5, "metric");
    came_back(has_artifact(client, id, word + "\n"), "artifact");
    came_back(run.at("fingerprint").contains("cpu"), "fingerprint");
    if (gpus.value_or("0") != "0") {
      const Json& cards = member(run.at("fingerprint"), "gpus");
      const size_t seen = cards.is_array() ? cards.size() : 0;
      find(seen > 0, fmt::format("it saw {}", count_of(seen, "GPU")));
    }
  }
  return findings;
}

}  // namespace jobctl::cli
