#pragma once

#include <string>
#include <string_view>

#include "common/base/text.hpp"

namespace jobctl::trainer {

// As UTF-8, and without a byte order mark. Throws bad_input for what is not text.
std::string decode_text(std::string content, const std::string& source);

struct CsvRow {
  size_t line = 0;
  Strings cells;     // unquoted and trimmed; the empty ones at the end are left off
  size_t width = 0;  // with those
};

// Cuts a text into rows. It finds the delimiter, and skips comments and rows with nothing in them.
// A copy reads on from the same place.
class CsvRows {
 public:
  CsvRows(std::string_view text, std::string source);

  // A space stands for any run of spaces.
  char delimiter() const { return delimiter_; }
  // False at the end.
  bool next(CsvRow& row);

 private:
  char likeliest_delimiter() const;
  bool read_row(CsvRow& row);
  void read_quoted(std::string& cell);
  void end_line();

  std::string_view rest_;
  std::string source_;
  size_t line_ = 1;
  char delimiter_ = ',';
};

}  // namespace jobctl::trainer
