#include "scheduler/imports/ranks.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "common/base/text.hpp"
#include "scheduler/metrics/log_line.hpp"

namespace jobctl::imports {
namespace {

// Sorts as ranks do, and is equal for two labels of one worker.
struct Place {
  bool follows_chief = true;
  int64_t number = 0;
  std::string pod;
  int64_t process = 0;  // on its machine

  bool operator<(const Place& other) const {
    return std::tie(follows_chief, number, pod, process) <
           std::tie(other.follows_chief, other.number, other.pod, other.process);
  }
};

// "worker 1" and "rank 1" are one worker, unless there is a master that shifts the numbers.
Place place_of(const std::string& label, bool has_master) {
  const auto words = split_words(label);
  const auto number = [&](size_t index) {
    return index < words.size() ? parse_integer(words[index]).value_or(0) : 0;
  };
  if (words[0] == "pod") {
    return {.pod = std::string(words.size() > 1 ? words[1] : ""), .process = number(3)};
  }
  if (words[0] == "rank" && has_master) {
    return {number(1) > 0, std::max<int64_t>(number(1) - 1, 0)};
  }
  return {words[0] != "master", number(1), "", number(3)};
}

bool is_plainly_numbered(const std::string& label) {
  return split_words(label).size() == 2 &&
         (label.starts_with("rank ") || label.starts_with("worker "));
}

// Launchers tag only some lines, such as the tracebacks of PyTorch's other ranks.
bool is_chief_unlabelled(const Log& log) {
  int64_t balance = 0;
  for (const Line& line : log.lines) {
    if (line.reports) {
      balance += line.label == 0 ? 1 : -1;
    }
  }
  return balance > 0;
}

std::map<Place, std::vector<uint32_t>> labels_by_place(const Log& log, bool has_master) {
  std::map<Place, std::vector<uint32_t>> labels;
  for (uint32_t label = 0; label < log.labels.size(); ++label) {
    if (metrics::is_trainer(log.labels[label])) {
      labels[place_of(log.labels[label], has_master)].push_back(label);
    }
  }
  return labels;
}

}  // namespace

Ranks split_by_worker(const Log& log) {
  const bool has_master = std::ranges::any_of(
      log.labels, [](const std::string& label) { return label.starts_with("master "); });
  const auto places = labels_by_place(log, has_master);
  Ranks ranks;
  if (places.empty() ||
      (!has_master && places.begin()->first.number > 0 && is_chief_unlabelled(log))) {
    ranks.workers.emplace_back();
  }
  std::vector<size_t> rank_of_label(log.labels.size());
  for (const auto& [place, labels] : places) {
    const std::string& label = log.labels[labels.front()];
    // Where the numbers are the ranks, one that printed nothing keeps its place.
    const bool counts_from_zero =
        !has_master && is_plainly_numbered(label) &&
        place.number < std::ssize(ranks.workers) + 64 && !ranks.workers.empty() &&
        (ranks.workers[0].label.empty() || places.begin()->first.number == 0);
    if (counts_from_zero && ranks.workers.size() < most_workers) {
      ranks.workers.resize(std::max(ranks.workers.size(), static_cast<size_t>(place.number)));
    }
    for (const uint32_t each : labels) {
      rank_of_label[each] = ranks.workers.size();
    }
    ranks.workers.push_back({label});
  }
  for (const Line& line : log.lines) {
    const bool is_server = log.labels[line.label].starts_with("ps ") && !places.empty();
    (is_server ? ranks.of_parameter_servers : ranks.workers[rank_of_label[line.label]].lines)
        .push_back(&line);
  }
  return ranks;
}

}  // namespace jobctl::imports
