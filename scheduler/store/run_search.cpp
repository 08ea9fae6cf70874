#include "scheduler/store/run_search.hpp"

#include <algorithm>
#include <array>

#include "common/base/error.hpp"
#include "scheduler/store/columns.hpp"

namespace jobctl::store {
namespace {

constexpr size_t most_search_words = 32;

// A query's text is made of fixed pieces alone. What the user typed goes in as parameters.
class SearchTerms {
 public:
  SearchTerms(Database& database, RunValues& values) : database_(&database), values_(&values) {}

  std::string add(std::string_view text) {
    terms_.emplace_back(std::string(text));
    return fmt::format("?{}", terms_.size() + 1);
  }

  // The SQL for a run's value.
  std::string add(RunValues::Kind kind, std::string_view name) {
    terms_.emplace_back(values_->column(*database_, kind, std::string(name)));
    return fmt::format("look_up(?{}, ord)", terms_.size() + 1);
  }

  Query query(const std::string& sql, const std::optional<std::string>& group) {
    Query bound = database_->query_once(sql);
    int index = 1;
    bound.bind(index, group);
    for (auto& term : terms_) {
      if (auto* const lookup = std::get_if<Lookup>(&term)) {
        bound.bind(++index, lookup);
      } else {
        bound.bind(++index, std::get<std::string>(term));
      }
    }
    return bound;
  }

