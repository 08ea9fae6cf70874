#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "scheduler/explain/clues.hpp"
#include "scheduler/explain/rules.hpp"
#include "scheduler/explain/setup.hpp"
#include "scheduler/explain/words.hpp"

namespace jobctl::explain {
namespace {

// For what could change anything: it is blamed for speed alone only if the gap is large.
double weight_on_large_slowdown(const Pair& pair) {
  const bool is_large = pair.speed && std::max(pair.speed->ratio, 1 / pair.speed->ratio) >= 2;
  return is_large ? weight::likely : weight::weak;
}

// The words of a run's command that the other lacks, and that no param accounts for.
Strings own_words(const RunFacts& run, const RunFacts& other) {
  const std::string own = join(run.command, " ");
  const std::string theirs = join(other.command, " ");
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
  return std::ranges::count(run.command, "-c") > 0 && !is_listed(run.command.front(), "taskset");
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

double weight_of_param(const Pair& pair, const Changed& change) {
  if (has_listed_word(change.name,
                      "name note notes tag tags comment description desc title owner user author "
                      "id project entity group experiment exp job wandb mlflow tensorboard log "
                      "logs logging logger verbose verbosity quiet progress print color colour "
                      "port host hostname addr url email")) {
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

Suspicion code_differs(const Pair& pair) {
  Clues clues;
  const double if_used = pair.by_parting(weight::fair, weight::strong, weight::strong);
  for (const ChangedFile& file : pair.project.changes()) {
    if (file.is_trivial || file.role == FileRole::data || file.role == FileRole::prose) {
      continue;
    }
    if (file.is_named || !pair.project.is_traced()) {
      clues.add(file.path, fmt::format("{} differs:\n{}", file.path, join(file.lines, "\n")),
                file.is_named ? if_used : std::min(if_used, weight::fair),
                weight_on_large_slowdown(pair));
    } else {
      clues.add(file.path, file.path + " differs, but nothing that ran names it", weight::faint);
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
      fmt::format("`jobctl diff {} {}` shows the whole change. A run takes its code at submit, "
                  "unless it is in place.",
                  pair.a.id, pair.b.id));
}

Suspicion params_differ(const Pair& pair) {
  const bool is_about_workers = differing_workers(pair).has_value();
  Clues clues;
  for (const Changed& change : changes_between(pair.a.params, pair.b.params)) {
    const std::string name = plain_name(change.name);
    // An imported run has only the params that were typed for it.
    const bool is_unknown =
        (change.a.empty() && pair.a.is_imported) || (change.b.empty() && pair.b.is_imported);
    if (is_unknown ||
        (is_about_workers && (is_listed(name, worker_params) || is_listed(name, batch_params)))) {
      continue;
    }
    const double on_results = weight_of_param(pair, change);
    const bool sets_the_work = has_listed_word(
        change.name,
        "workers prefetch pin jobs cache sleep delay threads device compile batch bs epochs steps "
        "iters iterations size layers width depth hidden model amp fp16 bf16 precision");
    const double otherwise = on_results > weight::faint ? weight_on_large_slowdown(pair) : 0;
    clues.add(change.name, change.text(), on_results, sets_the_work ? weight::good : otherwise);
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
  if (change.a == change.b) {
    change = {"the framework's seed", framework_seed(pair.a), framework_seed(pair.b)};
  }
  if (change.a == change.b ||
      (change.a.empty() && (pair.a.is_imported || pair.a.section("frameworks").is_null())) ||
      (change.b.empty() && (pair.b.is_imported || pair.b.section("frameworks").is_null()))) {
    return std::nullopt;
  }
  Suspect suspect{
      .cause = "seed",
      .on_results = pair.by_parting(weight::weak, weight::good + 0.02, weight::good + 0.02),
      .summary = fmt::format("The runs had different seeds: {}.", change.text()),
      .evidence = {change.text()},
      .advice = "Compare means over several seeds: submit with `--seeds 5`, then `jobctl rank`."};
  if (pair.spread && pair.spread->deviation > 0 && !pair.spread->covers_gap) {
    suspect.on_results = weight::weak;
    suspect.evidence.emplace_back("but the gap is larger than those between other seeds");
  }
  return suspect;
}

}  // namespace jobctl::explain
