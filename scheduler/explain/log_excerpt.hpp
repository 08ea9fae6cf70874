#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jobctl::explain {

struct WorkerTrace;

// The beginning and the end of each node's log. Frameworks tell of their set-up at the start, and
// results and failures come last, so the middle of a long log is not worth its time.
class LogExcerpt {
 public:
  struct Node {
    std::string text;
    std::string lowered;
  };

  // The first node first. `is_whole`: nothing was left out of the text.
  void add_node(std::string text, bool is_whole = true);

  const std::vector<Node>& nodes() const { return *nodes_; }
  bool is_whole() const { return is_whole_; }
  // Read when first asked for, since several rules need them.
  const std::vector<WorkerTrace>& workers() const;

  // The first line with one of these fragments, which are in lower case; fit for quoting.
  std::optional<std::string> line_with(std::initializer_list<std::string_view> fragments) const;
  // The whole number after the first such fragment that has one.
  std::optional<int64_t> number_after(std::initializer_list<std::string_view> fragments) const;

 private:
  // Copies share the text, into which the traces point.
  std::shared_ptr<const std::vector<Node>> nodes_ = std::make_shared<std::vector<Node>>();
  mutable std::shared_ptr<const std::vector<WorkerTrace>> workers_;
  bool is_whole_ = true;
};

// The line that has this position.
std::string_view line_around(std::string_view text, size_t position);

// These skip spaces, quotes, = and : from the position on, and read the number that stands there.
std::optional<int64_t> integer_from(std::string_view text, size_t position);
std::optional<double> number_from(std::string_view text, size_t position);

}  // namespace jobctl::explain
