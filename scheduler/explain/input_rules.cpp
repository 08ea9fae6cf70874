#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "scheduler/explain/clues.hpp"
#include "scheduler/explain/rules.hpp"
#include "scheduler/explain/setup.hpp"
#include "scheduler/explain/source_text.hpp"
#include "scheduler/explain/words.hpp"

namespace jobctl::explain {
namespace {

// What `taskset -c 0,1` and the like do shows in the cores and the threads.
std::string command_without_wrappers(const RunFacts& run) {
  Strings words;
  bool is_wrapping = false;
  for (const std::string& argument : run.command) {
    for (const std::string_view word : split_words(argument)) {
      const bool is_setting = word.find_first_of("-0123456789") == 0;
      is_wrapping = (is_wrapping && is_setting) ||
                    is_listed(base_name(word), "taskset numactl nice ionice stdbuf");
      if (!is_wrapping) {
        words.emplace_back(word);
      }
    }
  }
  return join(words, " ");
}

// The words of a run's command that the other lacks, and that no param accounts for.
Strings own_words(const RunFacts& run, const RunFacts& other) {
  const std::string own = command_without_wrappers(run);
  const std::string theirs = command_without_wrappers(other);
  std::multiset<std::string_view> unmatched;
  for (const std::string_view word : split_words(theirs)) {
    unmatched.insert(word);
  }
  std::set<std::string> known;
  for (const StringMap* params : {&run.params, &run.locations}) {
    for (const auto& [name, value] : *params) {
      known.insert(plain_name(name));
      for (const std::string_view part : split_words(value)) {
        known.insert(to_lower(part));
      }
    }
  }
  known.insert({"seed", run.seed ? std::to_string(*run.seed) : ""});
  Strings words;
  for (const std::string_view word : split_words(own)) {
    if (const auto found = unmatched.find(word); found != unmatched.end()) {
      unmatched.erase(found);
      continue;
    }
    const std::string_view name = word.substr(0, word.find('='));
    const std::string_view bare = name.substr(std::min(name.size(), name.find_first_not_of("-+")));
    // Another interpreter shows in the packages, and a variable in the environment.
    if (!known.contains(plain_name(bare)) && !known.contains(to_lower(word)) &&
        !plain_name(name.substr(0, name.find('.', name.rfind('/') + 1))).starts_with("python") &&
        !run.section("env").contains(name) && word != "env") {
      words.emplace_back(word);
    }
  }
  return words;
}

bool has_inline_script(const RunFacts& run) {
  const auto takes_script = [](const std::string& program, const std::string& option) {
    const std::string_view name = base_name(program);
    return option == "-c" && (is_listed(name, "sh bash zsh dash") || name.starts_with("python"));
  };
  return std::ranges::adjacent_find(run.command, takes_script) != run.command.end();
}

void add_command_clue(const Pair& pair, bool of_inline_scripts, Clues& clues) {
  if (pair.a.is_imported || pair.b.is_imported ||
      of_inline_scripts != (has_inline_script(pair.a) && has_inline_script(pair.b))) {
    return;
  }
  const Changed change{"the command", join(own_words(pair.a, pair.b), " "),
                       join(own_words(pair.b, pair.a), " ")};
  if (change.a != change.b) {
    const auto shown = [](const std::string& words) {
      return words.empty() ? "nothing" : "`" + quotable(words) + "`";
    };
    clues.add(
        change.name,
        fmt::format("the command has {} in A where B has {}", shown(change.a), shown(change.b)),
        pair.by_parting(weight::likely, weight::fair, weight::fair), weight::weak);
  }
}

// By all of its words: `run_name` and `log_every` are labels, but `model_name` and `log_std` not.
bool is_label(const std::string& name) {
  static const std::string labels =
      "name note notes tag tags comment description desc title owner user author id project entity "
      "group experiment exp job log logs logging logger verbose verbosity quiet progress print "
      "color colour port host hostname addr url email report tqdm";
  static const std::string with_fillers =
      labels +
      " run trial master rdzv every n steps step interval freq frequency level dir file "
      "path format to bar no disable enable use output";
  return has_listed_word(name, "wandb mlflow tensorboard neptune comet clearml") ||
         (has_listed_word(name, labels) && has_only_listed_words(name, with_fillers));
}

double weight_of_param(const Pair& pair, const Changed& change) {
  if (is_label(change.name)) {
    return weight::faint;
  }
  // These change how fast the same thing is computed, or at most its rounding.
  if (has_listed_word(change.name, "workers prefetch pin jobs cache save sleep delay")) {
    return weight::weak;
  }
  if (has_listed_word(change.name, "threads device compile")) {
    return pair.by_parting(weight::strong, weight::open, weight::likely);
  }
  const auto is_used = [&] {
    const std::string name = plain_name(change.name);
    return std::ranges::all_of(
               split(name, '_'),
               [&](std::string_view part) { return pair.project.mentions(part); }) ||
           pair.project.mentions(name) || pair.project.mentions(change.name);
  };
  const bool may_be_used = pair.a.is_imported || pair.b.is_imported || is_used();
  return may_be_used ? pair.by_parting(weight::fair, weight::strong + 0.01, weight::strong + 0.01)
                     : weight::faint;
}

std::string framework_seed(const RunFacts& run) {
  for (const Json& framework : run.section("frameworks")) {
    if (std::string seed = text_at(framework, {"seed"}); !seed.empty()) {
      return seed;
    }
  }
  return "";
}

}  // namespace

std::vector<Changed> changed_params(const Pair& pair) {
  auto changes = changes_between(pair.a.params, pair.b.params);
  // An imported run has only the params that were typed for it.
  std::erase_if(changes, [&](const Changed& change) {
    return (change.a.empty() && pair.a.is_imported) || (change.b.empty() && pair.b.is_imported);
  });
  return changes;
}

Suspicion code_differs(const Pair& pair) {
  Clues clues;
  const double if_used = pair.by_parting(weight::fair, weight::strong, weight::strong);
  for (const ChangedFile& file : pair.project.changes()) {
    if (file.is_trivial || file.role == FileRole::data || file.role == FileRole::prose) {
      continue;
    }
    if (file.is_named || !pair.project.is_traced()) {
      clues.add(file.path, file.text, file.is_named ? if_used : std::min(if_used, weight::fair),
                pair.by_slowdown());
    } else {
      clues.add(file.path, file.text + ", but nothing that ran names it", weight::faint);
    }
  }
  for (const RunFacts* run : {&pair.a, &pair.b}) {
    for (const std::string& path : run->edited_after_submit) {
      if (role_of_file(path) == FileRole::source || role_of_file(path) == FileRole::settings) {
        clues.add(path,
                  fmt::format("{} ran in place, and {} was edited between its submit and its end",
                              run->label, path),
                  if_used, weight::weak);
      }
    }
  }
  if (const Changed hashes{"the code's hash", text_at(pair.a.section("code"), {"hash"}),
                           text_at(pair.b.section("code"), {"hash"})};
      !(pair.a.files && pair.b.files) && !hashes.a.empty() && !hashes.b.empty() &&
      hashes.a != hashes.b) {
    clues.add("files that are not stored", hashes.text(), weight::fair, weight::weak);
  }
  add_command_clue(pair, true, clues);
  return clues.accuse(
      "code", fmt::format("The runs had different code, in {}.", clues.names()),
      fmt::format("See the whole change with `jobctl diff {} {}`.{}", pair.a.id, pair.b.id,
                  pair.a.ran_in_place || pair.b.ran_in_place
                      ? " Without `--in-place`, a run keeps the code that it had at submit."
                      : ""));
}

Suspicion params_differ(const Pair& pair) {
  const bool is_about_workers = differing_workers(pair).has_value();
  Clues clues;
  for (const Changed& change : changed_params(pair)) {
    const std::string name = plain_name(change.name);
    if (sets_precision(change) ||
        (is_about_workers && (is_listed(name, worker_params) || is_listed(name, batch_params)))) {
      continue;
    }
    const double on_results = weight_of_param(pair, change);
    const bool sets_the_work = has_listed_word(
        change.name,
        "workers prefetch pin jobs cache sleep delay threads device compile batch bs epochs steps "
        "iters iterations size layers width depth hidden model");
    const double on_speed = sets_the_work ? weight::good : pair.by_slowdown();
    clues.add(change.name, change.text(), on_results, is_label(change.name) ? 0 : on_speed);
  }
  if (!is_about_workers) {
    add_command_clue(pair, false, clues);
  }
  return clues.accuse("params", fmt::format("The runs had different params: {}.", clues.lead()),
                      fmt::format("Give both the same {}.", clues.names()));
}

Suspicion seed_differs(const Pair& pair) {
  const auto text = [](const RunFacts& run) { return run.seed ? std::to_string(*run.seed) : ""; };
  Changed change{"the seed", text(pair.a), text(pair.b)};
  const bool is_in_command = change.a != change.b;
  if (!is_in_command) {
    change = {"the framework's seed", framework_seed(pair.a), framework_seed(pair.b)};
  }
  const auto is_unknown = [&](const RunFacts& run, const std::string& seed) {
    return seed.empty() &&
           (run.is_imported || (!is_in_command && run.section("frameworks").is_null()));
  };
  if (change.a == change.b || is_unknown(pair.a, change.a) || is_unknown(pair.b, change.b)) {
    return std::nullopt;
  }
  const auto shown = [](const std::string& seed) { return seed.empty() ? "none" : seed; };
  const std::string seeds = fmt::format("{} in A and {} in B", shown(change.a), shown(change.b));
  Suspect suspect{
      .cause = "seed",
      .on_results = pair.by_parting(weight::weak, weight::good + 0.02, weight::good + 0.02),
      .summary = fmt::format("The runs had different seeds: {}.", seeds),
      .evidence = {is_in_command ? seeds : "the script set the framework's seed, not the command"},
      .advice = "Compare means over several seeds: submit with `--seeds 5`, then `jobctl rank`."};
  if (pair.spread && pair.spread->deviation > 0 && !pair.spread->covers_gap) {
    suspect.on_results = weight::weak;
    suspect.evidence.emplace_back("but the gap is larger than those between other seeds");
  }
  return suspect;
}

}  // namespace jobctl::explain
