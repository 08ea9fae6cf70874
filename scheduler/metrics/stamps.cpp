#include "scheduler/metrics/stamps.hpp"

#include <array>

#include "scheduler/metrics/scan.hpp"

namespace jobctl::metrics {
namespace {

constexpr int unknown_year = 1972;  // a leap year

struct CivilDate {
  int year = 1970;
  int month = 1;
  int day = 1;
};

// Moves past `fewest` to `most` digits, or gives -1.
int take_digits(std::string_view text, size_t& at, size_t fewest, size_t most) {
  const size_t end = std::min(skip_while(text, at, is_digit), at + most);
  if (end < at + fewest) {
    return -1;
  }
  int value = 0;
  for (; at < end; ++at) {
    value = value * 10 + (text[at] - '0');
  }
  return value;
}

bool take_one_of(std::string_view text, size_t& at, std::string_view characters) {
  const bool found = is_among(char_at(text, at), characters);
  at += found ? 1 : 0;
  return found;
}

bool starts_clock(std::string_view text, size_t at) {
  return take_digits(text, at, 1, 2) >= 0 && take_one_of(text, at, ":") &&
         take_digits(text, at, 2, 2) >= 0;
}

// The place of the three letters at `at` in `names`, from 1; 0 if they are not there.
int place_among(std::string_view names, std::string_view text, size_t at) {
  if (!is_upper(char_at(text, at)) || char_at(text, at + 3) != ' ') {
    return 0;
  }
  const size_t found = names.find(text.substr(at, 3));
  return found == nowhere ? 0 : static_cast<int>(found / 3) + 1;
}

std::optional<CivilDate> take_named_date(std::string_view text, size_t& end) {
  size_t at = place_among("MonTueWedThuFriSatSun", text, 0) > 0 ? 4 : 0;
  CivilDate date{unknown_year, place_among("JanFebMarAprMayJunJulAugSepOctNovDec", text, at)};
  if (date.month == 0) {
    return std::nullopt;
  }
  at = skip_blanks(text, at + 3);
  date.day = take_digits(text, at, 1, 2);
  take_one_of(text, at, ",");
  at = skip_blanks(text, at);
  if (!starts_clock(text, at)) {
    date.year = take_digits(text, at, 4, 4);
    take_one_of(text, at, ",");
    at = skip_blanks(text, at);
  }
  if (date.day < 0 || date.year < 0 || !starts_clock(text, at)) {
    return std::nullopt;
  }
  end = at;
  return date;
}

std::optional<CivilDate> take_numeric_date(std::string_view text, size_t& at) {
  const int first = take_digits(text, at, 1, 4);
  const bool year_first = at == 4;
  const char separator = char_at(text, at);
  const int second = take_one_of(text, at, "-/.") ? take_digits(text, at, 1, 2) : -1;
  if (first < 0 || second < 0) {
    return std::nullopt;
  }
  if (!take_one_of(text, at, "-/.")) {
    return CivilDate{unknown_year, first, second};
  }
  const int third = take_digits(text, at, 1, 4);
  if (year_first) {
    return CivilDate{first, second, third};
  }
  if (third < 100 && separator == '-') {
    return CivilDate{2000 + first, second, third};
  }
  const int year = third < 100 ? 2000 + third : third;
  const bool day_first = separator != '/' || first > 12;
  return day_first ? CivilDate{year, second, first} : CivilDate{year, first, second};
}

std::optional<CivilDate> take_date(std::string_view text, size_t& at) {
  if (starts_clock(text, 0)) {
    return CivilDate{};
  }
  if (is_digit(char_at(text, 0))) {
    return take_numeric_date(text, at);
  }
  if (!is_digit(char_at(text, 1))) {
    return take_named_date(text, at);
  }
  at = 1;  // glog's severity
  const int year = skip_while(text, at, is_digit) == 9 ? take_digits(text, at, 4, 4) : unknown_year;
  const int month = take_digits(text, at, 2, 2);
  return CivilDate{year, month, take_digits(text, at, 2, 2)};
}

std::optional<double> take_clock(std::string_view text, size_t& at) {
  int hour = take_digits(text, at, 1, 2);
  const int minute = take_one_of(text, at, ":") ? take_digits(text, at, 2, 2) : -1;
  double second = take_one_of(text, at, ":") ? take_digits(text, at, 2, 2) : -1;
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 60) {
    return std::nullopt;
  }
  if (take_one_of(text, at, ".,")) {
    for (double unit = 0.1; is_digit(char_at(text, at)); unit /= 10) {
      second += unit * (text[at++] - '0');
    }
  }
  if (const std::string_view half = text.substr(at, 3); half == " AM" || half == " PM") {
    hour = hour % 12 + (half == " PM" ? 12 : 0);
    at += 3;
  }
  return hour * 3600 + minute * 60 + second;
}

struct Zone {
  size_t length = 0;
  int minutes = 0;  // east of Greenwich
};

Zone read_zone(std::string_view text) {
  size_t at = text.starts_with("GMT") || text.starts_with("UTC") ? 3 : 0;
  if (const char sign = char_at(text, at); take_one_of(text, at, "+-")) {
    const bool named = at > 1;
    const int hours = take_digits(text, at, named ? 1 : 2, 2);
    take_one_of(text, at, ":");
    const int minutes = named && !is_digit(char_at(text, at)) ? 0 : take_digits(text, at, 2, 2);
    if (hours < 0 || hours > 14 || minutes < 0 || minutes % 15 != 0 ||
        is_alphanumeric(char_at(text, at))) {
      return {};
    }
    return {at, (sign == '-' ? -1 : 1) * (hours * 60 + minutes)};
  }
  // A name that several zones share, such as IST, counts as the commonest in logs.
  static constexpr auto names = std::to_array<std::pair<std::string_view, int>>(
      {{"UTC", 0},    {"GMT", 0},    {"BST", 60},   {"CET", 60},   {"CEST", 120}, {"EET", 120},
       {"EEST", 180}, {"MSK", 180},  {"IST", 330},  {"HKT", 480},  {"SGT", 480},  {"JST", 540},
       {"KST", 540},  {"AEST", 600}, {"AEDT", 660}, {"NZST", 720}, {"NZDT", 780}, {"BRT", -180},
       {"EDT", -240}, {"EST", -300}, {"CDT", -300}, {"CST", -360}, {"MDT", -360}, {"MST", -420},
       {"PDT", -420}, {"PST", -480}});
  const std::string_view word = text.substr(0, skip_while(text, 0, is_alphanumeric));
  if (is_upper(char_at(word, 2))) {
    for (const auto& [name, minutes] : names) {
      if (word == name) {
        return {word.size(), minutes};
      }
    }
  }
  return {};
}

}  // namespace

std::optional<Timestamp> parse_stamp(std::string_view text) {
  size_t at = 0;
  const auto date = take_date(text, at);
  if (!date || date->month < 1 || date->month > 12 || date->day < 1 || date->day > 31) {
    return std::nullopt;
  }
  at = skip_while(text, at, [](char c) { return is_among(c, "T ,_-"); });
  const auto clock = take_clock(text, at);
  const auto day = std::chrono::year(date->year) / date->month / date->day;
  if (!clock || !day.ok() || date->year < 1970) {
    return std::nullopt;
  }
  take_one_of(text, at, " ");
  const Zone zone = read_zone(text.substr(at));
  return Timestamp(std::chrono::sys_days(day)) + Seconds(*clock - zone.minutes * 60);
}

size_t zone_length(std::string_view text) {
  return read_zone(text).length;
}

size_t named_date_length(std::string_view text) {
  size_t end = 0;
  take_named_date(text, end);
  return end;
}

}  // namespace jobctl::metrics
