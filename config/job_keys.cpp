#include "config/job_keys.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <limits>
#include <set>

#include "config/lr_scaling.hpp"
#include "config/values.hpp"
#include "config/word_lists.hpp"

namespace jobctl::config {
namespace {

constexpr int max_seeds = 10'000;
constexpr int max_gpus = 64;

// The arguments of a key's reader.
struct KeyInput {
  Job& job;
  const Node& node;
  const PathContext& paths;
};

// A name that can stand in a placeholder and on the left of `=`.
const std::string& checked_name(const Node& entry) {
  const size_t bad = entry.key.find_first_of(" \t\n={}$:'\"");
  if (entry.key.empty() || bad != std::string::npos) {
    throw error_at(entry.place(),
                   fmt::format("the name that starts with {} is empty or has a space, a quote or "
                               "one of ={{}}$:; a map's entries are written `NAME: VALUE`",
                               shown(entry.key.substr(0, bad))));
  }
  return entry.key;
}

void add_once(Strings& list, std::string item) {
  if (!item.empty() && std::ranges::find(list, item) == list.end()) {
    list.push_back(std::move(item));
  }
}

void add_labels(Strings& list, const std::vector<Node>& items) {
  for (const Node& item : items) {
    add_once(list, read_label(item));
  }
}

Strings labels_of(const std::vector<Node>& items) {
  Strings labels;
  add_labels(labels, items);
  return labels;
}

int64_t read_seed(const Node& node) {
  return read_integer(node, std::numeric_limits<int64_t>::min(),
                      std::numeric_limits<int64_t>::max());
}

void read_seeds(const KeyInput& in) {
  in.job.seeds.clear();
  if (in.node.is_scalar() && !contains(in.node.text, ",")) {
    for (int64_t seed = 0, count = read_int(in.node, 1, max_seeds); seed < count; ++seed) {
      in.job.seeds.push_back(seed);
    }
    return;
  }
  std::ranges::transform(read_words(in.node), std::back_inserter(in.job.seeds), read_seed);
  const size_t distinct = std::set(in.job.seeds.begin(), in.job.seeds.end()).size();
  if (distinct == 0 || distinct > max_seeds || distinct != in.job.seeds.size()) {
    throw in.node.error(fmt::format("expected a count, or 1 to {} different seeds", max_seeds));
  }
}

void read_command(const KeyInput& in) {
  in.job.command.clear();
  if (in.node.is_list()) {
    std::ranges::transform(in.node.items, std::back_inserter(in.job.command), read_text);
  } else if (const std::string script(trim(read_text(in.node))); !script.empty()) {
    if (in.node.line > 0 && contains(script, " \\ --")) {
      throw in.node.error(
          "YAML has joined these lines, so the \\ would put a space into a flag; leave it out, or "
          "start with `command: |`");
    }
    in.job.command = {"sh", "-c", script};
  }
}

void read_provider_names(const KeyInput& in) {
  in.job.providers = labels_of(read_words(in.node));
  std::ranges::replace_if(
      in.job.providers, [](const std::string& name) { return to_lower(name) == local_provider; },
      std::string(local_provider));
}

void read_setup(const KeyInput& in) {
  Strings steps;
  for (const Node& step : read_items(in.node)) {
    steps.emplace_back(trim(read_text(step)));
  }
  in.job.setup = join(steps, " && ");
}

void read_params(const KeyInput& in) {
  std::map<std::string, std::string> spellings;
  for (const auto& [name, value] : in.job.params) {
    spellings[normal_param_name(name)] = name;
  }
  std::set<std::string> seen;
  for (const Node& entry : read_entries(in.node)) {
    const std::string name = normal_param_name(checked_name(entry));
    if (!seen.insert(name).second) {
      throw entry.error("this param is given twice; hyphens and underscores are the same");
    }
    if (name == "seed") {
      in.job.seeds = {read_seed(entry)};
    } else {
      in.job.params[spellings.try_emplace(name, entry.key).first->second] = read_text(entry);
    }
  }
}

void read_text_map(StringMap& map, const Node& node) {
  for (const Node& entry : read_entries(node)) {
    map[checked_name(entry)] = read_text(entry);
  }
}

void read_metrics(const KeyInput& in) {
  for (const Node& entry : read_entries(in.node)) {
    if (trim(entry.key).empty() || read_text(entry).empty()) {
      throw entry.error("expected a metric's name and a pattern, as in bleu: 'BLEU = ([0-9.]+)'");
    }
    in.job.metrics[entry.key] = read_text(entry);
  }
}

fs::path read_local_data(const Node& node, const PathContext& paths) {
  if (contains(node.text, "://")) {
    throw node.error(
        "expected a path on this machine; a URL goes under its provider, as in {vertex: gs://b/x}");
  }
  return read_path(node, paths.base, paths.home);
}

bool is_url(std::string_view text) {
  const size_t end = text.find("://");
  return end != std::string_view::npos && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
         std::ranges::all_of(text.substr(0, end), [](unsigned char c) {
           return std::isalnum(c) != 0 || c == '+' || c == '-' || c == '.';
         });
}

DataSource read_data_source(const Node& entry, const PathContext& paths) {
  if (entry.is_scalar() && is_url(trim(entry.text))) {
    return {.locations = {{std::string(any_remote_provider), read_label(entry)}}};
  }
  if (!entry.is_map() || entry.items.empty()) {
    return {.path = read_local_data(entry, paths)};
  }
  DataSource source;
  for (const Node& place : entry.items) {
    if (to_lower(place.key) == local_provider) {
      source.locations[std::string(local_provider)] = read_local_data(place, paths);
    } else if (read_label(place).empty()) {
      throw expected(place, "the data's location on that provider");
    } else {
      source.locations[checked_name(place)] = read_label(place);
    }
  }
  return source;
}

void read_data(const KeyInput& in) {
  for (const Node& entry : read_entries(in.node)) {
    in.job.data[checked_name(entry)] = read_data_source(entry, in.paths);
  }
}

std::string read_machine_type(const Node& node) {
  std::string type = read_label(node);
  if (type.find_first_of(" ,=") != std::string::npos) {
    throw expected(node, "one machine type, such as n1-standard-8, or one for each provider");
  }
  return type;
}

// One type replaces all that were given before; types by provider add to them.
void read_machines(const KeyInput& in) {
  StringMap& machines = in.job.machines;
  if (in.node.is_scalar() && !contains(in.node.text, "=")) {
    machines = {{std::string(any_remote_provider), read_machine_type(in.node)}};
  } else if (in.node.is_list() && !in.node.items.empty() && !contains(in.node.items[0].text, "=")) {
    throw expected(in.node, "one machine type, or one for each provider, as in {vertex: TYPE}");
  } else {
    for (const Node& entry : read_entries(in.node)) {
      if (to_lower(entry.key) == local_provider) {
        throw entry.error("this provider has no machine types; remove the entry");
      }
      machines[entry.key.empty() ? entry.key : checked_name(entry)] = read_machine_type(entry);
    }
  }
  std::erase_if(machines, [](const auto& entry) { return entry.second.empty(); });
}

void read_secrets(const KeyInput& in) {
  for (const Node& item : read_items(in.node)) {
    if (!item.is_scalar() || item.text.find_first_of("=:") != std::string::npos) {
      throw item.error("expected the names of variables, without values; export those first");
    }
  }
  add_labels(in.job.secrets, read_words(in.node));
}

bool is_gpu_model(std::string_view text) {
  return !is_one_of(to_lower(text), "all any auto true yes on") &&
         std::ranges::any_of(text, [](unsigned char c) { return std::isalnum(c) != 0; }) &&
         std::ranges::all_of(text, [](unsigned char c) {
           return std::isalnum(c) != 0 || c == ' ' || c == '-' || c == '_' || c == '.';
         });
}

GpuRequest read_gpus(const Node& node) {
  const std::string text = node.is_scalar() ? read_label(node) : "";
  if (is_one_of(to_lower(text), "none no false off")) {
    return {};
  }
  const size_t colon = text.find(':');
  const bool has_colon = colon != std::string::npos;
  const bool has_model = has_colon || !parse_double(text);
  const std::string model(has_model ? trim(std::string_view(text).substr(0, colon)) : "");
  const std::string typed_amount = has_model && !has_colon ? "1" : text.substr(colon + 1);
  const double amount = parse_double(trim(typed_amount)).value_or(-1);
  if (!has_model || (is_gpu_model(model) && amount > 0)) {
    if (amount >= 0 && amount <= max_gpus && amount == std::floor(amount)) {
      return {.count = static_cast<int>(amount), .model = model};
    }
    // Rounded down, so that three thirds fit on one card.
    if (amount >= 0.001 && amount < 1) {
      return {1, static_cast<int>(amount * GpuRequest::whole_card + 1e-6), model};
    }
  }
  throw expected(node, fmt::format("up to {} cards (2), a share of one (0.25), or a model (T4, "
                                   "T4:2, 4090:1, A100:0.5)",
                                   max_gpus));
}

void read_timeout(const KeyInput& in) {
  const bool is_none = to_lower(in.node.text) == "none";
  in.job.timeout = is_none ? std::nullopt : std::optional(read_duration(in.node));
  if (in.job.timeout == Seconds(0)) {
    throw expected(in.node, "a duration above zero, or none");
  }
}

struct JobKey {
  std::string_view name;
  void (*read)(const KeyInput&);
};

using In = const KeyInput&;
constexpr auto job_keys = std::to_array<JobKey>({
    {"name", [](In in) { in.job.name = read_label(in.node); }},
    {"group", [](In in) { in.job.group = read_label(in.node); }},
    {"command", read_command},
    {"setup", read_setup},
    {"workdir", [](In in) { in.job.workdir = read_path(in.node, in.paths.base, in.paths.home); }},
    {"params", read_params},
    {"seed", [](In in) { in.job.seeds = {read_seed(in.node)}; }},
    {"seeds", read_seeds},
    {"data", read_data},
    {"outputs", [](In in) { add_labels(in.job.outputs, read_items(in.node)); }},
    {"checkpoints", [](In in) { in.job.checkpoints = read_label(in.node); }},
    {"from", [](In in) { in.job.from = read_label(in.node); }},
    {"env", [](In in) { read_text_map(in.job.env, in.node); }},
    {"secrets", read_secrets},
    {"provider", read_provider_names},
    {"gpus", [](In in) { in.job.gpus = read_gpus(in.node); }},
    {"cpus", [](In in) { in.job.cpus = read_int(in.node, 1, 1'000'000); }},
    {"memory", [](In in) { in.job.memory = read_size(in.node); }},
    {"nodes", [](In in) { in.job.nodes = read_int(in.node, 1, 1'000'000); }},
    {"image", [](In in) { in.job.image = read_label(in.node); }},
    {"machine", read_machines},
    {"spot", [](In in) { in.job.spot = read_bool(in.node); }},
    {"priority", [](In in) { in.job.priority = read_int(in.node, -1'000'000'000, 1'000'000'000); }},
    {"after", [](In in) { in.job.after = labels_of(read_items(in.node)); }},
    {"retries", [](In in) { in.job.retries = read_int(in.node, 0, 1'000'000); }},
    {"timeout", read_timeout},
    {"kill_grace", [](In in) { in.job.kill_grace = read_duration(in.node); }},
    {"metrics", read_metrics},
    {"lr_scaling", [](In in) { read_lr_scaling(in.job.lr_scaling, in.node); }},
    {"in_place", [](In in) { in.job.in_place = read_bool(in.node); }},
    {"python_hook", [](In in) { in.job.python_hook = read_bool(in.node); }},
});

void check_seed_given_once(const std::vector<Node>& fields) {
  bool given = false;
  for (const Node& field : fields) {
    const bool gives = field.key == "params"
                           ? std::ranges::count(read_entries(field), "seed", &Node::key) > 0
                           : (field.key == "seed" || field.key == "seeds") && !field.is_null();
    if (gives && std::exchange(given, true)) {
      throw field.error("give only one of seed, seeds and a param named seed");
    }
  }
}

}  // namespace

void apply_job_key(Job& job, const Node& field, const PathContext& paths) {
  const auto* const key = std::ranges::find(job_keys, field.key, &JobKey::name);
  if (field.key == "program" || field.key == "method" || field.key == "parameters") {
    throw error_at(
        field.place(),
        fmt::format("unknown key '{}'; a sweep's file has it, and goes to `jobctl sweep`",
                    field.key));
  }
  if (key == job_keys.end()) {
    Strings known;
    std::ranges::for_each(job_keys, [&](const JobKey& each) { known.emplace_back(each.name); });
    throw unknown_key(field, known);
  }
  // A key without a value keeps its default; but a workdir of ~ is the home folder.
  if (field.is_null() && (field.key != "workdir" || field.text != "~")) {
    return;
  }
  key->read({job, field, paths});
  if (std::string place = field.place(); !place.empty()) {
    job.origins[field.key] = std::move(place);
  }
}

Job read_job_keys(const std::vector<Node>& fields, const PathContext& paths) {
  Job job{.workdir = paths.base};
  for (const Node& field : fields) {
    apply_job_key(job, field, paths);
  }
  check_seed_given_once(fields);
  return job;
}

Job read_job_object(const Node& document, const PathContext& paths) {
  std::vector<Node> fields;
  fs::path job_file;
  StringMap origins;
  for (Node& field : read_fields(document)) {
    if (field.key == "job_file") {
      job_file = read_path(field, paths.base, paths.home);
    } else if (field.key == "origins") {
      read_text_map(origins, field);
    } else {
      fields.push_back(std::move(field));
    }
  }
  Job job = read_job_keys(fields, paths);
  job.job_file = std::move(job_file);
  origins.merge(job.origins);
  job.origins = std::move(origins);
  return job;
}

std::vector<std::string*> free_texts(Job& job) {
  std::vector<std::string*> texts{&job.name, &job.group, &job.setup, &job.image};
  for (std::string& word : job.command) {
    texts.push_back(&word);
  }
  for (StringMap* map : {&job.params, &job.env}) {
    for (auto& [name, value] : *map) {
      texts.push_back(&value);
    }
  }
  for (auto& [name, source] : job.data) {
    for (auto& [provider, location] : source.locations) {
      if (provider != local_provider) {
        texts.push_back(&location);
      }
    }
  }
  return texts;
}

std::string normal_param_name(std::string_view name) {
  return replace_all(name, "-", "_");
}

}  // namespace jobctl::config