 private:
  Database* database_;
  RunValues* values_;
  std::vector<std::variant<std::string, Lookup>> terms_;
};

const StringMap& sql_of_members() {
  static const StringMap members = [] {
    StringMap all{
        {"group", "nullif(grp, '')"},
        {"provider", "nullif(provider, '')"},
        {"reason", "nullif(reason, '')"},
        {"submitted_at", "ord"},
        {"duration",
         "iif(state = 'running', (julianday() - 2440587.5) * 86400 - started_at, duration)"}};
    for (const char* name : {"id", "name", "state", "seed", "exit_code", "priority", "pinned",
                             "started_at", "ended_at", "cost"}) {
      all[name] = name;
    }
    return all;
  }();
  return members;
}

// Empty unless the key is params.NAME or metrics.NAME.
std::string sql_of_nested(std::string_view key, SearchTerms& terms) {
  const std::string_view name = key.substr(key.find('.') + 1);
  if (key.starts_with("params.")) {
    return terms.add(RunValues::Kind::param, name);
  }
  return key.starts_with("metrics.") ? terms.add(RunValues::Kind::metric, name) : "";
}

// A bare name is a param, else a metric, else a member of the run.
std::string sql_of_compared(std::string_view name, SearchTerms& terms) {
  if (std::string nested = sql_of_nested(name, terms); !nested.empty()) {
    return nested;
  }
  Strings places{terms.add(RunValues::Kind::param, name), terms.add(RunValues::Kind::metric, name)};
  if (sql_of_members().contains(name)) {
    places.push_back(name == "submitted_at" ? "submitted_at" : value_of(sql_of_members(), name));
  }
  return fmt::format("coalesce({})", join(places, ", "));
}

std::string like_pattern(std::string_view word) {
  return "%" + replace_all(replace_all(replace_all(word, "\\", "\\\\"), "%", "\\%"), "_", "\\_") +
         "%";
}

std::string condition_of_word(std::string_view word, SearchTerms& terms) {
  const auto is_part = [&] {
    return fmt::format(
        R"((id LIKE {0} ESCAPE '\' OR name LIKE {0} ESCAPE '\' OR grp LIKE {0} ESCAPE '\'))",
        terms.add(like_pattern(word)));
  };
  constexpr auto signs = std::to_array<std::string_view>({"<=", ">=", "!=", "<", ">", "="});
  const size_t at = std::min(word.find_first_of("<>="), word.find("!="));
  if (at == std::string_view::npos || at == 0) {
    return is_part();
  }
  const std::string_view sign = *std::ranges::find_if(
      signs, [&](std::string_view known) { return word.substr(at).starts_with(known); });
  const std::string_view value = word.substr(at + sign.size());
  const bool is_ordering = sign != "=" && sign != "!=";
  if (is_ordering && !parse_double(value)) {
    throw bad_input("'{}' needs a number after the {}, as in loss<0.5", word, sign);
  }
  const std::string compared = sql_of_compared(word.substr(0, at), terms);
  return fmt::format("{0}({1}) {2} {0}({3})", is_ordering ? "as_number" : "as_number_or_text",
                     compared, sign, terms.add(value));
}

std::string order_clause(const RunSearch& search, SearchTerms& terms) {
  const std::string_view direction = search.is_descending ? "DESC" : "ASC";
  std::string key = value_of(sql_of_members(), search.sort);
  if (key == "ord") {
    return fmt::format("ORDER BY ord {}", direction);
  }
  if (key.empty()) {
    key = sql_of_nested(search.sort, terms);
    if (key.empty()) {
      const auto names = std::views::keys(sql_of_members());
      throw bad_input("cannot sort by '{}'; give params.NAME, metrics.NAME or one of {}",
                      search.sort, join({names.begin(), names.end()}, ", "));
    }
  }
  // Among equals the newest is first, but by priority the one that the queue takes first.
  return fmt::format("ORDER BY {} {} NULLS LAST, ord {}", key, direction,
                     key == "priority" ? "ASC" : "DESC");
}

}  // namespace

FoundRuns search_runs(Database& database, RunValues& values, const RunSearch& search) {
  const auto words = split_words(search.words);
  if (words.size() > most_search_words) {
    throw bad_input("a search may have {} words, not {}", most_search_words, words.size());
  }
  SearchTerms terms(database, values);
  std::string where = where_clause(search.filter);
  if (search.provider) {
    where += " AND provider = " + terms.add(*search.provider);
  }
  for (const std::string_view word : words) {
    where += " AND " + condition_of_word(word, terms);
  }
  // Words are slow to test, so one pass both counts and picks. Without them it is quicker to count
  // apart, and to sort no more than the page needs.
  const bool counts_apart = words.empty() && !search.provider;
  const int64_t end =
      search.offset + std::min(search.filter.limit.value_or(INT64_MAX), INT64_MAX - search.offset);
  const std::string sql = fmt::format("SELECT ord FROM runs {} {} LIMIT {}", where,
                                      order_clause(search, terms), counts_apart ? end : -1);
  FoundRuns found;
  for (Query query = terms.query(sql, search.filter.group); query.next(); ++found.total) {
    if (found.total >= search.offset && found.total < end) {
      found.rows.push_back(load_run(database, query.integer(0)));
    }
  }
  if (counts_apart && found.total == end) {
    found.total = count_runs(database, search.filter);
  }
  return found;
}

Strings param_names(Database& database, RunValues& values,
                    const std::optional<std::string>& group) {
  SearchTerms terms(database, values);
  const std::string sql = fmt::format(
      "SELECT DISTINCT value FROM (SELECT DISTINCT {} AS names FROM runs WHERE {}), "
      "json_each(names)",
      terms.add(RunValues::Kind::param_names, ""), group_condition(group));
  Strings names = text_column(terms.query(sql, group));
  std::ranges::sort(names);
  return names;
}

Strings group_names(Database& database) {
  return text_column(database.query("SELECT DISTINCT grp FROM runs WHERE grp != '' ORDER BY 1"));
}

std::map<std::string, int64_t> count_by_state(Database& database) {
  using enum core::State;
  std::map<std::string, int64_t> counts;
  for (const auto state :
       {queued, starting, running, succeeded, failed, cancelled, stopped, lost}) {
    counts[std::string(core::name_of(state))] = 0;
  }
  for (Query query = database.query("SELECT state, count(*) FROM runs GROUP BY 1"); query.next();) {
    counts[query.text(0)] = query.integer(1);
  }
  return counts;
}

}  // namespace jobctl::store
