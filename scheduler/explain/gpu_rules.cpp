#include <algorithm>

#include <fmt/core.h>

#include "scheduler/explain/clues.hpp"
#include "scheduler/explain/rules.hpp"
#include "scheduler/explain/setup.hpp"
#include "scheduler/explain/speed.hpp"
#include "scheduler/explain/words.hpp"

namespace jobctl::explain {
namespace {

constexpr std::string_view unused_advice =
    "Print torch.cuda.is_available(), or its like, at the start, and make the script fail without "
    "a GPU. Check that the framework's CUDA build supports the card and its driver.";

bool says_it_has_a_card(const RunFacts& run) {
  return run.log
      .line_with({"created tensorflow device", "created device /job:",
                  "gpu available: true, used: true", "gpu available: true (cuda), used: true"})
      .has_value();
}

Clues signs_of_no_use(const RunFacts& run) {
  Clues clues;
  size_t idle = 0;
  for (const Json& card : value_at(run.usage, {"gpus"})) {
    idle += value_at(card, {"used"}) == false ? 1 : 0;
  }
  if (idle > 0) {
    const size_t all = value_at(run.usage, {"gpus"}).size();
    clues.add("",
              fmt::format("none of its processes ever held memory on {}",
                          all == 1 ? "the card" : fmt::format("{} of the {} cards", idle, all)),
              0, weight::proven);
  }
  // One library may announce the CPU while the trainer uses the GPU.
  if (used_a_card(run) == true || (cards_of(run) && !has_cards(run))) {
    return clues;
  }
  if (const auto line = run.log.line_with(
          {"skipping registering gpu devices", "cannot dlopen some gpu libraries",
           "could not find cuda drivers", "the nvidia driver on your system is too old",
           "gpu available but not used", "falling back to cpu",
           "cuda-enabled jaxlib is not installed"});
      line && (idle > 0 || !says_it_has_a_card(run))) {
    clues.add("", Subject{run}.quote(*line), 0, weight::open);
  }
  const Json& frameworks = run.section("frameworks");
  if (has_cards(run) && !run.is_active() && frameworks.size() == 1 &&
      (value_at(frameworks, {"torch", "cuda_initialized"}) == false ||
       value_at(frameworks, {"jax", "backend"}) == "cpu")) {
    clues.add("", fmt::format("{}'s framework never initialised CUDA", run.label), 0, weight::good);
  }
  const Cards cards = cards_of(run).value_or(Cards());
  if (const auto cuda = cuda_major(run);
      cuda && cards.model != nullptr && cards.model->last_cuda > 0 &&
      *cuda > cards.model->last_cuda && !says_it_has_a_card(run)) {
    clues.add("",
              fmt::format("{}'s packages are built for CUDA {}, which cannot use a {}", run.label,
                          *cuda, cards.name),
              0, weight::strong);
  }
  return clues;
}

// The largest such figure among the run's cards.
double worst_of_cards(const RunFacts* run, std::initializer_list<std::string> path) {
  double worst = 0;
  if (run != nullptr) {
    for (const Json& card : value_at(run->usage, {"gpus"})) {
      worst = std::max(worst, number_at(card, path).value_or(0));
    }
  }
  return worst;
}

double of_first_card(const RunFacts& run, const char* key) {
  const Json& cards = run.section("gpus");
  return cards.is_array() && !cards.empty() ? number_at(cards.front(), {key}).value_or(0) : 0;
}

std::string which_cards(const Cards& in_a, const Cards& in_b) {
  return fmt::format("A ran on {} and B on {}", in_a.text(), in_b.text());
}

Strings hardware_evidence(const Pair& pair, const Cards& in_a, const Cards& in_b) {
  Strings evidence{which_cards(in_a, in_b)};
  if (pair.a.probe && pair.b.probe) {
    evidence.push_back(fmt::format(
        "the reference job takes {:.3g} ms a step on A's and {:.3g} ms on B's (runs {} and {})",
        pair.a.probe->ms_per_step, pair.b.probe->ms_per_step, pair.a.probe->run,
        pair.b.probe->run));
  }
  if (in_a.model == nullptr || in_b.model == nullptr) {
    return evidence;
  }
  evidence.push_back(fmt::format("a card's peak in fp32 is {} TFLOPS for A and {} for B",
                                 in_a.model->fp32_tflops, in_b.model->fp32_tflops));
  if (const double ratio = peak_ratio(pair.a, pair.b, true).value_or(1);
      in_a.model->tensor_tflops + in_b.model->tensor_tflops > 0) {
    const bool were_used = asks_for_half_precision(pair.a) && asks_for_half_precision(pair.b);
    evidence.push_back(fmt::format("with tensor cores the peaks are {} apart, {}",
                                   times(std::max(ratio, 1 / ratio)),
                                   were_used ? "and the job asks for half precision"
                                             : "but only if the job used half precision or TF32"));
  }
  if (in_a.model->words == "k80" || in_b.model->words == "k80") {
    evidence.emplace_back(
        "a K80 board is two devices, and one of them is half of what is advertised");
  }
  return evidence;
}

}  // namespace

Suspicion gpu_is_unused(const Subject& subject) {
  const Clues clues = signs_of_no_use(subject.run);
  if (clues.empty() || (subject.other != nullptr && !signs_of_no_use(*subject.other).empty())) {
    return std::nullopt;
  }
  Suspicion found = clues.accuse("gpu-unused", "", std::string(unused_advice));
  if (found) {
    found->is_fault = found->on_speed >= weight::likely;
    found->summary =
        fmt::format("{} {} its GPU: {}.", subject.run.label,
                    found->is_fault ? "did not use" : "may not have used", clues.lead());
  }
  return found;
}

Suspicion gpu_may_be_unused(const Pair& pair) {
  const RunFacts* slow = pair.slower();
  if (slow == nullptr || !pair.speed || !pair.speed->unexplained_ratio || !has_cards(*slow) ||
      used_a_card(*slow) || says_it_has_a_card(*slow)) {
    return std::nullopt;
  }
  const double rest =
      slow == &pair.b ? *pair.speed->unexplained_ratio : 1 / *pair.speed->unexplained_ratio;
  if (rest < 3) {
    return std::nullopt;
  }
  const Cards cards = cards_of(*slow).value_or(Cards());
  Suspect suspect{.cause = "gpu-unused",
                  .on_speed = weight::weak,
                  .summary = fmt::format(
                      "{} may have run on the CPU: it took {} as long as its card accounts for.",
                      slow->label, times(rest)),
                  .evidence = {fmt::format("nothing shows that {} used its GPU", slow->label)},
                  .advice = std::string(unused_advice)};
  if (const int last = cards.model == nullptr ? 0 : cards.model->last_cuda;
      last > 0 && cuda_major(*slow).value_or(last + 1) > last) {
    suspect.on_speed = weight::open + 0.05;
    suspect.evidence.push_back(fmt::format(
        "CUDA {} and later cannot use a {} at all, and frameworks then fall back to the CPU",
        last + 1, cards.name));
  }
  return suspect;
}

Suspicion gpu_model_differs(const Pair& pair) {
  const auto in_a = cards_of(pair.a);
  const auto in_b = cards_of(pair.b);
  if (!in_a || !in_b || in_a->text() == in_b->text() ||
      (in_a->model != nullptr && in_a->model == in_b->model && in_a->count == in_b->count)) {
    return std::nullopt;
  }
  const std::string which = which_cards(*in_a, *in_b);
  Suspect suspect{
      .cause = "gpu-model",
      .on_results =
          in_a->name == in_b->name ? 0 : pair.by_parting(weight::good, weight::weak, weight::open),
      .summary = which + ", whose kernels round differently.",
      .evidence = hardware_evidence(pair, *in_a, *in_b),
      .advice = "Ask for one model, as with `--gpus T4:1`. `jobctl probe` measures each provider."};
  const RunFacts* slow = pair.slower();
  if (slow == nullptr || !pair.speed) {
    return suspect;
  }
  const auto toward_slow = [&](double ratio) { return slow == &pair.b ? ratio : 1 / ratio; };
  const double total = toward_slow(pair.speed->ratio);
  if (!pair.speed->hardware_ratio) {
    suspect.on_speed = has_cards(*slow) ? weight::open : weight::good;
    suspect.summary = which + "; how much that accounts for is not known.";
  } else if (const double share = toward_slow(*pair.speed->hardware_ratio); share >= 1.15) {
    const bool is_most = total / share < 1.5;
    suspect.on_speed = is_most ? weight::strong : weight::likely + 0.02;
    suspect.summary =
        share >= total
            ? fmt::format("{}, which can account for up to {}.", which, times(share))
            : fmt::format(
                  "{}, which accounts for about {} of the {}{}.", which, times(share), times(total),
                  is_most ? "" : fmt::format("; about {} is unexplained", times(total / share)));
  }
  return suspect;
}

Suspicion gpu_is_shared(const Subject& subject) {
  const double others = worst_of_cards(&subject.run, {"foreign_processes", "mean"});
  if (others < 0.2 || worst_of_cards(subject.other, {"foreign_processes", "mean"}) > others / 2) {
    return std::nullopt;
  }
  return Suspect{
      .cause = "gpu-contention",
      .on_speed = weight::strong,
      .summary = fmt::format("{} shared its card with another process.", subject.run.label),
      .evidence = {fmt::format("its card had {:.1f} other processes on average, and up to {}",
                               others, worst_of_cards(&subject.run, {"foreign_processes", "max"}))},
      .advice =
          "Book a whole card, and see in `nvidia-smi` who starts work on it outside the queue.",
      .is_fault = true};
}

Suspicion gpu_is_throttled(const Subject& subject) {
  const RunFacts& run = subject.run;
  const double clock = worst_of_cards(&run, {"clock_mhz", "mean"});
  const double full_clock = of_first_card(run, "max_clock_mhz");
  const bool is_slowed = clock > 0 && clock < 0.6 * full_clock;
  Clues clues;
  for (const std::string reason : {"hw_thermal", "sw_thermal", "hw_power_brake", "hw_slowdown",
                                   "sw_power_cap", "application_clocks"}) {
    const double share = worst_of_cards(&run, {"throttle_reasons", reason});
    // Any card under full load is at its power cap.
    const bool is_ordinary = is_listed(reason, "sw_power_cap application_clocks") && !is_slowed;
    const bool is_shared =
        worst_of_cards(subject.other, {"throttle_reasons", reason}) > share / 2 &&
        worst_of_cards(subject.other, {"clock_mhz", "mean"}) < 1.25 * clock + 1;
    if (share >= 0.1 && !is_ordinary && !is_shared) {
      clues.add(reason,
                fmt::format("{} held its clock down {} of the time", reason, percent(share)), 0,
                share >= 0.3 ? weight::strong : weight::open);
    }
  }
  if (subject.other != nullptr &&
      cards_of(run).value_or(Cards()).name == cards_of(*subject.other).value_or(Cards()).name) {
    const double limit = of_first_card(run, "power_limit_watts");
    if (const double usual = of_first_card(*subject.other, "power_limit_watts");
        limit > 0 && limit < 0.8 * usual) {
      clues.add("a power limit",
                fmt::format("its power limit is {} W, and the other's {} W", limit, usual), 0,
                weight::fair);
    }
  }
  Suspicion found = clues.accuse(
      "gpu-throttled", fmt::format("{}'s card was throttled, by {}.", run.label, clues.names()),
      "Check its cooling and its power limit: `nvidia-smi -q -d PERFORMANCE,POWER`.");
  if (found && clock > 0 && full_clock > 0) {
    found->evidence.push_back(fmt::format("it ran at {:.0f} of {:.0f} MHz, and at up to {:.0f} °C",
                                          clock, full_clock,
                                          worst_of_cards(&run, {"temperature_celsius", "max"})));
    found->is_fault = found->on_speed >= weight::strong;
  }
  return found;
}

}  // namespace jobctl::explain
