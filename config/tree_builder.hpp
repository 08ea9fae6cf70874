#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/document.hpp"

namespace jobctl::config {

// Builds a document from a parser's events, and holds it to the limits as it grows.
class TreeBuilder {
 public:
  using Anchor = size_t;  // 0 is none

  explicit TreeBuilder(std::string source) : source_(std::move(source)) {}

  // In a map, keys and values take turns.
  void scalar(std::string text, bool quoted, int line, Anchor anchor = 0);
  void alias(Anchor anchor, int line);
  void open(Node::Kind kind, int line, Anchor anchor = 0);
  void close();

  // The line of the key that awaits its value.
  std::optional<int> key_line() const;
  Error error(int line, std::string_view problem) const;
  Error too_deep(int line) const;
  Node finish();

 private:
  struct Frame {
    Node node;
    Anchor anchor = 0;
    std::optional<Node> key;
    std::vector<Node> merged;  // the values of `<<`
  };

  Node make_node(Node::Kind kind, int line) const;
  void count(const Node& node, size_t depth, int line);
  void attach(Node node, Anchor anchor);

  std::string source_;
  std::vector<Frame> open_;
  std::map<Anchor, Node> anchored_;
  Node root_;
  size_t values_ = 0;
  size_t bytes_ = 0;
};

}  // namespace jobctl::config
