#include "config/lr_scaling.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/placeholders.hpp"
#include "config/identity.hpp"
#include "config/job_keys.hpp"
#include "config/run_builder.hpp"
#include "config/values.hpp"
#include "config/word_lists.hpp"

namespace jobctl::config {
namespace {

// `sqrt,base_batch=256`; also a job file's map as one text.
std::vector<Node> scaling_fields(const Node& node) {
  if (node.is_map()) {
    return read_fields(node);
  }
  if (!node.is_scalar()) {
    throw expected(node, "a map such as {rule: linear, base_batch: 256}");
  }
  std::string text = replace_all(replace_all(node.text, "{", ""), "}", "");
  std::ranges::replace(text, ':', '=');
  Node map = node;
  map.kind = Node::Kind::map;
  for (const std::string_view part : split(text, ',')) {
    const size_t sign = part.find('=');
    Node& entry = map.items.emplace_back(node);
    entry.key = sign == std::string_view::npos ? "rule" : trim(part.substr(0, sign));
    entry.text = trim(part.substr(sign + 1));
  }
  return read_fields(map);
}

// "lr" and "--lr" and "{lr}" are one name.
std::string read_param_name(const Node& field) {
  const std::string label = read_label(field);
  const size_t first = label.find_first_not_of("-{");
  if (first == std::string::npos) {
    throw expected(field, "a param's name");
  }
  return label.substr(first, label.find('}') - first);
}

std::string read_count_or_name(const Node& field) {
  return parse_double(read_label(field)) ? std::to_string(read_int(field, 1))
                                         : read_param_name(field);
}

// Finds the values that the command gets, whether they are declared or typed as flags.
class ScalingInputs {
 public:
  explicit ScalingInputs(const Job& job) : job_(job), line_(FilledJob(job).line) {}

  // The param's name as it was declared; empty if it was not.
  std::string declared(std::string_view name) const {
    for (const auto& [typed, value] : job_.params) {
      if (normal_param_name(typed) == normal_param_name(name)) {
        return typed;
      }
    }
    return "";
  }

  bool is_placeholder(std::string_view name) const {
    const std::string typed = declared(name);
    const auto has_it = [&](const std::string& text) { return has_placeholder(text, typed); };
    return !typed.empty() &&
           (std::ranges::any_of(job_.command, has_it) ||
            std::ranges::any_of(job_.env, has_it, &StringMap::value_type::second));
  }

  std::optional<std::string> flag(std::string_view name) const {
    std::optional<std::string> last;
    for (const Argument* argument : flags()) {
      if (argument->name == normal_param_name(name)) {
        last = argument->value();
      }
    }
    return last;
  }

  std::string text(std::string_view key, const std::string& name) const {
    if (const auto typed = flag(name); typed && !is_placeholder(name)) {
      return *typed;
    }
    if (const std::string typed = declared(name); !typed.empty()) {
      return job_.params.at(typed);
    }
    const std::string hint = did_you_mean(name, known_names());
    throw job_.error("lr_scaling",
                     fmt::format("no param or flag is named {}{} Name it, as in `{}: NAME`",
                                 shown(name), hint.empty() ? "." : hint, key));
  }

  int64_t count(std::string_view key, const std::string& number_or_name) const {
    const std::string value =
        parse_integer(number_or_name) ? number_or_name : text(key, number_or_name);
    const auto number = parse_integer(trim(value));
    if (!number || *number < 1) {
      throw job_.error("lr_scaling", fmt::format("{} must be a whole number above zero, not {}",
                                                 number_or_name, shown(value)));
    }
    return *number;
  }

 private:
  std::vector<const Argument*> flags() const {
    std::vector<const Argument*> found;
    for (const Invocation& invocation : line_.invocations) {
      for (const Argument& argument : invocation.arguments) {
        if (invocation.is_main && !argument.name.empty()) {
          found.push_back(&argument);
        }
      }
    }
    return found;
  }

