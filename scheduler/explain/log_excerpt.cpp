#include "scheduler/explain/log_excerpt.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstring>

#include "scheduler/explain/words.hpp"
#include "scheduler/explain/worker_traces.hpp"

namespace jobctl::explain {
namespace {

// memmem is many times faster than find, which stops at every occurrence of the first letter.
size_t search(std::string_view text, std::string_view fragment, size_t from = 0) {
  const void* found =
      memmem(text.data() + from, text.size() - from, fragment.data(), fragment.size());
  return found == nullptr ? std::string_view::npos
                          : static_cast<size_t>(static_cast<const char*>(found) - text.data());
}

std::string_view value_text(std::string_view text, size_t position) {
  return text.substr(std::min(text.size(), text.find_first_not_of(" \t=:'\"", position)));
}

bool has_digit_at(std::string_view text, size_t position) {
  return position < text.size() && std::isdigit(static_cast<unsigned char>(text[position])) != 0;
}

}  // namespace

void LogExcerpt::add_node(std::string text, bool is_whole) {
  std::string lowered = to_lower(text);
  auto all = std::make_shared<std::vector<Node>>(*nodes_);
  all->push_back({std::move(text), std::move(lowered)});
  nodes_ = std::move(all);
  workers_.reset();
  is_whole_ = is_whole_ && is_whole;
}

const std::vector<WorkerTrace>& LogExcerpt::workers() const {
  if (!workers_) {
    workers_ = std::make_shared<const std::vector<WorkerTrace>>(worker_traces(*this));
  }
  return *workers_;
}

std::optional<std::string> LogExcerpt::line_with(
    std::initializer_list<std::string_view> fragments) const {
  for (const std::string_view fragment : fragments) {
    for (const Node& node : nodes()) {
      if (const size_t at = search(node.lowered, fragment); at != std::string_view::npos) {
        return quotable(line_around(node.text, at));
      }
    }
  }
  return std::nullopt;
}

std::optional<int64_t> LogExcerpt::number_after(
    std::initializer_list<std::string_view> fragments) const {
  for (const std::string_view fragment : fragments) {
    for (const Node& node : nodes()) {
      for (size_t at = search(node.lowered, fragment); at != std::string_view::npos;
           at = search(node.lowered, fragment, at + 1)) {
        if (const auto number = integer_from(node.lowered, at + fragment.size())) {
          return number;
        }
      }
    }
  }
  return std::nullopt;
}

std::string_view line_around(std::string_view text, size_t position) {
  constexpr size_t reach = 1000;
  const size_t earliest = position - std::min(position, reach);
  text = text.substr(earliest, position - earliest + reach);
  position -= earliest;
  const size_t begin = text.find_last_of("\r\n", position) + 1;
  return text.substr(begin, text.find_first_of("\r\n", position) - begin);
}

std::optional<int64_t> integer_from(std::string_view text, size_t position) {
  text = value_text(text, position);
  std::string digits;
  size_t at = 0;
  for (; has_digit_at(text, at) && at < 24; ++at) {
    digits += text[at];
    const bool has_thousands = text.substr(at + 1).starts_with(',') && has_digit_at(text, at + 2) &&
                               has_digit_at(text, at + 3) && has_digit_at(text, at + 4) &&
                               !has_digit_at(text, at + 5);
    at += has_thousands ? 1 : 0;
  }
  const bool has_fraction = text.substr(at).starts_with('.') && has_digit_at(text, at + 1);
  return has_fraction ? std::nullopt : parse_integer(digits);
}

std::optional<double> number_from(std::string_view text, size_t position) {
  text = value_text(text, position);
  double value = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value);
  return result.ec == std::errc() ? std::optional(value) : std::nullopt;
}

}  // namespace jobctl::explain
