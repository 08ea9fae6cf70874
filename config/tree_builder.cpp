#include "config/tree_builder.hpp"

#include <set>

#include "common/base/text.hpp"
#include "common/base/units.hpp"
#include "config/values.hpp"

namespace jobctl::config {
namespace {

using SeenKeys = std::set<std::string, std::less<>>;

SeenKeys distinct_keys(const Node& map) {
  SeenKeys keys;
  for (const Node& item : map.items) {
    if (!keys.insert(item.key).second) {
      throw error_at(item.place(),
                     fmt::format("the key {} is given twice; keep one", shown(item.key)));
    }
  }
  return keys;
}

// A map's own keys win, and then those of earlier sources.
void merge_keys(Node& map, SeenKeys& keys, const Node& source) {
  if (source.is_scalar()) {
    throw source.error("expected a map or a list of maps to merge, such as *defaults");
  }
  for (const Node& item : source.items) {
    if (source.is_list()) {
      merge_keys(map, keys, item);
    } else if (keys.insert(item.key).second) {
      map.items.push_back(item);
    }
  }
}

void give_key(Node& node, const std::string& key) {
  node.key = key;
  if (node.is_list()) {
    for (Node& item : node.items) {
      give_key(item, key);
    }
  }
}

}  // namespace

void TreeBuilder::scalar(std::string text, bool quoted, int line, Anchor anchor) {
  Node node = make_node(Node::Kind::scalar, line);
  node.text = std::move(text);
  node.quoted = quoted;
  if (contains(node.text, {"\0", 1})) {
    throw error(line, "a value has a NUL byte, which no command or variable can hold");
  }
  count(node, open_.size(), line);
  attach(std::move(node), anchor);
}

void TreeBuilder::alias(Anchor anchor, int line) {
  const auto found = anchored_.find(anchor);
  if (found == anchored_.end()) {
    throw error(line, "an alias stands inside the value that it refers to");
  }
  count(found->second, open_.size(), line);
  attach(found->second, 0);
}

void TreeBuilder::open(Node::Kind kind, int line, Anchor anchor) {
  Node node = make_node(kind, line);
  count(node, open_.size(), line);
  open_.push_back({.node = std::move(node), .anchor = anchor});
}

void TreeBuilder::close() {
  Frame frame = std::move(open_.back());
  open_.pop_back();
  if (frame.node.is_map()) {
    SeenKeys keys = distinct_keys(frame.node);
    for (const Node& source : frame.merged) {
      merge_keys(frame.node, keys, source);
    }
  }
  attach(std::move(frame.node), frame.anchor);
}

std::optional<int> TreeBuilder::key_line() const {
  return open_.empty() || !open_.back().key ? std::nullopt : std::optional(open_.back().key->line);
}

Error TreeBuilder::error(int line, std::string_view problem) const {
  return make_node(Node::Kind::scalar, line).error(problem);
}

Error TreeBuilder::too_deep(int line) const {
  return error(line, fmt::format("nested deeper than the limit of {} levels", max_document_depth));
}

Node TreeBuilder::finish() {
  root_.source = source_;
  return std::move(root_);
}

Node TreeBuilder::make_node(Node::Kind kind, int line) const {
  return {.kind = kind, .source = source_, .line = line};
}

void TreeBuilder::count(const Node& node, size_t depth, int line) {
  bytes_ += node.key.size() + node.text.size();
  if (++values_ > max_document_values || bytes_ > max_expanded_bytes) {
    throw error(line,
                fmt::format("more than the limit of {} values or {} of text, aliases included",
                            max_document_values, format_size(max_expanded_bytes)));
  }
  if (depth >= max_document_depth && !node.is_scalar()) {
    throw too_deep(line);
  }
  for (const Node& item : node.items) {
    count(item, depth + 1, line);
  }
}

void TreeBuilder::attach(Node node, Anchor anchor) {
  // Every item of a list gets a copy of its key.
  constexpr size_t longest_key = 256;
  if (anchor != 0) {
    count(node, 0, node.line);
    anchored_[anchor] = node;
  }
  if (open_.empty()) {
    root_ = std::move(node);
    return;
  }
  Frame& parent = open_.back();
  if (parent.node.is_list()) {
    parent.node.items.push_back(std::move(node));
  } else if (parent.key) {
    const bool merges = parent.key->text == "<<" && !parent.key->quoted;
    give_key(node, parent.key->text);
    node.line = parent.key->line;
    (merges ? parent.merged : parent.node.items).push_back(std::move(node));
    parent.key.reset();
  } else if (node.is_scalar() && node.text.size() <= longest_key) {
    parent.key = std::move(node);
  } else {
    throw error(node.line, fmt::format("a key must be plain text of at most {} bytes; put a value "
                                       "that starts with a brace in quotes",
                                       longest_key));
  }
}

}  // namespace jobctl::config
