#include "scheduler/explain/source_text.hpp"

#include <algorithm>

#include "scheduler/explain/words.hpp"

namespace jobctl::explain {
namespace {

constexpr size_t nowhere = std::string_view::npos;

bool is_word_character(unsigned char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         c >= 0x80;
}

void append_line(std::string_view line, std::string& code) {
  if (const size_t last = line.find_last_not_of(" \t\r"); last != nowhere) {
    code.append(line.substr(0, last + 1)).push_back('\n');
  }
}

std::string_view comment_mark(const std::string& extension) {
  if (is_listed(extension, "c cc cpp cxx h hpp cu cuh rs go js ts java scala")) {
    return "//";
  }
  return is_listed(extension, "sh bash r jl yaml yml toml cfg ini gin") ? "#" : "";
}

// A mark after a quote may be in a string.
std::string_view without_comment(std::string_view line, std::string_view mark) {
  const size_t at = line.find(mark);
  const bool is_comment = at != nowhere && !line.starts_with("#!") &&
                          line.substr(0, at).find_first_of("'\"") == nowhere &&
                          (at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t');
  return is_comment ? line.substr(0, at) : line;
}

// With its quotes. One that is not closed ends with its line.
std::string_view python_string_at(std::string_view text) {
  const std::string_view quotes =
      text.substr(0, text.starts_with(R"(""")") || text.starts_with("'''") ? 3 : 1);
  size_t at = quotes.size();
  while (at < text.size() && !text.substr(at).starts_with(quotes)) {
    if (text[at] == '\n' && quotes.size() == 1) {
      return text.substr(0, at);
    }
    at += text[at] == '\\' ? 2 : 1;
  }
  return text.substr(0, at + quotes.size());
}

// Goes statement by statement; one in brackets spans several lines.
class PythonReader {
 public:
  SourceText read(std::string_view text) {
    if (text.starts_with("#!")) {
      append_line(text.substr(0, text.find('\n')), source_.code);
    }
    while (!text.empty()) {
      text.remove_prefix(std::min(text.size(), take_piece(text)));
    }
    end_statement();
    return std::move(source_);
  }

 private:
  // Returns its length.
  size_t take_piece(std::string_view text) {
    const char first = text.front();
    if (first == '#') {
      return text.find('\n');
    }
    if (first == '"' || first == '\'') {
      const std::string_view string = python_string_at(text);
      statement_.append(string);
      strings_.append(string);
      return string.size();
    }
    if (first == '\n') {
      end_line();
      return 1;
    }
    depth_ += first == '(' || first == '[' || first == '{' ? 1 : 0;
    depth_ -= first == ')' || first == ']' || first == '}' ? 1 : 0;
    has_only_strings_ = has_only_strings_ && (first == ' ' || first == '\t' || first == '\r');
    statement_.push_back(first);
    return 1;
  }

  void end_line() {
    statement_.resize(statement_.find_last_not_of(" \t\r\n") + 1);
    if (depth_ > 0 || statement_.ends_with('\\')) {
      statement_.push_back('\n');
    } else {
      end_statement();
    }
  }

  void end_statement() {
    if (!has_only_strings_) {
      append_line(statement_, source_.code);
      source_.references.append(contains(statement_, "import") ? statement_ : strings_).append(" ");
    }
    statement_.clear();
    strings_.clear();
    depth_ = 0;
    has_only_strings_ = true;
  }

  SourceText source_;
  std::string statement_;
  std::string strings_;
  int depth_ = 0;
  bool has_only_strings_ = true;  // then it is a docstring, or blank
};

}  // namespace

SourceText read_source(std::string_view text, std::string_view path) {
  const std::string extension = extension_of(path);
  if (extension == "py") {
    text.remove_prefix(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    return PythonReader().read(replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n"));
  }
  const std::string_view mark = comment_mark(extension);
  if (mark.empty()) {
    return {std::string(text), std::string(text)};
  }
  std::string code;
  for (const std::string_view line : split(text, '\n')) {
    append_line(without_comment(line, mark), code);
  }
  return {code, code};
}

std::vector<std::string_view> identifiers_in(std::string_view text) {
  std::vector<std::string_view> words;
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t begin = at;
    while (at < text.size() && is_word_character(text[at])) {
      ++at;
    }
    if (at > begin) {
      words.push_back(text.substr(begin, at - begin));
    }
  }
  return words;
}

std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string extension_of(std::string_view path) {
  const std::string_view name = base_name(path);
  const size_t dot = name.rfind('.');
  return dot == nowhere ? "" : to_lower(name.substr(dot + 1));
}

}  // namespace jobctl::explain