  Strings known_names() const {
    Strings names;
    for (const Argument* argument : flags()) {
      names.push_back(argument->name);
    }
    for (const auto& [name, value] : job_.params) {
      if (std::ranges::count(names, name) == 0) {
        names.push_back(name);
      }
    }
    return names;
  }

  const Job& job_;
  CommandLine line_;
};

// Rounded, so that 0.1 x 3 is 0.3, and with a point, so that a script still reads a real number.
std::string rate_text(double rate) {
  std::string text = fmt::format("{:.12g}", rate);
  if (contains(text, ".")) {
    return text;
  }
  return contains(text, "e") ? replace_all(text, "e", ".0e") : text + ".0";
}

}  // namespace

void read_lr_scaling(std::optional<LrScaling>& scaling, const Node& node) {
  if (node.is_scalar() && is_one_of(to_lower(trim(node.text)), "none no false off")) {
    scaling.reset();
    return;
  }
  LrScaling read = scaling.value_or(LrScaling());
  for (const Node& field : scaling_fields(node)) {
    if (!is_one_of(field.key, "rule lr batch base_batch workers")) {
      throw unknown_key(field, {"rule", "lr", "batch", "base_batch", "workers"});
    }
    if (field.is_null()) {
      continue;
    }
    if (field.key == "rule") {
      read.rule = to_lower(read_label(field));
      if (!is_one_of(read.rule, "linear sqrt")) {
        throw expected(field, "the rule linear or sqrt");
      }
    } else if (field.key == "lr") {
      read.lr = read_param_name(field);
    } else if (field.key == "base_batch") {
      read.base_batch = read_int(field, 1);
    } else {
      (field.key == "batch" ? read.batch : read.workers) = read_count_or_name(field);
    }
  }
  scaling = std::move(read);
}

std::optional<ScaledLr> scale_learning_rate(Job& job, Strings& notes) {
  if (!job.lr_scaling) {
    return std::nullopt;
  }
  const LrScaling& scaling = *job.lr_scaling;
  if (scaling.base_batch == 0) {
    throw job.error("lr_scaling",
                    "base_batch is missing; give the total batch size that the rate was tuned for");
  }
  const ScalingInputs inputs(job);
  const std::string typed = inputs.text("lr", scaling.lr);
  const auto flag = inputs.flag(scaling.lr);
  const auto rate = parse_double(trim(typed));
  if (!rate || !std::isfinite(*rate) || *rate < 0) {
    throw job.error("lr_scaling",
                    fmt::format("{} must be a learning rate, not {}", scaling.lr, shown(typed)));
  }
  if (!flag && !inputs.is_placeholder(scaling.lr)) {
    throw job.error("lr_scaling", fmt::format("the scaled rate would not reach the command; write "
                                              "{{{}}} where it belongs",
                                              inputs.declared(scaling.lr)));
  }
  const int64_t batch = inputs.count("batch", scaling.batch);
  const int64_t workers = scaling.workers.empty() ? int64_t{job.nodes} * std::max(1, job.gpus.count)
                                                  : inputs.count("workers", scaling.workers);
  const double ratio =
      static_cast<double>(workers) * static_cast<double>(batch) / scaling.base_batch;
  const double factor = scaling.rule == "sqrt" ? std::sqrt(ratio) : ratio;
  const std::string scaled = factor == 1 ? typed : rate_text(*rate * factor);

  if (const std::string name = inputs.declared(scaling.lr); !name.empty()) {
    job.params[name] = scaled;
  }
  if (flag && canonical_value(*flag) == canonical_value(typed)) {
    replace_flag_value(job.command, scaling.lr, scaled);
  }
  notes.push_back(fmt::format("lr_scaling: {} {} {} ({} rule: {} x batch {} / base_batch {})",
                              scaling.lr, factor == 1 ? "stays" : typed + " becomes", scaled,
                              scaling.rule, count_of(static_cast<size_t>(workers), "worker"), batch,
                              scaling.base_batch));
  return ScaledLr{scaling.rule, *rate, parse_double(scaled).value_or(*rate), factor, workers};
}

}  // namespace jobctl::config
