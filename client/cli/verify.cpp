#include "client/cli/verify.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <set>

#include "client/cli/following.hpp"
#include "client/cli/job_request.hpp"
#include "client/cli/output.hpp"
#include "client/cli/submitting.hpp"
#include "client/cli/values.hpp"

namespace jobctl::cli {
namespace {

constexpr auto options_of_verify = std::to_array<Option>({
    {"--repeats", "N", "With --verify: repeats of A (default: 2, or 4 if they vary)"},
    {"--max-runs", "N", "With --verify: stop after so many runs"},
    {"--dry-run", "", "With --verify: show the candidates and the runs it may take, and run none"},
    {"--yes", "", "With --verify: do not ask before spending, overwriting or a large upload", "-y"},
});

void tell_how_to_resume(int signal) {
  constexpr std::string_view note =
      "\njobctl: the experiments that are queued go on; the same command resumes\n";
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, note.data(), note.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

bool is_open(const Json& verification) {
  return verification.at("outcome") == "open";
}

void tell_what_it_takes(const Json& verification) {
  for (const Json& note : verification.at("notes")) {
    tell(exact_text(note));
  }
  for (const Json& each : verification.at("not_swappable")) {
    tell(
        fmt::format("cannot swap {}: {}", exact_text(each.at("what")), exact_text(each.at("why"))));
  }
  const size_t made = verification.at("experiments").size();
  const auto most = verification.at("most_runs").get<size_t>();
  const size_t left = most - std::min(most, made);
  const auto usual = verification.at("usual_runs").get<size_t>();
  const Json& seconds = verification.at("seconds_per_run");
  const std::string time =
      seconds.is_null()
          ? ""
          : fmt::format(", or {} one after another",
                        duration_text(seconds.get<double>() * static_cast<double>(left)));
  tell(fmt::format("verifying the gap in {} with {} to swap, in the group {}",
                   exact_text(verification.at("metric")),
                   count_of(verification.at("candidates").size(), "difference"),
                   exact_text(verification.at("group"))));
  tell(made > 0 ? fmt::format("going on from {}; it takes at most {} more{}", count_of(made, "run"),
                              left, time)
                : fmt::format("it takes about {} for one cause, and at most {}{}",
                              count_of(usual, "run"), left, time));
}

void get_leave(const Arguments& arguments, const std::string& risk, std::string_view other_way) {
  if (arguments.has("--yes")) {
    return;
  }
  if (::isatty(STDIN_FILENO) == 0) {
    throw bad_input("{}; add --yes to go ahead, or {}", risk, other_way);
  }
  if (!user_agrees(risk)) {
    throw failure("no experiment is queued");
  }
}

std::string swaps_text(const Json& experiment) {
  constexpr size_t most_named = 3;
  const auto swapped = experiment.at("swapped").get<Strings>();
  if (swapped.empty()) {
    return "A again";
  }
  return swapped.size() > most_named ? fmt::format("A with {} of the differences", swapped.size())
                                     : "A with B's " + join(swapped, ", ");
}

// Tells of each experiment once, when it is over.
class Progress {
 public:
  explicit Progress(const Json& verification) { news_in(verification); }

  void tell_news(const Json& verification) { std::ranges::for_each(news_in(verification), tell); }

 private:
  Strings news_in(const Json& verification) {
    Strings news;
    for (const Json& experiment : verification.at("experiments")) {
      const Json& state = experiment.at("state");
      if ((state == "succeeded" || state == "failed") &&
          told_.insert(exact_text(experiment.at("run"))).second) {
        const Json& value = experiment.at("value");
        news.push_back(fmt::format(
            "run {}, {}: {}", exact_text(experiment.at("run")), swaps_text(experiment),
            state == "failed" ? "failed"
                              : fmt::format("{} {}", exact_text(verification.at("metric")),
                                            value.is_null() ? "not reported" : brief_text(value))));
      }
    }
    return news;
  }

  std::set<std::string> told_;
};

void await_experiments(DaemonClient& client, const Json& runs) {
  if (runs.empty()) {
    return;
  }
  constexpr Seconds patience{5};
  Json answer = await_runs(client, {{"runs", runs}}, patience);
  if (answer.at("done") != true) {
    const Json first = client.get({"runs", runs.front()});
    if (first.at("state") == "queued" && !first.at("reason").is_null()) {
      tell(fmt::format("run {} is queued: {}", exact_text(first.at("id")),
                       exact_text(first.at("reason"))));
    }
    answer = await_runs(client, {{"runs", runs}});
  }
  for (const Json& run : answer.at("unsuccessful")) {
    if (run.at("state") != "failed") {
      throw failure("the experiment {} was {}; the same command runs it again, and goes on",
                    exact_text(run.at("id")), exact_text(run.at("state")));
    }
  }
}

}  // namespace

std::vector<Option> with_verify_options(std::vector<Option> options) {
  options.push_back({"--verify", "", "Prove the cause: rerun A with what B has swapped in"});
  options.insert(options.end(), options_of_verify.begin(), options_of_verify.end());
  return options;
}

bool wants_verification(const Arguments& arguments) {
  const bool wants = arguments.has("--verify");
  for (const Option& option : options_of_verify) {
    if (!wants && arguments.has(option.flag)) {
      throw bad_input("{} goes with --verify", option.flag);
    }
  }
  if (wants && arguments.words.size() != 2) {
    throw bad_input("--verify needs two runs, as in `jobctl explain A B --verify`");
  }
  return wants;
}

Json verify(DaemonClient& client, const Arguments& arguments) {
  const config::Submitter submitter = this_submitter();
  Json asked = forwarded(arguments, {"--metric", "--repeats", "--max-runs"});
  asked.update({{"a", arguments.words[0]}, {"b", arguments.words[1]}, {"dry_run", true}});
  const auto advance = [&] {
    Json request = request_for(arguments, submitter);
    request.update(asked);
    return post_with_upload(client, {"verify"}, request);
  };
  Json answer = advance();
  if (!is_open(answer.at("verification"))) {
    return answer;
  }
  tell_what_it_takes(answer.at("verification"));
  if (arguments.has("--dry-run")) {
    tell_of_worst_case(answer);
    return answer;
  }
  // Names and the metric may come to mean something else while the experiments run.
  asked.update({{"a", answer.at("a")},
                {"b", answer.at("b")},
                {"metric", answer.at("verification").at("metric")},
                {"dry_run", false}});
  Progress progress(answer.at("verification"));
  while (is_open(answer.at("verification"))) {
    if (!answer.at("worst_case").empty()) {
      tell_of_worst_case(answer);
      get_leave(arguments, "the experiments can cost money", "--max-runs to cap it");
      asked["spend"] = true;
    }
    if (!answer.at("overwrites").empty()) {
      get_leave(arguments,
                fmt::format("the experiments write to {}, over what A has left there",
                            join(answer.at("overwrites").get<Strings>(), " and ")),
                "submit both runs with {output_dir} in its place");
      asked["spend"] = true;
    }
    if (std::signal(SIGINT, tell_how_to_resume) == SIG_IGN) {
      std::signal(SIGINT, SIG_IGN);
    }
    await_experiments(client, answer.at("verification").at("waiting"));
    answer = advance();
    progress.tell_news(answer.at("verification"));
  }
  return answer;
}

void print_verification(const Json& explanation, const Arguments& arguments) {
  const Json& verification = member(explanation, "verification");
  if (verification.is_null()) {
    return;
  }
  if (arguments.has("--dry-run") && !verification.at("candidates").empty()) {
    print("\nTo swap, most probable first:\n");
    for (const Json& candidate : verification.at("candidates")) {
      print(fmt::format("  {}\n", printable(exact_text(candidate.at("what")))));
    }
  } else if (is_open(verification) && !verification.at("experiments").empty()) {
    print(fmt::format("\n{} --verify goes on with them.\n",
                      printable(exact_text(verification.at("summary")))));
  } else if (verification.at("outcome") == "no_gap") {
    print(fmt::format("\n{}\n", printable(exact_text(verification.at("summary")))));
  }
}

}  // namespace jobctl::cli
