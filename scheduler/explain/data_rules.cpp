#include <algorithm>

#include <fmt/core.h>

#include "scheduler/explain/clues.hpp"
#include "scheduler/explain/rules.hpp"
#include "scheduler/explain/setup.hpp"
#include "scheduler/explain/words.hpp"

namespace jobctl::explain {
namespace {

struct InputPair {
  std::string name;
  const Json* a;
  const Json* b;

  bool differs_in(const char* key) const {
    return !text_at(*a, {key}).empty() && !text_at(*b, {key}).empty() &&
           value_at(*a, {key}) != value_at(*b, {key});
  }
};

// By name. An input is named after its flag or its place, so two that are left over are a pair too.
std::vector<InputPair> paired_inputs(const Pair& pair, const std::string& section) {
  const Json& in_a = pair.a.section(section);
  const Json& in_b = pair.b.section(section);
  if (!in_a.is_object() || !in_b.is_object()) {
    return {};
  }
  std::vector<InputPair> inputs;
  Strings only_a;
  Strings only_b;
  for (const auto& [name, input] : in_a.items()) {
    if (in_b.contains(name)) {
      inputs.push_back({name, &input, &in_b.at(name)});
    } else {
      only_a.push_back(name);
    }
  }
  for (const auto& [name, input] : in_b.items()) {
    if (!in_a.contains(name)) {
      only_b.push_back(name);
    }
  }
  if (only_a.size() == 1 && only_b.size() == 1) {
    inputs.push_back({only_a[0] + " / " + only_b[0], &in_a.at(only_a[0]), &in_b.at(only_b[0])});
  }
  return inputs;
}

std::string what_differs_in(const InputPair& input) {
  Strings parts;
  if (input.differs_in("files")) {
    parts.push_back(fmt::format("{} files in A and {} in B", text_at(*input.a, {"files"}),
                                text_at(*input.b, {"files"})));
  } else if (input.differs_in("bytes")) {
    parts.push_back(fmt::format("{} bytes in A and {} in B", text_at(*input.a, {"bytes"}),
                                text_at(*input.b, {"bytes"})));
  }
  Strings files;
  if (input.differs_in("file_hashes")) {
    for (const Changed& file : changes_between(texts_of(input.a->at("file_hashes")),
                                               texts_of(input.b->at("file_hashes")))) {
      const char* side = file.a.empty() ? " (only in B)" : "";
      files.push_back(file.name + (file.b.empty() ? " (only in A)" : side));
    }
  }
  if (!files.empty()) {
    parts.push_back(listing(files, 5));
  }
  return parts.empty() ? "the size is the same" : join(parts, "; ");
}

void add_recorded_inputs(const Pair& pair, double if_changed, Clues& clues) {
  for (const InputPair& input : paired_inputs(pair, "data")) {
    const bool is_by_times = text_at(*input.a, {"method"}) == "manifest" &&
                             !input.differs_in("files") && !input.differs_in("bytes");
    if (input.differs_in("hash") && is_by_times) {
      clues.add(input.name,
                input.name + " differs in its files' names or times, which a mere copy changes too",
                weight::weak);
    } else if (input.differs_in("hash")) {
      clues.add(input.name,
                fmt::format("{} has other content: {}", input.name, what_differs_in(input)),
                if_changed, input.differs_in("files") ? weight::weak : 0);
    }
  }
  for (const InputPair& input : paired_inputs(pair, "undeclared_data")) {
    const std::string text =
        fmt::format("{}, which the job read without declaring it, ", input.name);
    if (input.differs_in("hash") || input.differs_in("bytes")) {
      clues.add(input.name, text + "has other content: " + what_differs_in(input), if_changed);
    } else if (input.differs_in("modified") && text_at(*input.a, {"hash"}).empty()) {
      clues.add(input.name, text + "was modified between the runs", weight::open);
    }
  }
}

void add_project_files(const Pair& pair, double if_changed, Clues& clues) {
  for (const ChangedFile& file : pair.project.changes()) {
    if (file.role != FileRole::data) {
      continue;
    }
    const double otherwise = pair.project.is_traced() ? weight::faint : weight::open;
    clues.add(file.path, file.text, file.is_named ? if_changed : otherwise);
  }
  for (const RunFacts* run : {&pair.a, &pair.b}) {
    for (const std::string& path : run->edited_after_submit) {
      if (role_of_file(path) == FileRole::data) {
        clues.add(path,
                  fmt::format("{} ran in place, and {} changed between its submit and its end",
                              run->label, path),
                  weight::weak);
      }
    }
  }
}

}  // namespace

Suspicion data_differs(const Pair& pair) {
  const double if_changed =
      pair.by_parting(weight::fair, weight::strong + 0.03, weight::strong + 0.03);
  Clues clues;
  add_recorded_inputs(pair, if_changed, clues);
  add_project_files(pair, if_changed, clues);
  const auto examples = [](const RunFacts& run) {
    return run.log.number_after({"number of data points in the train set", "num examples"});
  };
  if (const auto in_a = examples(pair.a), in_b = examples(pair.b); in_a && in_b && in_a != in_b) {
    clues.add("the training set",
              fmt::format("the logs count {} training examples in A and {} in B", *in_a, *in_b),
              weight::strong, weight::open);
  }
  for (const Subject& subject : {Subject{pair.a, &pair.b}, Subject{pair.b, &pair.a}}) {
    if (const auto line = subject.own_line({"loading cached processed dataset at"})) {
      clues.add("a cached data set", subject.quote(*line), weight::weak);
    }
  }
  const bool is_declared = !pair.a.section("data").empty() && !pair.b.section("data").empty();
  return clues.accuse(
      "data", fmt::format("The runs read different data, in {}.", clues.names()),
      fmt::format("Give both the same release of the data.{}",
                  is_declared ? "" : " With `--data NAME=PATH`, every run hashes it."));
}

Suspicion data_ran_out(const Subject& subject) {
  const auto line = subject.own_line({"input ran out of data"});
  if (!line) {
    return std::nullopt;
  }
  return Suspect{
      .cause = "data",
      .on_results = weight::fair,
      .summary = fmt::format("{} ran out of data before it had done its steps.", subject.run.label),
      .evidence = {subject.quote(*line)},
      .advice = "Check that all the files are there, and that steps_per_epoch fits their number."};
}

Suspicion data_order_differs(const Pair& pair) {
  const bool lists =
      pair.project.mentions_any("listdir scandir glob rglob iglob iterdir walk readdir find");
  const bool sorts = pair.project.mentions_any("sorted sort natsorted");
  double on_results = weight::open;
  if (pair.project.is_traced() && !lists) {
    on_results = weight::weak;
  } else if (pair.project.is_traced() && !sorts) {
    on_results = weight::good + 0.04;
  }
  Clues clues;
  for (const InputPair& input : paired_inputs(pair, "data")) {
    if (!input.differs_in("hash") && input.differs_in("order_hash")) {
      clues.add(input.name,
                fmt::format("{} has the same files with the same content{}", input.name,
                            lists && !sorts ? ", and the code lists files and sorts nothing" : ""),
                on_results);
    }
  }
  return clues.accuse(
      "data-order",
      fmt::format("The file system listed the files of {} in another order.", clues.names()),
      "Sort the names before using them: sorted(os.listdir(…)), sorted(glob(…)).");
}

}  // namespace jobctl::explain
