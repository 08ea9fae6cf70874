#include "trainer/data/csv_rows.hpp"

#include <algorithm>

#include "common/base/encoding.hpp"
#include "common/base/error.hpp"

namespace jobctl::trainer {
namespace {

bool ends_line(char c) {
  return c == '\n' || c == '\r';
}

// Also of no-break spaces, which come with text that was pasted from a page.
void trim_cell(std::string& cell) {
  constexpr std::string_view no_break_space = "\u00a0";
  if (contains(cell, no_break_space)) {
    cell = replace_all(cell, no_break_space, " ");
  }
  if (const std::string_view trimmed = trim(cell); trimmed.size() != cell.size()) {
    cell = std::string(trimmed);
  }
}

}  // namespace

std::string decode_text(std::string content, const std::string& source) {
  if (content.starts_with("\xff\xfe") || content.starts_with("\xfe\xff")) {
    content = to_utf8(content, source);
  }
  if (content.starts_with("PK\x03\x04")) {
    throw bad_input("{}: this is a zip file; unpack it if it is .npz, or save the sheet as CSV",
                    source);
  }
  if (const size_t zero = content.find('\0'); zero != std::string::npos) {
    throw bad_input(
        "{}: not IDX or NPY by its first bytes, and not text, as byte {} is zero; "
        "save a table as CSV in UTF-8",
        source, zero);
  }
  while (content.starts_with("\ufeff")) {
    content.erase(0, 3);
  }
  if (content.ends_with('\x1a')) {
    content.pop_back();  // the end-of-file mark of DOS
  }
  return to_utf8(content, source);
}

CsvRows::CsvRows(std::string_view text, std::string source)
    : rest_(text), source_(std::move(source)) {
  if (text.size() > 5 && text.starts_with("sep=") && ends_line(text[5])) {  // Excel's hint
    delimiter_ = text[4];
    rest_.remove_prefix(5);
  } else {
    delimiter_ = likeliest_delimiter();
  }
}

// The first that cuts most of the first rows. A comma comes late, as it may be part of a number.
char CsvRows::likeliest_delimiter() const {
  constexpr int sample_rows = 30;
  char best = ',';
  int most_cut = 0;
  for (const char candidate : {'\t', ';', '|', ',', ' '}) {
    CsvRows trial = *this;
    trial.delimiter_ = candidate;
    int rows = 0;
    int cut = 0;
    try {
      for (CsvRow row; rows < sample_rows && trial.next(row); ++rows) {
        cut += row.cells.size() > 1 ? 1 : 0;
      }
    } catch (const Error&) {
      ++rows;  // the real reading reports it, if this delimiter wins all the same
    }
    if (2 * cut > rows) {
      return candidate;
    }
    if (cut > most_cut && candidate != ' ') {
      best = candidate;
      most_cut = cut;
    }
  }
  return best;
}

bool CsvRows::next(CsvRow& row) {
  while (!rest_.empty()) {
    // A first cell of "#" alone heads a column of row numbers, and #N/A is a spreadsheet's value.
    const bool is_comment = rest_.starts_with("##") || rest_.starts_with("# ");
    if (is_comment) {
      rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_of("\r\n")));
      end_line();
    } else if (read_row(row)) {
      return true;
    }
  }
  return false;
}

bool CsvRows::read_row(CsvRow& row) {
  row.line = line_;
  row.cells.clear();
  for (bool has_more = true; has_more;) {
    std::string& cell = row.cells.emplace_back();
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(' ')));
    if (rest_.starts_with('"')) {
      read_quoted(cell);
    }
    const auto* end =
        std::ranges::find_if(rest_, [&](char c) { return c == delimiter_ || ends_line(c); });
    cell.append(rest_.begin(), end);
    trim_cell(cell);
    has_more = end != rest_.end() && *end == delimiter_;
    rest_.remove_prefix(end - rest_.begin() + (has_more ? 1 : 0));
  }
  end_line();
  row.width = row.cells.size();
  while (!row.cells.empty() && row.cells.back().empty()) {
    row.cells.pop_back();
  }
  return !row.cells.empty();
}

void CsvRows::read_quoted(std::string& cell) {
  while (rest_.starts_with('"')) {
    const size_t close = rest_.find('"', 1);
    if (close == std::string_view::npos) {
      throw bad_input("{}:{}: a quote is never closed; the file may be truncated", source_, line_);
    }
    const std::string_view inside = rest_.substr(1, close - 1);
    cell += inside;
    line_ += std::ranges::count(inside, '\n');
    rest_.remove_prefix(close + 1);
    if (rest_.starts_with('"')) {
      cell += '"';
    }
  }
}

void CsvRows::end_line() {
  rest_.remove_prefix(std::min<size_t>(rest_.size(), rest_.starts_with("\r\n") ? 2 : 1));
  ++line_;
}

}  // namespace jobctl::trainer
