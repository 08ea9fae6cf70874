#include "scheduler/metrics/worker_names.hpp"

#include <array>
#include <functional>

#include "scheduler/metrics/scan.hpp"
#include "scheduler/metrics/vocabulary.hpp"

namespace jobctl::metrics {
namespace {

using Scope = WorkerName::Scope;

std::string_view role_called(std::string_view word) {
  if (is_one_of(word, {"worker", "replica"})) {
    return "worker";
  }
  if (is_one_of(word, {"master", "chief"})) {
    return "master";
  }
  for (const std::string_view role : {"rank", "ps", "evaluator"}) {
    if (is_one_of(word, {role})) {
      return role;
    }
  }
  return {};
}

// Empty unless there are one to six digits at `at`.
std::string_view number_at(std::string_view text, size_t at) {
  const size_t length = skip_while(text, at, is_digit) - at;
  return length > 0 && length <= 6 ? text.substr(at, length) : std::string_view();
}

size_t end_within(std::string_view text, std::string_view part) {
  return static_cast<size_t>(part.data() - text.data()) + part.size();
}

// "worker-replica-1"; or "workerpool1-0", as Vertex AI keeps each role in a pool of a fixed number.
WorkerName replica_name(std::string_view text) {
  const std::string_view word = text.substr(0, skip_while(text, 0, is_letter));
  const std::string_view rest = text.substr(word.size());
  WorkerName name{.scope = Scope::replica};
  if (rest.starts_with("-replica-")) {
    name.role = role_called(word);
    name.which = number_at(rest, 9);
  } else if (word == "workerpool" && is_among(char_at(rest, 0), "0123") &&
             char_at(rest, 1) == '-') {
    constexpr std::array<std::string_view, 4> pools = {"master", "worker", "ps", "evaluator"};
    name.role = pools.at(static_cast<size_t>(rest[0] - '0'));
    name.which = number_at(rest, 2);
  }
  name.length = name.role.empty() || name.which.empty() ? 0 : end_within(text, name.which);
  return name;
}

// "worker 1", "Rank: 0", "rank 2/8", "worker_1"; with `role`, after whichever word.
WorkerName numbered_role(std::string_view text, std::string_view role = {}) {
  const size_t letters = skip_while(text, 0, is_letter);
  const size_t start = skip_while(text, letters, [](char c) { return is_among(c, " :=#_-"); });
  WorkerName name{.role = role, .which = number_at(text, start)};
  if (name.which.empty() || start > letters + 3) {
    return {};
  }
  name.role = role.empty() ? role_called(text.substr(0, letters)) : role;
  size_t end = start + name.which.size();
  if (char_at(text, end) == '/' && is_digit(char_at(text, end + 1))) {
    end = skip_while(text, end + 1, is_digit);
  }
  name.length = name.role.empty() ? 0 : end;
  return name;
}

// "pod/mnist-worker-1/pytorch"
WorkerName pod_name(std::string_view inside) {
  const std::string_view pod = inside.substr(4, inside.find('/', 4) - 4);
  const size_t last_dash = pod.rfind('-');
  if (last_dash != nowhere && last_dash > 0) {
    const std::string_view ending = pod.substr(pod.rfind('-', last_dash - 1) + 1);
    if (const WorkerName name = numbered_role(ending); name.length == ending.size()) {
      return {name.role, name.which, inside.size(), Scope::replica};
    }
  }
  return {"pod", pod, inside.size(), Scope::pod};
}

WorkerName bracketed_worker(std::string_view text) {
  const size_t close = text.substr(0, 160).find(']');
  if (close == nowhere) {
    return {};
  }
  const std::string_view inside = text.substr(1, close - 1);
  const std::string_view after = text.substr(close + 1);
  if (after.starts_with("<stdout>:") || after.starts_with("<stderr>:")) {
    // [JOB,RANK] of mpirun, [RANK] of horovodrun, [JOB,mpirank:RANK,HOST] of SageMaker
    const size_t start = skip_while(inside, inside.find(',') + 1, std::not_fn(is_digit));
    return {"rank", number_at(inside, start), close + 10, Scope::global};
  }
  const std::string_view word = inside.substr(0, skip_while(inside, 0, is_letter));
  WorkerName name = inside.starts_with("pod/") ? pod_name(inside) : replica_name(inside);
  if (!name) {
    name = numbered_role(inside, is_one_of(word, {"default", "gpu"}) ? "rank" : "");
    name.scope = word == "default" ? Scope::local : Scope::own;
  }
  if (!name || name.length != inside.size()) {
    return {};
  }
  name.length = close + (after.starts_with(':') ? 2 : 1);
  return name;
}

// Ray's "(RayTrainWorker pid=71, ip=10.0.0.2)"
WorkerName ray_worker(std::string_view text) {
  const std::string_view inside = text.substr(0, text.substr(0, 80).find(')') + 1);
  const size_t word_end = skip_to_blank(inside, 0);
  if (!inside.substr(0, word_end).ends_with("Worker") ||
      !inside.substr(word_end).starts_with(" pid=")) {
    return {};
  }
  const size_t start = word_end + 5;
  return {"pid", inside.substr(start, skip_while(inside, start, is_digit) - start), inside.size(),
          Scope::global};
}

WorkerName plain_worker(std::string_view text) {
  WorkerName name = numbered_role(text);
  if (!name) {
    return {};
  }
  const size_t mark = skip_blanks(text, name.length);
  const bool has_mark = is_among(char_at(text, mark), ":|,") || text.substr(mark).starts_with("- ");
  const size_t next = has_mark ? skip_blanks(text, mark + 1) : mark;
  const std::string_view word = text.substr(next, skip_while(text, next, is_letter) - next);
  // "Rank-1: 85.3%" is a score.
  const size_t digits_end = skip_while(text, next, is_digit);
  const bool is_score = digits_end > next && !is_among(char_at(text, digits_end), "-/:");
  if (is_score || (!has_mark && (mark == name.length || counter_named(word) == Counter::none))) {
    return {};
  }
  name.length = has_mark ? mark + 1 : name.length;
  return name;
}

}  // namespace

std::string label_of(const WorkerName& worker) {
  if (!worker) {
    return {};
  }
  std::string_view which = worker.which;
  while (which.size() > 1 && which[0] == '0' && worker.scope != Scope::pod) {
    which.remove_prefix(1);
  }
  std::string label(worker.role);
  return which.empty() ? label : label.append(" ").append(which);
}

WorkerName leading_worker(std::string_view text, bool after_stamp) {
  const char first = lower(char_at(text, 0));
  if (first == '[' || first == '(') {
    return first == '[' ? bracketed_worker(text) : ray_worker(text);
  }
  if (first == 's') {
    const bool is_column = text.starts_with("service\t") || text.starts_with("service  ") ||
                           (after_stamp && text.starts_with("service "));
    return is_column ? WorkerName{"service", {}, 7, Scope::replica} : WorkerName{};
  }
  if (!is_among(first, "wmcrpe")) {
    return {};
  }
  WorkerName name = replica_name(text);
  if (!name) {
    return plain_worker(text);
  }
  // The trials of a tuning job have their number in the next column.
  const size_t trial_end = skip_while(text, name.length + 1, is_digit);
  if (char_at(text, name.length) == '\t' && char_at(text, trial_end) == '\t') {
    name.length = trial_end;
  } else if (char_at(text, name.length) == ':') {
    ++name.length;
  } else if (name.length < text.size() && !is_blank(text[name.length])) {
    return {};
  }
  return name;
}

WorkerName trailing_worker(std::string_view text) {
  size_t end = text.size();
  while (end > 0 && is_blank(text[end - 1])) {
    --end;
  }
  size_t start = end;
  while (start > 0 && is_digit(text[start - 1])) {
    --start;
  }
  if (start == end) {
    const bool is_column = text.substr(0, end).ends_with("\tservice");
    return is_column ? WorkerName{"service", {}, text.size() - end + 8, Scope::replica}
                     : WorkerName{};
  }
  if (start == 0 || text[start - 1] != '-') {
    return {};
  }
  start = text.find_last_of(" \t", start) + 1;
  WorkerName name = replica_name(text.substr(start));
  // The service's own messages speak of replicas: "Waiting for the replica worker-replica-1".
  if (name.length != end - start || text.substr(0, start).ends_with("replica ")) {
    return {};
  }
  while (start > 0 && is_blank(text[start - 1])) {
    --start;
  }
  name.length = text.size() - start;
  return name;
}

WorkerName leading_task_number(std::string_view text) {
  const std::string_view number = number_at(text, skip_blanks(text, 0));
  if (number.empty()) {
    return {};
  }
  const size_t end = end_within(text, number);
  const bool has_colon = text.substr(end).starts_with(": ") || text.substr(end) == ":";
  return has_colon ? WorkerName{"rank", number, end + 1, Scope::global} : WorkerName{};
}

WorkerName worker_field(std::string_view text) {
  // All the keys have a 'k', which is rare in logs.
  for (size_t at = 0; at < text.size(); ++at) {
    if (lower(text[at]) != 'k') {
      continue;
    }
    const auto in_key = [](char c) { return is_alphanumeric(c) || is_among(c, "_-./"); };
    size_t start = at;
    while (start > 0 && in_key(text[start - 1])) {
      --start;
    }
    at = skip_while(text, at, in_key);
    const std::string_view key = text.substr(start, at - start);
    const bool is_rank = is_one_of(key, {"rank", "global_rank", "world_rank"});
    const size_t sign = skip_while(text, at, [](char c) { return is_quote(c) || c == ' '; });
    if (!is_among(char_at(text, sign), "=:") ||
        (!is_rank && !is_one_of(key, {"worker", "worker_id", "worker_index", "task_index"}))) {
      continue;
    }
    const std::string_view number = number_at(text, skip_blanks(text, sign + 1));
    const size_t end = number.empty() ? 0 : end_within(text, number);
    if (end > 0 && !is_alphanumeric(char_at(text, end)) && char_at(text, end) != '.') {
      return {is_rank ? "rank" : "worker", number, end - start, Scope::field};
    }
  }
  return {};
}

}  // namespace jobctl::metrics
