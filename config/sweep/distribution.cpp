#include "config/sweep/distribution.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "config/sweep/spelling.hpp"
#include "config/values.hpp"
#include "config/word_lists.hpp"

namespace jobctl::config {
namespace {

constexpr std::string_view distribution_names =
    "constant categorical categorical_w_probabilities int_uniform uniform q_uniform log_uniform "
    "log_uniform_values q_log_uniform q_log_uniform_values inv_log_uniform inv_log_uniform_values "
    "normal q_normal log_normal q_log_normal beta q_beta";
// A double holds every integer up to here.
constexpr int64_t largest_bound = int64_t{1} << 53U;

bool is_written_whole(const Node& node) {
  return node.is_scalar() &&
         (parse_integer(trim(node.text)) || read_value({.text = node.text}).is_number_integer());
}

class DistributionReader {
 public:
  DistributionReader(const Node& node, const Fields& fields, Method method, Strings& warnings)
      : node_(node), fields_(fields), is_grid_(method == Method::grid), warnings_(warnings) {
    parameter_.name = node.key;
  }

  Parameter read() {
    const Node* given = fields_.find("distribution");
    name_ = given ? read_choice(*given, distribution_names) : inferred_name();
    if (name_ == "constant") {
      read_constant();
    } else if (name_.starts_with("categorical")) {
      read_categories();
    } else if (name_.ends_with("normal") || name_.ends_with("beta")) {
      read_shape();
    } else {
      read_range();
    }
    if (is_grid_) {
      check_enumerable();
    }
    return std::move(parameter_);
  }

 private:
  std::string inferred_name() const {
    if (fields_.find("values")) {
      return "categorical";
    }
    if (fields_.find_even_null("value")) {
      return "constant";
    }
    const Node* least = fields_.find("min");
    const Node* most = fields_.find("max");
    if (!least && !most) {
      throw node_.error("give it `value`, `values`, `min` and `max`, or a `distribution`");
    }
    if (fields_.find("q")) {
      return "q_uniform";
    }
    return least && most && is_written_whole(*least) && is_written_whole(*most) ? "int_uniform"
                                                                                : "uniform";
  }

  // A key that this distribution would ignore is a mistake.
  void allow_only(std::string_view keys) const {
    for (const auto key : split_words("value values probabilities min max q mu sigma a b")) {
      const Node* field = fields_.find(key);
      if (!field || is_one_of(key, keys) || (key == "q" && name_.starts_with("q_"))) {
        continue;
      }
      const bool has_twin = key == "q" && is_one_of("q_" + name_, distribution_names);
      throw field->error(has_twin ? fmt::format("{0} does not round; write q_{0}", name_)
                                  : fmt::format("{} takes only {}; remove this key", name_,
                                                replace_all(keys, " ", " and ")));
    }
  }

  void read_constant() {
    allow_only("value");
    const Node* value = fields_.find_even_null("value");
    parameter_.values.push_back(read_value(value ? *value : fields_.require("value", "0.1")));
  }

  std::vector<double> read_weights(size_t count) const {
    const Node* given = name_ == "categorical" ? fields_.find("probabilities")
                                               : &fields_.require("probabilities", "[0.8, 0.2]");
    std::vector<double> weights(given ? 0 : count, 1);
    if (!given) {
      return weights;
    }
    std::ranges::transform(read_items(*given), std::back_inserter(weights), read_real);
    if (weights.size() != count) {
      throw given->error(fmt::format("expected one for each of the {}, not {}",
                                     count_of(count, "value"), weights.size()));
    }
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    if (std::ranges::min(weights) < 0 || sum <= 0 || !std::isfinite(sum)) {
      throw given->error("expected numbers from 0 to 1, not all of them 0");
    }
    if (is_grid_) {
      throw given->error("a grid tries each value once; remove this key, or use `method: random`");
    }
    if (std::abs(sum - 1) > 0.02) {
      warn(fmt::format("the probabilities add up to {:g}, so they are scaled to 1", sum));
    }
    return weights;
  }

  void read_categories() {
    allow_only("values probabilities");
    const Node& list = fields_.require("values", "[16, 32]");
    if (!list.is_list()) {
      throw expected(list, "a list in brackets, such as [16, 32]");
    }
    if (list.items.empty()) {
      throw list.error("the list is empty; give at least one value");
    }
    const std::vector<double> weights = read_weights(list.items.size());
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    // A value that is listed twice is twice as likely.
    std::vector<double> chances;
    std::map<std::string, size_t> places;
    for (size_t i = 0; i < weights.size(); ++i) {
      Json value = read_value(list.items[i]);
      if (weights[i] == 0) {
        continue;
      }
      const auto [place, is_new] = places.emplace(dump_json(value), chances.size());
      if (is_new) {
        parameter_.values.push_back(std::move(value));
        chances.push_back(0);
      }
      chances[place->second] += weights[i] / sum;
    }
    if (!is_grid_ && std::ranges::min(chances) != std::ranges::max(chances)) {
      parameter_.probabilities = std::move(chances);
    }
  }

  void read_step() {
    if (name_.starts_with("q_")) {
      const Node* step = fields_.find("q");
      parameter_.q = step ? read_positive(*step) : 1;
      parameter_.q_is_integer = step != nullptr && is_written_whole(*step);
    }
  }

