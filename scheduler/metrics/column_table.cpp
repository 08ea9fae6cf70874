#include "scheduler/metrics/column_table.hpp"

#include "common/base/json.hpp"
#include "common/base/text.hpp"
#include "scheduler/metrics/cells.hpp"
#include "scheduler/metrics/scan.hpp"

namespace jobctl::metrics {

JOBCTL_JSON_FIELDS(ColumnTable::Heading, titles, parting)
JOBCTL_JSON_FIELDS(ColumnTable::State, heading, candidate, last_step, has_decimal_commas)

namespace {

constexpr size_t most_columns = 200;
constexpr size_t longest_heading = 4096;

// A heading has no sign, and no word that begins with a digit.
bool may_be_heading(std::string_view line) {
  if (line.size() <= 3 || line.size() > longest_heading || has_any_of(line, ":=")) {
    return false;
  }
  for (size_t at = has_digit(line) ? 0 : line.size(); at < line.size(); ++at) {
    if (is_digit(line[at]) && (at == 0 || is_among(line[at - 1], " \t,;|"))) {
      return false;
    }
  }
  return true;
}

// Every table has a column that counts, or one of results.
bool has_title_word(std::string_view line) {
  for (size_t at = 0; at < line.size(); ++at) {
    const size_t end = skip_while(line, at, is_alphanumeric);
    const std::string_view word = line.substr(at, end - at);
    if (!word.empty() && (counter_named(word) != Counter::none ||
                          counter_named(word.substr(0, word.size() - 1)) != Counter::none ||
                          traits_of(word).kind == NameKind::quality)) {
      return true;
    }
    at = end;
  }
  return false;
}

std::vector<char> partings_in(std::string_view heading) {
  if (contains(heading, "|") || contains(heading, "\xE2\x94") || contains(heading, "\xE2\x95")) {
    return {parted_by::borders, parted_by::gaps};
  }
  for (const char separator : {'\t', ';', ','}) {
    if (heading.find(separator) != nowhere) {
      return {separator, parted_by::gaps};
    }
  }
  return {parted_by::gaps, parted_by::words};
}

// Also "3/10", and the "3.0" of a column that has gaps.
std::optional<Progress> cell_count(std::string_view cell) {
  size_t end = 0;
  const auto count = read_count(cell, end);
  if (!count) {
    return std::nullopt;
  }
  if (char_at(cell, end) == '/') {
    const auto total = read_count(cell, ++end);
    return total && end == cell.size() ? std::optional(Progress{*count, *total}) : std::nullopt;
  }
  const auto number = cell_number(cell);
  const auto whole = number && !number->has_unit ? whole_number(number->value) : std::nullopt;
  return whole ? std::optional(Progress{*whole}) : std::nullopt;
}

std::string without_thousands_marks(std::string_view cell) {
  std::string plain(cell);
  std::erase_if(plain, [](char c) { return is_among(c, ". \xC2\xA0\xE2\x80\xAF"); });
  return plain;
}

// Where commas are decimal marks, a thousand steps are "1.000" or "1 000".
std::optional<Progress> step_in(std::string_view cell, const ColumnTable::State& state,
                                int parting) {
  const bool ends_in_group = cell.size() > 4 && !is_digit(cell[cell.size() - 4]) &&
                             cell[0] != '0' &&
                             skip_while(cell, cell.size() - 3, is_digit) == cell.size();
  const bool may_be_grouped = parting == ';' || state.has_decimal_commas;
  return may_be_grouped && ends_in_group ? cell_count(without_thousands_marks(cell))
                                         : cell_count(cell);
}

// Spreadsheets that part cells with semicolons write "0,5", and so may those that use tabs.
std::optional<Number> value_in(std::string_view cell, ColumnTable::State& state) {
  if (constexpr std::string_view minus = "\u2212"; cell.starts_with(minus)) {
    return value_in("-" + std::string(cell.substr(minus.size())), state);
  }
  if (!contains(cell, ",")) {
    return cell_number(cell);
  }
  if (state.heading.parting == ';' || state.has_decimal_commas) {
    return cell_number(replace_all(without_thousands_marks(cell), ",", "."));
  }
  auto number = cell_number(cell);
  if (!number) {
    number = cell_number(replace_all(cell, ",", "."));
    state.has_decimal_commas = number.has_value();
  }
  return number;
}

}  // namespace

bool ColumnTable::read(std::string_view message, std::string_view line, Reading& reading) {
  // Looking up each word of a sentence is slow, so it waits for a line that could go on a table.
  if (!state.candidate.empty() &&
      (has_digit(message.empty() ? line : message) || is_rule(message)) &&
      has_title_word(state.candidate)) {
    if (adopt_candidate(message, line)) {
      return take_row(reading);
    }
    if (is_rule(message)) {
      return false;
    }
  }
  if (!state.heading.titles.empty()) {
    if (!roles_) {
      roles_ = roles_of(state.heading);
    }
    if (split_row(message, line, state.heading, *roles_)) {
      return take_row(reading);
    }
    // Other output may come between numbered rows. Other numbers are another table's.
    const bool is_numbered = roles_->step != nowhere || roles_->epoch != nowhere;
    if (is_numbered ? cells_.size() > 1 && cell_count(cells_[0]) : !is_rule(message)) {
      state.heading = {};
    }
  }
  if (may_be_heading(message) && !is_rule(message)) {
    // What a library says between a heading and the first row does not take the heading's place.
    const auto counts = [](std::string_view text) {
      const size_t start = skip_while(text, 0, [](char c) { return is_among(c, " \t|"); });
      return counter_named(text.substr(start, skip_while(text, start, is_letter) - start)) !=
             Counter::none;
    };
    if (counts(message) || !counts(state.candidate)) {
      state.candidate = message;
    }
  } else {
    state.candidate.clear();
  }
  return false;
}

ColumnTable::State ColumnTable::state_to_store() const {
  State stored = state;
  if (!has_title_word(stored.candidate)) {
    stored.candidate.clear();
  }
  return stored;
}

ColumnTable::Roles ColumnTable::roles_of(const Heading& heading) {
  Roles roles{nowhere, nowhere, nowhere};
  for (const std::string& title : heading.titles) {
    const bool is_plural = title.ends_with('s') && roles.traits.empty();
    const Counter counter = counter_named(is_plural ? title.substr(0, title.size() - 1) : title);
    if (counter == Counter::step && roles.step == nowhere) {
      roles.step = roles.traits.size();
    } else if (counter == Counter::epoch && roles.epoch == nowhere) {
      roles.epoch = roles.traits.size();
    } else if (counter == Counter::batch) {
      roles.batch = roles.traits.size();
    }
    roles.traits.push_back(traits_of(title));
  }
  if (roles.step == nowhere && roles.epoch == nowhere && roles.batch == 0) {
    roles.step = std::exchange(roles.batch, nowhere);
  }
  return roles;
}

bool ColumnTable::adopt_candidate(std::string_view message, std::string_view line) {
  if (!has_digit(message.empty() ? line : message)) {
    return false;
  }
  for (const char parting : partings_in(trim(state.candidate))) {
    split_cells(state.candidate, parting, cells_);
    if (cells_.size() < 2 || cells_.size() > most_columns) {
      continue;
    }
    Heading heading{{cells_.begin(), cells_.end()}, parting};
    Roles roles = roles_of(heading);
    bool is_row = split_row(message, line, heading, roles);
    // pandas prints its index without a title.
    if (!is_row && parting == parted_by::gaps &&
        (roles.step != nowhere || roles.epoch != nowhere) && !cells_.empty() && cells_[0] == "0") {
      heading.titles.insert(heading.titles.begin(), "");
      roles = roles_of(heading);
      is_row = split_row(message, line, heading, roles);
    }
    if (is_row) {
      state = {std::move(heading)};
      roles_ = std::move(roles);
      return true;
    }
  }
  return false;
}

// "1,-0.5,-0.3" and a first column of dates pass for time stamps, so the whole line is tried too.
bool ColumnTable::split_row(std::string_view message, std::string_view line, const Heading& heading,
                            const Roles& roles) {
  const auto parting = static_cast<char>(heading.parting);
  if (line.size() > message.size()) {
    split_cells(message, parting, cells_);
    if (fits(roles, parting)) {
      return true;
    }
  }
  split_cells(line, parting, cells_);
  return fits(roles, parting);
}

bool ColumnTable::fits(const Roles& roles, int parting) const {
  // Any sentence that ends in "epoch" looks like a heading, but "loss: 0.5" is no row of it.
  const auto names_a_value = [](std::string_view cell) {
    return cell.ends_with(':') || contains(cell, "=") ||
           (contains(cell, ": ") && is_letter(cell[0])) ||
           (!cell.empty() && is_letter(cell[0]) && traits_of(cell).kind == NameKind::quality);
  };
  if (cells_.size() != roles.traits.size() || std::ranges::any_of(cells_, names_a_value)) {
    return false;
  }
  if (roles.step != nowhere) {
    return step_in(cells_[roles.step], state, parting).has_value();
  }
  if (roles.epoch != nowhere) {
    return cell_count(cells_[roles.epoch]) || cell_number(cells_[roles.epoch]);
  }
  // With nothing to count by, it may as well be data: most names must be those of results.
  const auto results = std::ranges::count(roles.traits, NameKind::quality, &NameTraits::kind);
  const auto values = std::ranges::subrange(cells_).next(is_split(meaning_of(cells_[0])) ? 1 : 0);
  return results * 2 > std::ssize(values) && std::ranges::all_of(values, [](std::string_view cell) {
           return cell_number(cell) || cell.starts_with('[');
         });
}

bool ColumnTable::take_row(Reading& reading) {
  const auto count_in = [&](size_t column) {
    return column == nowhere ? std::nullopt : cell_count(cells_[column]);
  };
  const Roles& roles = *roles_;
  const auto epoch = count_in(roles.epoch);
  const int parting = state.heading.parting;
  const auto step =
      roles.step == nowhere ? std::nullopt : step_in(cells_[roles.step], state, parting);
  const auto position = epoch && !step ? count_in(roles.batch) : std::nullopt;
  LineFacts& facts = reading.facts;
  facts.step = step || position ? step : epoch;
  facts.position = position;
  facts.epoch = epoch && (step || position) ? std::optional(epoch->count) : std::nullopt;
  facts.from_loop = roles.step != nowhere || roles.epoch != nowhere;
  // Aligned numbers that start over are more likely a new table without a heading.
  const int64_t count = facts.epoch.value_or(facts.step.value_or(Progress()).count);
  if (count < std::exchange(state.last_step, count) &&
      (parting == parted_by::gaps || parting == parted_by::words)) {
    state = {};
    facts = {};
    return false;
  }
  for (const std::string_view cell : cells_) {
    if (!cell.empty() && is_letter(cell[0]) && meaning_of(cell) == Word::eval_split) {
      reading.section.assign(cell) += ' ';
    }
  }
  for (size_t i = 0; i < cells_.size(); ++i) {
    const std::string& title = state.heading.titles[i];
    const bool counts = i == roles.step || i == roles.epoch || (i == roles.batch && position);
    if (const auto number = value_in(cells_[i], state); number && !counts && !title.empty()) {
      reading.add(title, roles.traits[i], {.number = *number});
    }
  }
  return true;
}

}  // namespace jobctl::metrics
