#include "scheduler/explain/setup.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "scheduler/explain/words.hpp"

namespace jobctl::explain {
namespace {

std::optional<int> leading_number(std::string_view text) {
  const auto number = parse_integer(text.substr(0, text.find_first_not_of("0123456789")));
  return number && *number < 10000 ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

// nvidia-cublas-cu12, cupy-cuda11x, and versions such as 2.5.1+cu124.
std::optional<int> cuda_major_of_package(const std::string& name, const std::string& version) {
  if (const size_t at = version.find("+cu"); at != std::string::npos) {
    const auto number = leading_number(version.substr(at + 3));
    return number ? std::optional(*number / 10) : std::nullopt;
  }
  if (is_listed(name, "cudatoolkit cuda-version cuda-cudart nvidia-cuda-runtime")) {
    return leading_number(version);
  }
  for (const std::string_view stem : {"nvidia-cuda-runtime-cu", "nvidia-cublas-cu", "jax-cuda"}) {
    if (name.starts_with(stem)) {
      return leading_number(name.substr(stem.size()));
    }
  }
  return std::nullopt;
}

}  // namespace

std::string Cards::text() const {
  if (count == 0) {
    return "no GPU";
  }
  return count == 1 ? name : fmt::format("{} x {}", count, name);
}

std::optional<Cards> cards_of(const RunFacts& run) {
  const Json& cards = run.section("gpus");
  if (!cards.is_array()) {
    return std::nullopt;
  }
  if (cards.empty()) {
    return Cards();
  }
  Cards found{.name = text_at(cards.front(), {"name"}), .count = cards.size()};
  found.model = find_gpu_model(found.name);
  found.capability = parse_double(text_at(cards.front(), {"compute_capability"}));
  if (!found.capability && found.model != nullptr) {
    found.capability = found.model->capability;
  }
  return found;
}

bool has_cards(const RunFacts& run) {
  const auto cards = cards_of(run);
  return cards ? cards->count > 0 : run.asked_for_gpus;
}

std::optional<bool> used_a_card(const RunFacts& run) {
  const Json& cards = value_at(run.usage, {"gpus"});
  size_t unused = 0;
  for (const Json& card : cards) {
    if (value_at(card, {"used"}) == true) {
      return true;
    }
    unused += value_at(card, {"used"}) == false ? 1 : 0;
  }
  return unused > 0 && unused == cards.size() ? std::optional(false) : std::nullopt;
}

std::optional<int> cuda_major(const RunFacts& run) {
  if (const auto major =
          leading_number(text_at(run.section("frameworks"), {"torch", "cuda_version"}))) {
    return major;
  }
  for (const auto& [name, version] : texts_of(run.section("packages"))) {
    if (const auto major = cuda_major_of_package(name, version)) {
      return major;
    }
  }
  return leading_number(text_at(run.section("libraries"), {"libcudart", "version"}));
}

bool asks_for_half_precision(const RunFacts& run) {
  const auto names_half = [](const std::string& text) {
    return has_listed_word(text, "fp16 bf16 float16 bfloat16 half amp autocast");
  };
  return names_half(text_at(run.section("frameworks"), {"tensorflow", "mixed_precision"})) ||
         std::ranges::any_of(run.params, [&](const auto& param) {
           const std::string value = to_lower(param.second);
           return names_half(value) ||
                  (plain_name(param.first) == "precision" && value.starts_with("16")) ||
                  (names_half(param.first) && !is_listed(value, "false 0 no off none"));
         });
}

std::optional<Counted> threads_of(const RunFacts& run) {
  for (const auto& [framework, source] :
       {std::pair{"torch", "PyTorch's setting"}, std::pair{"tensorflow", "TensorFlow's setting"}}) {
    if (const auto count = number_at(run.section("frameworks"), {framework, "threads"});
        count && *count > 0) {
      return Counted{*count, source};
    }
  }
  const StringMap variables = variables_of(run);
  for (const std::string_view name : split_words(thread_variables)) {
    if (const auto count = leading_number(value_of(variables, name)); count && *count > 0) {
      return Counted{static_cast<double>(*count), std::string(name)};
    }
  }
  return std::nullopt;
}

std::optional<Counted> cores_of(const RunFacts& run) {
  const auto usable = number_at(run.section("cpu"), {"usable_cores"});
  if (!usable) {
    return std::nullopt;
  }
  Counted cores{*usable, "usable cores"};
  if (const auto quota = number_at(run.section("limits"), {"cpu_quota"});
      quota && *quota <= cores.value) {
    cores = {*quota, "its cgroup's quota"};
  }
  if (const auto bound = number_at(run.usage, {"affinity_cores", "mean"});
      bound && std::round(*bound) < cores.value) {
    cores = {std::round(*bound), "the affinity of its processes"};
  }
  return cores;
}

std::optional<double> busy_cores(const RunFacts& run) {
  if (const auto seconds = number_at(run.usage, {"cpu_seconds"}); seconds && run.duration > 0.0) {
    return *seconds / run.duration.value_or(1);
  }
  return number_at(run.usage, {"cpu_cores", "mean"});
}

std::optional<Counted> param_among(const RunFacts& run, std::string_view names) {
  for (const std::string_view wanted : split_words(names)) {
    for (const auto& [name, text] : run.params) {
      if (const auto value = parse_double(text);
          value && std::isfinite(*value) && *value > 0 && plain_name(name) == wanted) {
        return Counted{*value, name};
      }
    }
  }
  return std::nullopt;
}

std::optional<Counted> workers_of(const RunFacts& run) {
  const Json& torch = value_at(run.section("frameworks"), {"torch"});
  if (const auto count = number_at(torch, {"world_size"}); count > 1.0) {
    return Counted{count.value_or(1), "torch.distributed"};
  }
  if (const auto count = number_at(run.section("workers"), {"count"}); count > 1.0) {
    return Counted{count.value_or(1), "its launcher"};
  }
  // In a PyTorch script that runs as one process, `workers` are the data loader's.
  if (auto param = param_among(run, worker_params);
      param && (torch.is_null() || plain_name(param->source) != "workers")) {
    return param;
  }
  if (const auto count = run.log.number_after(
          {"all distributed processes registered. starting with", "world_size", "world size"});
      count > 0) {
    return Counted{static_cast<double>(count.value_or(1)), "its log"};
  }
  if (const auto line = run.log.line_with({"initializing distributed: global_rank:"})) {
    if (const auto count = integer_from(*line, line->rfind('/') + 1); count > 0) {  // MEMBER: 1/4
      return Counted{static_cast<double>(count.value_or(1)), "its log"};
    }
  }
  if (run.nodes > 1) {
    return Counted{static_cast<double>(run.nodes), run.is_imported ? "its log" : "its nodes"};
  }
  if (const auto cards = cards_of(run);
      cards && cards->count > 1 && run.log.line_with({"was asked to gather along dimension 0"})) {
    return Counted{static_cast<double>(cards->count), "DataParallel"};
  }
  return std::nullopt;
}

double worker_count(const RunFacts& run) {
  return workers_of(run).value_or(Counted{1}).value;
}

StringMap variables_of(const RunFacts& run) {
  StringMap variables = texts_of(run.section("env"));
  variables.insert(run.declared_env.begin(), run.declared_env.end());
  return variables;
}

StringMap texts_of(const Json& object) {
  StringMap texts;
  if (object.is_object()) {
    for (const auto& [name, value] : object.items()) {
      texts[name] = text_at(value, {});
    }
  }
  return texts;
}

}  // namespace jobctl::explain
