#include <algorithm>
#include <sstream>

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/node/node.h>
#include <yaml-cpp/parser.h>

#include "common/base/json.hpp"
#include "common/base/text.hpp"
#include "config/document.hpp"
#include "config/input_text.hpp"
#include "config/tree_builder.hpp"

namespace jobctl::config {
namespace {

constexpr std::string_view no_break_space = "\xC2\xA0";

// Text that went through a web page or a word processor has no-break spaces where YAML needs
// plain ones: in the indentation, after `key:` and `-`, and at the end.
std::string with_plain_spaces(std::string_view line) {
  std::string plain;
  for (size_t at = 0; (at = line.find(no_break_space)) != std::string_view::npos;) {
    plain += line.substr(0, at);
    line.remove_prefix(at + no_break_space.size());
    const bool is_layout = plain.find_first_not_of(" \t-") == std::string::npos ||
                           plain.find(':') == plain.size() - 1 ||
                           trim(replace_all(line.substr(0, 80), no_break_space, "")).empty();
    plain += is_layout ? " " : no_break_space;
  }
  return plain.append(line);
}

// As after the commas of a pasted list, where one would make text of a number.
std::string without_no_break_ends(std::string_view value) {
  while (value.starts_with(no_break_space)) {
    value = trim(value.substr(no_break_space.size()));
  }
  while (value.ends_with(no_break_space)) {
    value = trim(value.substr(0, value.size() - no_break_space.size()));
  }
  return std::string(value);
}

// yaml-cpp reads up to a bracket's end before it reports the first one, which takes it seconds.
// The brackets may be in quotes, so only a number that no command has counts.
void refuse_endless_brackets(std::string_view text, const TreeBuilder& tree) {
  constexpr int most_open = 10'000;
  int open = 0;
  int line = 1;
  for (const char c : text) {
    line += c == '\n' ? 1 : 0;
    open += c == '[' || c == '{' ? 1 : 0;
    open -= open > 0 && (c == ']' || c == '}') ? 1 : 0;
    if (open > most_open) {
      throw tree.too_deep(line);
    }
  }
}

// Without trailing spaces, and indented with spaces, which is all that YAML allows.
std::string tidy_yaml_lines(std::string_view text, const TreeBuilder& tree) {
  std::string tidy;
  int number = 0;
  int first_with_tabs = 0;
  bool has_spaces = false;
  for (const std::string_view typed : split(text, '\n')) {
    ++number;
    std::string line = is_code_fence(typed) ? "" : with_plain_spaces(typed);
    line.erase(line.find_last_not_of(" \t") + 1);
    const size_t tabs = std::min(line.find_first_not_of('\t'), line.size());
    if (!trim(line).starts_with('#')) {
      has_spaces = has_spaces || line.starts_with(' ');
      first_with_tabs = first_with_tabs == 0 && tabs > 0 ? number : first_with_tabs;
    }
    tidy.append(2 * tabs, ' ').append(line, tabs).push_back('\n');
  }
  if (has_spaces && first_with_tabs != 0) {
    throw tree.error(first_with_tabs,
                     "this line is indented with a tab and others with spaces; use spaces");
  }
  // yaml-cpp notices a quote that is never closed only if the text ends inside a line.
  tidy.back() = '#';
  return text.ends_with('\n') ? tidy : tidy.insert(tidy.size() - 1, "\n");
}

class YamlEvents final : public YAML::EventHandler {
 public:
  YamlEvents(TreeBuilder& tree, std::string_view text) : tree_(tree), text_(text) {}