  void read_shape() {
    const auto positive_or_one = [&](std::string_view key) {
      return fields_.find(key) ? read_positive(*fields_.find(key)) : 1;
    };
    if (name_.ends_with("beta")) {
      allow_only("a b");
      parameter_.kind = Parameter::Kind::beta;
      parameter_.a = positive_or_one("a");
      parameter_.b = positive_or_one("b");
    } else {
      allow_only("mu sigma");
      const bool is_log = contains(name_, "log");
      parameter_.kind = is_log ? Parameter::Kind::log_normal : Parameter::Kind::normal;
      parameter_.a = fields_.find("mu") ? read_real(*fields_.find("mu")) : 0;
      parameter_.b = positive_or_one("sigma");
      if (is_log && !std::isnormal(std::exp(std::abs(parameter_.a) + 9 * parameter_.b))) {
        throw node_.error("mu and sigma are those of the logarithm, so the values would overflow");
      }
    }
    read_step();
  }

  void read_range() {
    allow_only("min max");
    const bool is_whole = name_ == "int_uniform";
    const auto bound = [&](Node node) {
      std::erase(node.text, '_');
      return is_whole ? static_cast<double>(read_integer(node, -largest_bound, largest_bound))
                      : read_real(node);
    };
    const Node& least = fields_.require("min", "1");
    const Node& most = fields_.require("max", "10");
    parameter_.a = bound(least);
    parameter_.b = bound(most);
    if (parameter_.a > parameter_.b) {
      throw node_.error(fmt::format("the range is empty, since min {} is above max {}; swap them",
                                    least.text, most.text));
    }
    if (!std::isfinite(parameter_.b - parameter_.a)) {
      throw node_.error("the range is too wide to draw from; narrow it");
    }
    parameter_.kind = is_whole ? Parameter::Kind::integer : Parameter::Kind::uniform;
    if (contains(name_, "log")) {
      take_log_scale();
    }
    read_step();
    if (parameter_.a == parameter_.b) {
      keep_only_value();
    } else if (is_grid_ && name_ == "q_uniform") {
      list_steps();
    }
  }

  void take_log_scale() {
    parameter_.kind = Parameter::Kind::log_uniform;
    const double least = parameter_.a;
    const double most = parameter_.b;
    if (name_.ends_with("_values")) {
      if (least <= 0) {
        throw node_.error(fmt::format(
            "a log scale cannot reach or pass through zero, and min is {}; give a min above 0",
            least));
      }
      return;
    }
    const bool is_inverse = name_.starts_with("inv_");
    parameter_.a = std::exp(is_inverse ? -most : least);
    parameter_.b = std::exp(is_inverse ? -least : most);
    if (!std::isnormal(parameter_.a) || !std::isnormal(parameter_.b)) {
      throw node_.error(fmt::format(
          "{0} takes exponents of e, and these overflow; write {0}_values if they are the values",
          name_));
    }
    if (least > 0 && (least < 0.1 || most > 30 || most >= 10 * least)) {
      warn(fmt::format(
          "{0} takes exponents of e, so its values run from {1:.5g} to {2:.5g}; write {0}_values "
          "if you meant {3} to {4}",
          name_, parameter_.a, parameter_.b, least, most));
    }
  }

  void keep_only_value() {
    const double step = parameter_.q.value_or(0);
    const double value = step > 0 ? step * std::nearbyint(parameter_.a / step) : parameter_.a;
    const bool is_whole = parameter_.kind == Parameter::Kind::integer || parameter_.q_is_integer;
    parameter_ = {.name = parameter_.name};
    parameter_.values.push_back(is_whole ? Json(std::llround(value)) : Json(value));
    warn("min and max are equal, so it has only one value");
  }

  // In steps of q from min, without max.
  void list_steps() {
    const Parameter range = std::exchange(parameter_, {.name = parameter_.name});
    const double count = std::max(1.0, std::ceil((range.b - range.a) / *range.q - 1e-9));
    if (count > largest_grid) {
      throw node_.error(fmt::format(
          "its {:.0f} steps are more than the {} trials that a grid may have; raise q, or use "
          "`method: random`",
          count, largest_grid));
    }
    const bool is_whole = range.q_is_integer && range.a == std::floor(range.a);
    // Rounding to twelve digits of the step makes 0.3 of 0.30000000000000004.
    const int decimals = std::max(0, 12 - static_cast<int>(std::floor(std::log10(*range.q))));
    for (int i = 0; i < static_cast<int>(count); ++i) {
      const double value = *parse_double(fmt::format("{:.{}f}", range.a + i * *range.q, decimals));
      parameter_.values.push_back(is_whole ? Json(std::llround(value)) : Json(value + 0.0));
    }
  }

  void check_enumerable() const {
    if (parameter_.kind != Parameter::Kind::choice && parameter_.kind != Parameter::Kind::integer) {
      throw node_.error(fmt::format(
          "a grid cannot enumerate {}; give `values`, whole bounds or q_uniform, or use `method: "
          "random` or `bayes`",
          name_));
    }
  }

  void warn(std::string_view text) const { warnings_.emplace_back(node_.error(text).what()); }

  const Node& node_;
  const Fields& fields_;
  bool is_grid_;
  Strings& warnings_;
  std::string name_;
  Parameter parameter_;
};

}  // namespace

Parameter read_distribution(const Node& node, const Fields& fields, Method method,
                            Strings& warnings) {
  return DistributionReader(node, fields, method, warnings).read();
}

}  // namespace jobctl::config
