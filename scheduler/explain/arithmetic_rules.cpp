#include <algorithm>

#include <fmt/core.h>

#include "scheduler/explain/clues.hpp"
#include "scheduler/explain/curves.hpp"
#include "scheduler/explain/rules.hpp"
#include "scheduler/explain/setup.hpp"
#include "scheduler/explain/words.hpp"

namespace jobctl::explain {
namespace {

constexpr double first_with_tensor_cores = 7.0;
constexpr double first_with_tf32 = 8.0;

std::vector<Changed> changed_variables(const Pair& pair, std::string_view names) {
  if (!pair.both_have("env")) {
    return {};
  }
  auto changes = changes_between(variables_of(pair.a), variables_of(pair.b));
  std::erase_if(changes, [&](const Changed& change) { return !is_listed(change.name, names); });
  return changes;
}

// Of the frameworks that both runs imported: "torch.cudnn_tf32".
std::vector<Changed> changed_settings(const Pair& pair, std::string_view names) {
  std::vector<Changed> changes;
  for (const auto& [framework, settings] : pair.a.section("frameworks").items()) {
    const Json& theirs = value_at(pair.b.section("frameworks"), {framework});
    for (const Changed& change : changes_between(texts_of(settings), texts_of(theirs))) {
      if (is_listed(change.name, names) && !change.a.empty() && !change.b.empty()) {
        changes.push_back({framework + "." + change.name, change.a, change.b});
      }
    }
  }
  return changes;
}

// What only changes the order of sums shows as rounding at first, but the first point that a job
// reports may come after training has amplified that.
double weight_of_rounding(const Pair& pair, double if_it_fits) {
  const bool on_cards = used_a_card(pair.a).value_or(has_cards(pair.a)) &&
                        used_a_card(pair.b).value_or(has_cards(pair.b));
  const double fit = pair.by_parting(if_it_fits, weight::weak, weight::open);
  return on_cards ? std::min(fit, weight::weak) : fit;
}

std::string counts_text(const Counted& a, const Counted& b) {
  return a.source == b.source
             ? fmt::format("{} in A and {} in B, by {}", a.value, b.value, a.source)
             : fmt::format("{} in A ({}) and {} in B ({})", a.value, a.source, b.value, b.source);
}

std::string vector_flags(const RunFacts& run) {
  Strings flags;
  for (const Json& flag : value_at(run.section("cpu"), {"flags"})) {
    if (is_listed(text_at(flag, {}), "avx avx2 fma avx512f avx512_bf16 amx_bf16 asimd sve")) {
      flags.push_back(text_at(flag, {}));
    }
  }
  std::ranges::sort(flags);
  return join(flags, " ");
}

// What follows the fragment on its line, which has the instruction sets.
std::string announced(const RunFacts& run, std::string_view fragment) {
  const std::string line = to_lower(run.log.line_with({fragment}).value_or(""));
  const size_t at = line.find(fragment);
  return at == std::string::npos ? "" : std::string(trim(line.substr(at + fragment.size())));
}

std::optional<double> capability_of(const RunFacts& run) {
  return used_a_card(run) == false ? std::nullopt : cards_of(run).value_or(Cards()).capability;
}

// Why a run computed in TF32; empty if it did not, or nothing tells.
std::string reason_for_tf32(const RunFacts& run) {
  if (const auto line = run.log.line_with({"tensorfloat-32 will be used"})) {
    return Subject{run}.quote(*line);
  }
  if (capability_of(run).value_or(0) < first_with_tf32 ||
      value_of(variables_of(run), "NVIDIA_TF32_OVERRIDE") == "0") {
    return "";
  }
  for (const auto& [framework, setting] :
       {std::pair{"torch", "matmul_tf32"}, {"torch", "cudnn_tf32"}, {"tensorflow", "tf32"}}) {
    if (value_at(run.section("frameworks"), {framework, setting}) == true) {
      return fmt::format("{}'s card has TF32, and {}.{} is on", run.label, framework, setting);
    }
  }
  return "";
}

void add_tf32_of_cards(const Pair& pair, Clues& clues) {
  for (const RunFacts* run : {&pair.a, &pair.b}) {
    const RunFacts& other = pair.other_than(*run);
    const bool lacks_it = cards_of(other) && capability_of(other).value_or(0) < first_with_tf32;
    const std::string reason = reason_for_tf32(*run);
    if (!reason.empty() && reason_for_tf32(other).empty()) {
      const double on_results = lacks_it ? weight::good : weight::likely;
      clues.add("TF32", fmt::format("only {} has signs of TF32", run->label), on_results,
                weight::open);
      clues.add("TF32", reason, on_results);
    } else if (capability_of(*run) >= first_with_tf32 && run->log.line_with({"gpu available: "}) &&
               Subject{other, run}.own_line({"set_float32_matmul_precision"})) {
      clues.add("TF32",
                fmt::format("only {} has Lightning's hint that TF32 is off for matrix products",
                            other.label),
                weight::fair, weight::open);
    } else if (lacks_it && has_cards(other) && capability_of(*run) >= first_with_tf32 &&
               run->section("frameworks").is_null()) {
      clues.add("TF32",
                fmt::format("only {}'s card has TF32, which frameworks use for convolutions "
                            "unless told not to",
                            run->label),
                weight::open, weight::weak);
    }
  }
}

}  // namespace

bool sets_precision(const Changed& param) {
  return has_listed_word(param.name, "dtype fp16 bf16 tf32 amp autocast") ||
         is_listed(plain_name(param.name), "precision mixed_precision matmul_precision half");
}

Suspicion threads_differ(const Pair& pair) {
  const double on_results = weight_of_rounding(pair, weight::strong + 0.03);
  auto in_a = threads_of(pair.a);
  auto in_b = threads_of(pair.b);
  const bool is_chosen = in_a || in_b;
  // Left alone, libraries start a thread for each core.
  in_a = in_a ? in_a : cores_of(pair.a);
  in_b = in_b ? in_b : cores_of(pair.b);
  Clues clues;
  if (in_a && in_b && in_a->value != in_b->value && (!is_chosen || pair.both_have("env"))) {
    const RunFacts& with_fewer = in_a->value < in_b->value ? pair.a : pair.b;
    const bool was_slowed = is_chosen && pair.slower() == &with_fewer && !has_cards(with_fewer);
    clues.add("", counts_text(*in_a, *in_b),
              is_chosen ? on_results : std::min(on_results, weight::good - 0.02),
              was_slowed ? weight::good + 0.02 : 0);
  }
  const bool is_told_by_framework =
      in_a && in_b && in_a->source.ends_with("setting") && in_b->source.ends_with("setting");
  for (const Changed& change : changed_variables(pair, thread_variables)) {
    const bool is_told = !clues.empty() && (in_a.value_or(Counted()).source == change.name ||
                                            in_b.value_or(Counted()).source == change.name);
    // A framework's own count overrules them, but another library may still follow them.
    if (!is_told) {
      clues.add(change.name, change.text(),
                is_told_by_framework ? std::min(on_results, weight::weak) : on_results - 0.02);
    }
  }
  for (const Subject& subject : {Subject{pair.a, &pair.b}, Subject{pair.b, &pair.a}}) {
    if (!clues.empty() && subject.own_line({"setting omp_num_threads environment variable"})) {
      clues.add("", fmt::format("torchrun set OMP_NUM_THREADS=1 in {}", subject.run.label),
                std::min(on_results - 0.03, weight::open));
    }
  }
  return clues.accuse(
      "threads",
      fmt::format("The runs used different numbers of threads: {}.{}", clues.lead(),
                  pair.results_differ == true ? " That changes the order of sums." : ""),
      "Give the job `--cpus N`, which sets the thread variables, or set OMP_NUM_THREADS in `env`.");
}

Suspicion instruction_set_differs(const Pair& pair) {
  const double on_results = weight_of_rounding(pair, weight::strong - 0.02);
  Clues clues;
  for (const auto& changes : {changed_variables(pair, instruction_set_variables),
                              changed_settings(pair, "cpu_capability")}) {
    for (const Changed& change : changes) {
      clues.add(change.name, change.text(), on_results, weight::open);
    }
  }
  const auto of_cpu = [&](const char* name, const char* key) {
    return Changed{name, text_at(pair.a.section("cpu"), {key}),
                   text_at(pair.b.section("cpu"), {key})};
  };
  const auto of_logs = [&](std::string_view fragment) {
    return Changed{"the instruction set in the log", announced(pair.a, fragment),
                   announced(pair.b, fragment)};
  };
  for (const Changed& change :
       {Changed{"the vector instruction set", vector_flags(pair.a), vector_flags(pair.b)},
        of_cpu("the architecture", "arch"), of_cpu("the CPU's maker", "vendor"),
        of_logs("was not compiled to use:"), of_logs("onednn_verbose,info,cpu,isa:"),
        of_logs("to enable the following instructions:")}) {
    if (!change.a.empty() && !change.b.empty() && change.a != change.b) {
      clues.add(change.name, change.text(), on_results - 0.02,
                has_cards(pair.a) ? 0 : weight::weak);
    }
  }
  return clues.accuse(
      "cpu-isa",
      fmt::format("Libraries chose other CPU kernels, which round differently: {}.", clues.lead()),
      "Hold both to one set, as with ATEN_CPU_CAPABILITY=avx2, MKL_CBWR=AVX2 and "
      "OPENBLAS_CORETYPE=Haswell, or compare over seeds.");
}

Suspicion precision_differs(const Pair& pair) {
  const bool has_tf32 = std::max(capability_of(pair.a), capability_of(pair.b)) >= first_with_tf32;
  Clues clues;
  for (const Changed& change : changed_params(pair)) {
    if (sets_precision(change)) {
      clues.add(change.name, change.text(), weight::strong + 0.04, weight::good);
    }
  }
  for (const Changed& change : changed_settings(pair, "default_dtype x64 mixed_precision")) {
    clues.add(change.name, change.text(), weight::strong + 0.04, weight::good);
  }
  for (const Changed& change :
       changed_settings(pair, "matmul_tf32 cudnn_tf32 tf32 matmul_precision")) {
    clues.add(change.name, change.text(), has_tf32 ? weight::strong + 0.04 : weight::open,
              has_tf32 ? weight::good : 0);
  }
  for (const Changed& change : changed_variables(pair, precision_variables)) {
    const bool takes_effect =
        has_tf32 || !contains(change.name, "TF32") || pair.project.mentions(change.name);
    clues.add(change.name, change.text(), takes_effect ? weight::good + 0.05 : weight::faint,
              takes_effect ? weight::likely : 0);
  }
  for (const Changed& change :
       changed_settings(pair, "deterministic cudnn_deterministic cudnn_benchmark cudnn_enabled")) {
    const bool takes_effect = has_cards(pair.a) || has_cards(pair.b);
    clues.add(
        change.name, change.text() + ", which selects other kernels",
        pair.by_parting(takes_effect ? weight::good : weight::open, weight::weak, weight::open),
        takes_effect ? weight::likely : 0);
  }
  add_tf32_of_cards(pair, clues);
  return clues.accuse(
      "precision", fmt::format("The runs did not compute alike: {}.", clues.lead()),
      fmt::format("Use one precision in both.{}", contains(to_lower(clues.names()), "tf32")
                                                      ? " NVIDIA_TF32_OVERRIDE=0 turns TF32 off."
                                                      : ""));
}

Suspicion half_precision_fails(const Subject& subject) {
  const RunFacts& run = subject.run;
  const auto lacks_tensor_cores = [](const RunFacts& which) {
    return asks_for_half_precision(which) &&
           capability_of(which).value_or(first_with_tensor_cores) < first_with_tensor_cores;
  };
  const auto diverged_at = [](const RunFacts& which) {
    const auto loss = which.curves.find(training_loss(which));
    return loss == which.curves.end() ? std::nullopt : first_non_finite_step(loss->second);
  };
  Clues clues;
  if (lacks_tensor_cores(run) &&
      (subject.other == nullptr || !lacks_tensor_cores(*subject.other))) {
    clues.add("",
              fmt::format("{} asks for half precision on a card without tensor cores", run.label),
              weight::open, weight::fair);
  }
  if (const auto line =
          subject.own_line({"(mixed_float16): warning", "amp will be disabled during training"})) {
    clues.add("", subject.quote(*line), weight::open, weight::fair);
  }
  // A few overflows are how a loss scale is found; they matter once the loss is lost.
  if (const auto step = diverged_at(run);
      step && (subject.other == nullptr || !diverged_at(*subject.other))) {
    const auto overflow = run.log.line_with({"gradient overflow", "reducing loss scale to"});
    const bool in_half = overflow || asks_for_half_precision(run) || !clues.empty();
    clues.add("",
              fmt::format("{}'s loss is not finite from step {}{}", run.label, *step,
                          in_half ? ", in half precision" : ""),
              in_half ? weight::good : weight::weak);
    if (overflow) {
      clues.add("", subject.quote(*overflow), weight::open);
    }
  } else if (const auto line = subject.own_line({"nan or inf found in input tensor"})) {
    clues.add("", subject.quote(*line), weight::weak);
  }
  return clues.accuse("precision", fmt::format("Precision may have failed: {}.", clues.lead()),
                      "Try fp32, or bf16 on a card that has it. If the loss still overflows, lower "
                      "the learning rate.");
}

}  // namespace jobctl::explain