  int last_line() const { return last_line_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // A stray comma gives empty documents without end.
    if (std::exchange(document_start_, mark.pos) == mark.pos) {
      throw tree_.error(mark.line + 1, "not valid YAML: a value cannot start here");
    }
    is_complete_ = last_line_ > 0;
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (depth_ > 0) {
      tree_.scalar(typed_null(mark), false, mark.line + 1, anchor);
    }
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    tree_.alias(anchor, start_value(mark, "?"));
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    const bool quoted = tag == "!" || tag.ends_with(":str");
    tree_.scalar(quoted ? value : without_no_break_ends(value), quoted, start_value(mark, tag),
                 anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    tree_.open(Node::Kind::list, start_value(mark, tag), anchor);
    ++depth_;
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    tree_.open(Node::Kind::map, start_value(mark, tag), anchor);
    ++depth_;
  }
  void OnSequenceEnd() override { OnMapEnd(); }
  void OnMapEnd() override {
    tree_.close();
    --depth_;
  }

 private:
  // The value's line.
  int start_value(const YAML::Mark& mark, std::string_view tag) {
    last_line_ = mark.line + 1;
    if (is_complete_) {
      throw tree_.error(last_line_,
                        "a second document starts here, after `---` or by its indentation; a file "
                        "holds one");
    }
    if (tag.size() > 1 && !tag.starts_with("tag:yaml.org,2002:")) {
      throw tree_.error(last_line_, "YAML reads a word that starts with ! as a tag; quote it");
    }
    return last_line_;
  }

  // The parser drops a null's spelling, and marks a missing value at whatever follows it.
  std::string typed_null(const YAML::Mark& mark) const {
    const std::string_view rest = text_.substr(std::min<size_t>(mark.pos, text_.size()));
    const Node word{.text = std::string(rest.substr(0, rest.find_first_of(" \t\n,:]}")))};
    return word.is_null() && tree_.key_line().value_or(mark.line + 1) == mark.line + 1 ? word.text
                                                                                       : "";
  }

  TreeBuilder& tree_;
  std::string_view text_;
  int document_start_ = -1;
  int last_line_ = 0;
  int depth_ = 0;
  bool is_complete_ = false;
};

Error yaml_syntax_error(const YAML::Exception& error, std::string_view text, int last_good_line,
                        const TreeBuilder& tree) {
  const auto lines = split(text, '\n');
  const auto index = static_cast<size_t>(std::max(error.mark.line, 0));
  if (error.msg == YAML::ErrorMsg::EOF_IN_SCALAR) {
    return tree.error(std::max(last_good_line, 1),
                      "not valid YAML: a quote that opens on or after this line is never closed");
  }
  if (error.msg == YAML::ErrorMsg::END_OF_SEQ_FLOW ||
      error.msg == YAML::ErrorMsg::END_OF_MAP_FLOW) {
    return tree.error(std::max(last_good_line, 1),
                      "not valid YAML: a comma or a closing bracket is missing near this line; "
                      "inside [ ] and { }, quote values that have braces, such as \"--lr={lr}\"");
  }
  const std::string_view line = lines[std::min(index, lines.size() - 1)];
  std::string_view advice = "check the indentation, and quote values that have : # { [ or *";
  if (contains(line.substr(0, line.find_first_not_of(" \t")), "\t")) {
    advice = "indent with spaces, not tabs";
  } else if (error.msg.starts_with(YAML::ErrorMsg::INVALID_ESCAPE)) {
    advice = "put text that has backslashes in single quotes";
  }
  // What follows a colon is quoted from the file, and may be a secret.
  return tree.error(static_cast<int>(std::min(index + 1, lines.size() - 1)),
                    fmt::format("not valid YAML ({}); {}", split(error.msg, ':').front(), advice));
}

// JSON spells an emoji as two halves, and YAML knows only the whole.
std::string with_whole_characters(std::string text) {
  constexpr size_t pair_length = 12;
  if (!contains(text, "\\ud") || !try_parse_json(text)) {
    return text;
  }
  for (size_t at = 0; (at = text.find('\\', at)) != std::string::npos; at += 2) {
    const auto whole = text.compare(at, 3, "\\ud") == 0
                           ? try_parse_json('"' + text.substr(at, pair_length) + '"')
                           : std::nullopt;
    if (whole && whole->get_ref<const std::string&>().size() == 4) {
      text.replace(at, pair_length, whole->get_ref<const std::string&>());
    }
  }
  return text;
}

}  // namespace

Node parse_yaml_document(std::string_view bytes, const std::string& source) {
  check_input_size(bytes.size(), source, max_document_bytes);
  TreeBuilder tree(source);
  const std::string text = tidy_yaml_lines(with_whole_characters(decode_text(bytes, source)), tree);
  refuse_endless_brackets(text, tree);
  YamlEvents events(tree, text);
  try {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(events)) {
    }
  } catch (const YAML::Exception& error) {
    throw yaml_syntax_error(error, text, events.last_line(), tree);
  }
  return tree.finish();
}

Node read_yaml_file(const fs::path& file, const std::string& source) {
  return parse_yaml_document(read_input(file, source, max_document_bytes), source);
}

}  // namespace jobctl::config
