#include <algorithm>
#include <cmath>

#include "common/csv/csv.hpp"
#include "scheduler/api/routes.hpp"
#include "scheduler/api/run_views.hpp"
#include "scheduler/api/selection.hpp"
#include "scheduler/daemon/comparison.hpp"
#include "scheduler/store/run_search.hpp"

namespace jobctl::api {
namespace {

constexpr int64_t default_list_length = 100;

// A long queue must not push what is running off the list.
void add_active_runs(store::Database& database, const store::RunFilter& filter,
                     std::vector<store::RunRow>& rows) {
  auto active = store::list_runs(
      database, {.group = filter.group, .states = {core::State::starting, core::State::running}});
  std::erase_if(active, [&](const store::RunRow& row) { return row.key >= rows.front().key; });
  rows.insert(rows.begin(), active.begin(), active.end());
}

// As text: a document object for each of a million points would take hundreds of megabytes.
void append_points(std::string& text, const std::vector<store::AttemptPoints>& attempts) {
  const char* separator = "";
  for (const store::AttemptPoints& attempt : attempts) {
    for (const store::StoredPoint& point : attempt.points) {
      fmt::format_to(
          std::back_inserter(text), R"({}{{"step":{},"value":{},"time":{:.3f},"attempt":{}}})",
          std::exchange(separator, ","), point.step ? std::to_string(*point.step) : "null",
          json_number(point.value).dump(), point.time.time_since_epoch().count(), attempt.attempt);
    }
  }
}

template <typename Choice>
std::optional<Choice> choice_of(const Call& call, const std::string& name,
                                std::string_view choices) {
  try {
    return call.argument(name).get<std::optional<Choice>>();
  } catch (const std::invalid_argument&) {
    throw bad_input("{} must be {}, not '{}'", name, choices, call.required_text(name));
  }
}

}  // namespace

http::Response get_runs(const Call& call) {
  const auto sort = call.text("sort");
  const bool is_ordered = sort || call.text("order");
  store::RunSearch search{
      .filter = filter_of(call),
      .words = call.text("q").value_or(""),
      .provider = call.text("provider"),
      .sort = sort.value_or("submitted_at"),
      .is_descending = !is_ordered || call.choice("order", {"asc", "desc"}) == "desc",
      .offset = call.integer("offset", 0).value_or(0)};
  store::RunFilter& filter = search.filter;
  filter.limit = call.integer("limit", 0);
  const bool by_default = !filter.limit && !call.flag("all");
  if (by_default) {
    filter.limit = default_list_length;
  }
  const bool is_plain_list = by_default && !is_ordered && filter.states.empty() &&
                             search.words.empty() && !search.provider && search.offset == 0;
  const auto [rows, total] = call.read([&](store::Database& database) {
    store::FoundRuns found = store::search_runs(database, call.daemon().store.run_values(), search);
    if (!is_ordered) {
      std::ranges::reverse(found.rows);
    }
    if (is_plain_list && found.total > std::ssize(found.rows)) {
      add_active_runs(database, filter, found.rows);
    }
    return found;
  });
  http::Response response = json_response(brief_views(call, rows));
  response.headers["jobctl-total"] = std::to_string(total);
  return response;
}

http::Response get_run(const Call& call) {
  return json_response(full_view(call, call.run()));
}

http::Response get_fingerprint(const Call& call) {
  const store::RunKey run = call.run().key;
  return json_response(
      call.read([&](store::Database& database) { return store::load_fingerprint(database, run); }));
}

http::Response get_metrics(const Call& call) {
  const store::RunRow run = call.run();
  const auto wanted = call.text("name");
  return json_text_response(call.read([&](store::Database& database) {
    Strings names;
    for (const auto& [name, summary] : store::metric_summaries(database, run.key)) {
      names.push_back(name);
    }
    if (wanted && std::ranges::count(names, *wanted) == 0) {
      throw not_found("run {} has no metric '{}'{}", run.id, *wanted, did_you_mean(*wanted, names));
    }
    std::string text = "{";
    for (const std::string& name : wanted ? Strings{*wanted} : names) {
      text += fmt::format("{}{}:[", text.size() > 1 ? "," : "", dump_json(name));
      append_points(text, store::load_points(database, run.key, name));
      text += ']';
    }
    return text += '}';
  }));
}

http::Response get_rank(const Call& call) {
  const analysis::RankQuery query{
      .metric = call.required_text("metric"),
      .goal = choice_of<analysis::Goal>(call, "goal", "max or min"),
      .reduce = choice_of<analysis::Reduce>(call, "reduce", "last or best")
                    .value_or(analysis::Reduce::last),
      .by = call.text("by"),
      .limit = call.integer("limit", 0)};
  const bool as_csv = call.choice("format", {"json", "csv"}) == "csv";
  const Json ranking = daemon::rank(call.daemon(), query, call.text("group"));
  if (!as_csv) {
    return json_response(ranking);
  }
  return {.headers = {{"content-type", "text/csv; charset=utf-8"},
                      {"content-disposition", R"(attachment; filename="ranking.csv")"}},
          .body = csv::of_ranking(ranking)};
}

http::Response get_diff(const Call& call) {
  return json_response(
      daemon::diff(call.daemon(), call.required_text("a"), call.required_text("b")));
}

}  // namespace jobctl::api
