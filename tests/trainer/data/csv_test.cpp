#include "tests/support/catch.hpp"
#include "trainer/data/csv_number.hpp"
#include "trainer/data/csv_rows.hpp"
#include "trainer/data/csv_table.hpp"

namespace jobctl::trainer {
namespace {

CsvTable table_from(const std::string& content, const CsvOptions& options = {}) {
  return parse_csv(decode_text(content, "t.csv"), "t.csv", options);
}

std::string as_utf16(std::string_view ascii, bool is_big_endian) {
  std::string bytes = is_big_endian ? "\xfe\xff" : "\xff\xfe";
  for (const char c : ascii) {
    bytes += is_big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  }
  return bytes;
}

}  // namespace

TEST_CASE("a table reads the same however it was saved") {
  const std::string tabs = "a\tb\tlabel\r\n1.5\t-2\t0\r\n1234.5\t0.25\t1\r\n3\t4\t1\r\n";
  const std::string content = GENERATE_COPY(
      as<std::string>{}, "a,b,label\n1.5,-2,0\n1234.5,0.25,1\n3,4,1\n",
      "1.5,-2,0\n1234.5,0.25,1\n3,4,1", "\ufeff0,1.5,-2\r\n1,1234.5,0.25\r\n1,3,4\r\n",
      "\ufeffLabel,a,b\r0,1.5,-2\r1,1234.5,0.25\r1,3,4\r", tabs, as_utf16(tabs, false),
      as_utf16(tabs, true), "a;b;label\n1,5;-2;0\n1.234,5;0,25;1\n3;4;1\n",
      "1,5;-2;0\n1234,5;0,25;1\n3;4;1\n",
      "sep=;\na;b;label\n1,5;\u22122;0\n1\u00a0234,5;25 %;1\n3;4;1\n",
      "\"a, in \"\"m\"\"\",\"b\nc\",\"label\"\n\"1.5\",-2,0\n\"1,234.5\",0.25,1\n3,4,1\n",
      "a,b,label\n\"1,5\",-2,0\n\"1234,5\",\"0,25\",1\n3,4,1\n",
      "My data,,\n,,\na,b,label,\n1.5,-2,0,\n\n1234.5,0.25,1,\n3,4,1,\n,,\n",
      "# made today\n a , b , label \n 1.5, -2, 0\n1.2345E+03, +.25, 1\n3, 4, 1\n",
      ",a,b,label\n0,1.5,-2,0\n1,1234.5,0.25,1\n2,3,4,1\n", "1.5  -2 0\n1234.5 0.25   1\n  3 4 1\n",
      "L\xe4nge,b,Art\n1.5,-2,0\n1234.5,0.25,1\n3,4,1\n");
  CAPTURE(content);
  const CsvTable table = table_from(content);
  CHECK(table.values.floats == std::vector<float>{1.5, -2, 1234.5, 0.25, 3, 4});
  CHECK(table.labels.texts == Strings{"0", "1", "1"});
}

TEST_CASE("UTF-16 keeps letters beyond ASCII") {
  CHECK(decode_text(std::string("\xff\xfe\xe4\0\x3d\xd8\0\xde", 8), "t.csv") == "\u00e4\U0001f600");
  CHECK(decode_text("caf\xe9", "t.csv") == "caf\u00e9");
}

TEST_CASE("a first label of y is no header") {
  CHECK(table_from("0.5,2,y\n1.5,3,n\n").labels.texts == Strings{"y", "n"});
  CHECK(table_from("0,1,y\n1.5,3,cat\n1,2,dog\n").labels.texts == Strings{"cat", "dog"});
}

TEST_CASE("a bad table is refused with the line") {
  const auto [content, message] = GENERATE(table<std::string, std::string>({
      {"a,b,label\n1,2,0\n3,1\n4,5,1\n", "t.csv:3: the row has 2 cells, but the header has 3"},
      {"1,2,0\n3,4,1\n\n5,6,7,1\n", "t.csv:4: the row has 4 cells, but the others have 3"},
      {"1,0\n3,4,1\n5,6,1\n", "t.csv:1: the row has 2 cells"},
      {"a,b,label\n1,2,0\n3,,1\n", "t.csv:3: column 2 ('b'): '' is not a finite number"},
      {"a,b,label\n1,2,0\n#N/A,2,1\n", "t.csv:3: column 1 ('a'): '#N/A'"},
      {"a,b,label\n1,nan,0\n3,4,1\n", "t.csv:2: column 2"},
      {"a,b,label\n1,1e99,0\n3,4,1\n", "t.csv:2: column 2"},
      {"1,oops,2,0\n3,4,5,1\n6,7,8,1\n", "t.csv:1: column 2: 'oops'"},
      {"label,a\n0,1\n,2\n", "t.csv:3: the label is missing"},
      {"label,a\ncat,1\nNaN,2\n", "t.csv:3: the label is missing"},
      {"a,label\n1,0\n2,1\n\"3,1\n", "t.csv:4: a quote is never closed"},
      {"a;label\n1,5;0\n2.5;1\n", "t.csv:3: column 1 ('a'): '2.5' does not have the decimal mark"},
      {"a;label\n1.234;0\n2;1\n", "t.csv:2: '1.234' may have decimals or thousands"},
      {"0,5,1\n1,6,0\n1,7,0\n", "cannot tell which column has the labels"},
      {"a,b,label\n", "too few rows"},
      {"PK\x03\x04", "save the sheet as CSV"},
  }));
  CHECK_THROWS_WITH(table_from(content), mentions(message));
}

TEST_CASE("options settle what a table leaves open") {
  const std::string content = "name;a;b;c\nann;1.234;0;1\nbob;2;1;0\n";
  const CsvTable table = table_from(content, {"B", {"name"}, ','});
  CHECK(table.values.floats == std::vector<float>{1234, 1, 2, 0});
  CHECK(table.labels.texts == Strings{"0", "1"});
  CHECK(table_from(content, {"4", {"1"}, '.'}).values.floats[0] == 1.234F);
  CHECK_THROWS_WITH(table_from(content, {"nane"}), mentions("did you mean 'name'"));
}

TEST_CASE("an ignored column may be empty") {
  const std::string content = "a,label,remarks\n1,0,\n2,1,checked\n3,1,\n";
  CHECK(table_from(content, {.ignored_columns = {"remarks"}}).values.floats ==
        std::vector<float>{1, 2, 3});
}

TEST_CASE("only thousands may be grouped") {
  CHECK(parse_cell_number("-1,234,567.5", '.') == -1234567.5);
  for (const char* cell : {"1,5", "12,34.5", "0,123", "1.5,000", "1,234,", "1 2", "-", "%"}) {
    CAPTURE(cell);
    CHECK_FALSE(parse_cell_number(cell, '.').has_value());
  }
}

}  // namespace jobctl::trainer
