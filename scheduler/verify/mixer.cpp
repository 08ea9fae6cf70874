#include "scheduler/verify/mixer.hpp"

#include <algorithm>

#include "common/base/json_values.hpp"
#include "common/base/placeholders.hpp"
#include "common/base/units.hpp"
#include "common/snapshot/names.hpp"
#include "config/destinations.hpp"
#include "config/job_keys.hpp"
#include "config/locations.hpp"
#include "config/lr_scaling.hpp"
#include "config/word_lists.hpp"
#include "scheduler/explain/rules.hpp"
#include "scheduler/explain/setup.hpp"
#include "scheduler/verify/command_slots.hpp"
#include "scheduler/verify/mixed_snapshot.hpp"

namespace jobctl::verify {
namespace {

// Long ones, such as a PATH, are shown from where they part.
std::string both_values(std::string a, std::string b, std::string_view absent = "unset") {
  constexpr size_t longest = 60;
  if (std::max(a.size(), b.size()) > longest) {
    const size_t same = std::ranges::mismatch(a, b).in1 - a.begin();
    const size_t start = same < longest / 2 ? 0 : a.find_last_of(" :/\n", same - 1) + 1;
    for (std::string* text : {&a, &b}) {
      *text = (start > 0 ? "..." : "") + text->substr(start, longest) +
              (text->size() > start + longest ? "..." : "");
    }
  }
  return fmt::format("({} in A, {} in B)", a.empty() ? absent : a, b.empty() ? absent : b);
}

template <typename Map>
std::set<std::string> names_in(std::initializer_list<const Map*> maps) {
  std::set<std::string> names;
  for (const Map* map : maps) {
    for (const auto& entry : *map) {
      names.insert(entry.first);
    }
  }
  return names;
}

template <typename Map>
std::optional<typename Map::mapped_type> entry_of(const Map& map, const std::string& name) {
  const auto found = map.find(name);
  return found == map.end() ? std::nullopt : std::optional(found->second);
}

bool is_search_path(std::string_view variable) {
  return config::is_one_of(variable, "PATH PYTHONPATH LD_LIBRARY_PATH VIRTUAL_ENV CONDA_PREFIX");
}

// The job with what the run really got: its provider, its scaled rate, and in place of a param that
// the other run lacks, the value.
config::Job plain_job(const Side& side, const Side& other) {
  config::Job job = side.spec.prepared.job;
  Strings notes;
  config::scale_learning_rate(job, notes);
  job.lr_scaling.reset();
  job.providers = {side.row.provider};
  job.in_place = false;
  job.after.clear();
  StringMap own = job.params;
  std::erase_if(
      own, [&](const auto& param) { return other.spec.prepared.job.params.contains(param.first); });
  std::erase_if(job.params, [&](const auto& param) { return own.contains(param.first); });
  job.command = substitute_command(job.command, own);
  for (auto& [name, value] : job.env) {
    value = substitute(value, own);
  }
  return job;
}

// Every experiment runs in a copy of A's project. It walks through all differences, so that listing
// them and taking some cannot disagree.
class Mixer {
 public:
  Mixer(const Side& a, const Side& b, const Keys& from_b)
      : a_(a), b_(b), from_b_(from_b), job_a_(plain_job(a, b)), job_b_(plain_job(b, a)) {
    mix_.job = job_a_;
    mix_.inputs = a.spec.prepared.data;
  }

  // In this order a swap seldom comes before one that it needs.
  Mix mix() {
    move_inputs_of_b();
    mix_files();
    mix_data();
    mix_params();
    mix_command();
    mix_place();
    mix_variables();
    mix_the_rest();
    return std::move(mix_);
  }

 private:
  // Of several with one key, the first names the difference.
  bool takes(Difference difference) {
    const bool is_taken = from_b_.contains(difference.key);
    if (seen_.insert(difference.key).second) {
      mix_.differences.push_back(std::move(difference));
    }
    return is_taken;
  }

  bool section_differs(const std::string& name) const {
    return member(a_.fingerprint, name) != member(b_.fingerprint, name);
  }

  // What B's snapshot holds goes into the mixed one; the rest is read where it lies.
  void move_inputs_of_b() {
    for (record::DataInput input : b_.spec.prepared.data) {
      if (b_.has_stored(input)) {
        input.path =
            absolute_from(a_.manifest->root, *snapshot::project_path(*b_.manifest, input.path));
        if (input.declared && job_b_.data.at(input.name).locations.empty() &&
            b_.manifest->root != a_.manifest->root) {
          job_b_.data[input.name].path = input.path;
        }
      } else if (!input.declared && job_b_.workdir != job_a_.workdir) {
        name_by_full_path(input);
      }
      mix_.inputs.push_back(std::move(input));
    }
  }

  void name_by_full_path(const record::DataInput& input) {
    const auto leads_there = [&](const std::string& value) {
      return !value.starts_with('/') && absolute_from(job_b_.workdir, value) == input.path;
    };
    if (leads_there(value_of(b_.spec.prepared.params, input.name))) {
      config::replace_flag_value(job_b_.command, input.name, input.path);
    }
    for (auto& [name, value] : job_b_.params) {
      value = leads_there(value) ? input.path.native() : value;
    }
  }

  Difference data_difference(const std::string& input) const {
    const auto differs = [&](const char* key) {
      return a_.recorded(input, key) != b_.recorded(input, key);
    };
    const std::string paths =
        differs("path") ? " " + both_values(path_of(a_, input), path_of(b_, input), "none") : "";
    if (differs("hash") || a_.recorded(input, "hash").empty()) {
      return {data_key(input), "data", fmt::format("the data '{}'{}", input, paths)};
    }
    return {data_key(input), differs("order_hash") ? "data-order" : "slow-storage",
            fmt::format("the copy of the data '{}'{}", input, paths)};
  }

  static std::string path_of(const Side& side, const std::string& name) {
    const auto& inputs = side.spec.prepared.data;
    const auto input = std::ranges::find(inputs, name, &record::DataInput::name);
    if (input == inputs.end()) {
      return "";
    }
    const fs::path& workdir = side.spec.prepared.job.workdir;
    return side.has_stored(*input) ? input->path.lexically_relative(workdir) : input->path;
  }

  // The input that a param's or a flag's value names; empty if it is none.
  std::string input_named_by(const Strings& values) const {
    for (const Side* side : {&a_, &b_}) {
      for (const record::DataInput& input : side->spec.prepared.data) {
        if (std::ranges::any_of(values, [&](const std::string& value) {
              return (input.declared && has_placeholder(value, input.name)) ||
                     absolute_from(side->spec.prepared.job.workdir, value) == input.path;
            })) {
          return input.name;
        }
      }
    }
    return "";
  }

  Difference file_difference(const ChangedPath& changed) const {
    for (const record::DataInput& input : mix_.inputs) {
      const auto name = snapshot::project_path(*a_.manifest, input.path);
      if (name &&
          (*name == changed.path || ((name->empty() || snapshot::is_below(changed.path, *name)) &&
                                     !snapshot::is_source_name(changed.path)))) {
        return data_difference(input.name);
      }
    }
    const std::string_view only = changed.is_in_a ? " (only in A)" : " (only in B)";
    return {"file " + changed.path, "code",
            changed.is_in_a && changed.is_in_b
                ? "the change to " + changed.path
                : fmt::format("{}{}{}", changed.is_folder ? "the folder " : "", changed.path, only),
            !changed.is_code};
  }

  void mix_files() {
    mix_.manifest = *a_.manifest;
    if (!b_.manifest) {
      return;
    }
    snapshot::PathSet paths;
    for (const ChangedPath& changed : changed_paths(*a_.manifest, *b_.manifest)) {
      if (takes(file_difference(changed))) {
        paths.insert(changed.path);
      }
    }
    mix_.manifest = mix_snapshots(*a_.manifest, *b_.manifest, paths);
    mix_.has_code_of_a = paths.empty();
    const std::string& folder = b_.manifest->workdir;
    if (folder != a_.manifest->workdir &&
        takes(
            {"workdir", "code", "the workdir " + both_values(a_.manifest->workdir, folder, ".")})) {
      mix_.manifest.workdir = folder;
      mix_.job.workdir = absolute_from(a_.manifest->root, folder);
      mix_.has_code_of_a = false;
    }
  }

  // An input that only A declares stays, since a word of A's may still name it.
  void mix_data() {
    for (const auto& [name, source] : job_b_.data) {
      if (entry_of(job_a_.data, name) != source && takes(data_difference(name))) {
        mix_.job.data[name] = source;
      }
    }
    if (job_a_.from != job_b_.from &&
        takes({"from", "data",
               "the checkpoints to start from " + both_values(job_a_.from, job_b_.from, "none")})) {
      mix_.job.from = job_b_.from;
      mix_.job.checkpoints = job_b_.checkpoints;
    }
  }

  Difference seed_difference() const {
    const auto text = [](const Side& side) {
      return side.row.seed ? std::to_string(*side.row.seed) : "";
    };
    return {"seed", "seed", "the seed " + both_values(text(a_), text(b_))};
  }

  Difference setting_difference(const std::string& name, const Strings& values,
                                std::string what) const {
    if (const std::string input = input_named_by(values); !input.empty()) {
      return data_difference(input);
    }
    if (name == "seed") {
      return seed_difference();
    }
    return {"param " + name, name.ends_with("_seed") ? "seed" : "params", std::move(what)};
  }

  void mix_params() {
    for (const auto& [typed, value] : job_b_.params) {
      const std::string own = job_a_.params.at(typed);
      const std::string name = config::normal_param_name(typed);
      if (own != value && !config::is_output_location(name, value) &&
          takes(
              setting_difference(name, {own, value},
                                 fmt::format("the param {} {}", typed, both_values(own, value))))) {
        mix_.job.params[typed] = value;
      }
    }
    if (job_a_.seeds != job_b_.seeds && takes(seed_difference())) {
      mix_.job.seeds = job_b_.seeds;
    }
  }

  static Strings values_in(const Slot& slot) {
    Strings values;
    for (const auto* pieces : {&slot.a, &slot.b}) {
      for (const Piece& piece : *pieces) {
        values.insert(values.end(), piece.values.begin(), piece.values.end());
      }
    }
    return values;
  }

  // A flag may stand elsewhere in the other command, or several times.
  bool takes_flag(const std::string& name, const std::vector<Slot>& slots) {
    Slot all;
    for (const Slot& slot : slots) {
      if (slot.flag() == name) {
        all.a.insert(all.a.end(), slot.a.begin(), slot.a.end());
        all.b.insert(all.b.end(), slot.b.begin(), slot.b.end());
      }
    }
    // With B's output folder, an experiment could write over B's results.
    const std::string in_b = all.b.empty() ? "" : join(all.b.front().values, " ");
    const bool is_output = !all.b.empty() && (!all.a.empty() || in_b.starts_with('/')) &&
                           config::is_output_location(name, in_b);
    if (is_output || text_of(all.a) == text_of(all.b)) {
      return false;
    }
    const auto shown = [](const std::vector<Piece>& pieces, const config::Job& job) {
      const bool has_one_value = pieces.size() == 1 && !pieces.front().values.empty();
      return substitute(has_one_value ? join(pieces.front().values, " ") : text_of(pieces),
                        job.params);
    };
    return takes(setting_difference(
        name, values_in(all),
        fmt::format("the param {} {}", name,
                    both_values(shown(all.a, job_a_), shown(all.b, job_b_), "not given"))));
  }

  bool takes_words(const Slot& slot, size_t number) {
    const std::string of_a = text_of(slot.a);
    const std::string of_b = text_of(slot.b);
    if (of_a == of_b) {
      return false;
    }
    const Strings values = values_in(slot);
    if (const std::string input = input_named_by(values); !input.empty()) {
      return takes(data_difference(input));
    }
    std::string cause = std::ranges::any_of(values, snapshot::is_source_name) ? "code" : "params";
    for (const std::string& value : values) {
      const std::string_view name = config::assignment_prefix(value);
      cause = name.empty() ? cause : cause_of_variable(name.substr(0, name.size() - 1));
    }
    return takes({fmt::format("command {}", number), cause,
                  "the command's words " + both_values(of_a, of_b, "none")});
  }

  void mix_command() {
    const CommandSlots command(job_a_.command, job_b_.command);
    size_t number = 0;
    mix_.job.command = command.mix([&](const Slot& slot) {
      ++number;
      return slot.flag().empty() ? takes_words(slot, number)
                                 : takes_flag(slot.flag(), command.slots());
    });
  }

  static StringMap place_of(const config::Job& job) {
    const std::string& provider = job.providers.front();
    StringMap place{{"provider", provider},
                    {"gpus", config::format_gpus(job.gpus)},
                    {"nodes", std::to_string(job.nodes)}};
    if (provider != config::local_provider) {
      place.insert({{"image", job.image},
                    {"setup", job.setup},
                    {"machine", config::machine_at(job, provider)},
                    {"memory", job.memory ? format_size(*job.memory) : ""}});
    }
    return place;
  }

  void mix_place() {
    const StringMap of_a = place_of(job_a_);
    const StringMap of_b = place_of(job_b_);
    Strings parts;
    for (const char* name : {"provider", "machine", "gpus", "nodes", "memory", "image", "setup"}) {
      if (value_of(of_a, name) != value_of(of_b, name)) {
        parts.push_back(fmt::format(
            "the {} {}", name, both_values(value_of(of_a, name), value_of(of_b, name), "none")));
      }
    }
    config::Job& job = mix_.job;
    const bool moves =
        !parts.empty() &&
        takes({std::string(provider_key), std::string(provider_cause), join(parts, " with ")});
    if (moves) {
      const config::Job& b = job_b_;
      std::tie(job.providers, job.machines, job.gpus, job.nodes, job.memory, job.image, job.setup,
               job.spot, job.timeout) = std::tie(b.providers, b.machines, b.gpus, b.nodes, b.memory,
                                                 b.image, b.setup, b.spot, b.timeout);
    }
    // What is swapped in may take as long as the other run did.
    const Side& other = moves ? a_ : b_;
    if (job.timeout && !from_b_.empty()) {
      job.timeout = std::max(*job.timeout, 2 * other.row.duration.value_or(Seconds(0)));
    }
  }

  std::string cause_of_variable(std::string_view name) const {
    if (config::is_one_of(name, explain::thread_variables)) {
      return "threads";
    }
    if (config::is_one_of(name, explain::precision_variables)) {
      return "precision";
    }
    if (name.ends_with("SEED")) {
      return "seed";
    }
    if (config::is_one_of(name, explain::instruction_set_variables)) {
      return "cpu-isa";
    }
    if (name.starts_with("LD_")) {
      return section_differs("libraries") ? "native-libs" : "env-var";
    }
    const bool has_other_python = section_differs("packages") || section_differs("python");
    return is_search_path(name) && has_other_python ? "packages" : "env-var";
  }

  // Only a local run inherits. So that a swap of the place is that alone, what steers a library
  // travels with the run, and the search paths are those of the local one.
  void mix_variables() {
    const Environment none;
    const Environment& shell_a = a_.is_local() ? a_.spec.inherited : none;
    const Environment& shell_b = b_.is_local() ? b_.spec.inherited : none;
    const bool runs_here = mix_.job.providers.front() == config::local_provider;
    mix_.job.env.clear();
    for (const std::string& name :
         names_in<StringMap>({&job_a_.env, &job_b_.env, &shell_a, &shell_b})) {
      const auto value = [&](const config::Job& job, const Environment& shell) {
        return entry_of(job.env.contains(name) ? job.env : shell, name);
      };
      const auto of_a = value(job_a_, shell_a);
      const auto of_b = value(job_b_, shell_b);
      if (is_search_path(name) && a_.is_local() != b_.is_local() && !job_a_.env.contains(name) &&
          !job_b_.env.contains(name)) {
        mix_.inherited[name] = of_a ? *of_a : *of_b;
        continue;
      }
      const bool is_output =
          of_b && (of_a || of_b->starts_with('/')) && config::is_output_location(name, *of_b);
      const bool is_taken = of_a != of_b && !is_output &&
                            takes({"variable " + name, cause_of_variable(name),
                                   fmt::format("the variable {} {}", name,
                                               both_values(of_a.value_or(""), of_b.value_or("")))});
      if (const auto& chosen = is_taken ? of_b : of_a) {
        const bool is_declared = (is_taken ? job_b_ : job_a_).env.contains(name);
        const bool travels = !runs_here && !is_search_path(name);
        (is_declared || travels ? mix_.job.env : mix_.inherited)[name] = *chosen;
      }
    }
  }

  void mix_the_rest() {
    const auto cores = [](const config::Job& job) {
      return job.cpus ? std::to_string(*job.cpus) : "";
    };
    if (job_a_.cpus != job_b_.cpus &&
        takes({"cpus", "threads", "cpus " + both_values(cores(job_a_), cores(job_b_))})) {
      mix_.job.cpus = job_b_.cpus;
    }
    for (const std::string& name : job_b_.secrets) {
      if (std::ranges::count(job_a_.secrets, name) == 0 &&
          takes({"variable " + name, "env-var", fmt::format("the secret {} (only in B)", name),
                 true})) {
        mix_.job.secrets.push_back(name);
      }
    }
    mix_.job.metrics.insert(job_b_.metrics.begin(), job_b_.metrics.end());
  }

  const Side& a_;
  const Side& b_;
  const Keys& from_b_;
  config::Job job_a_;
  config::Job job_b_;
  Keys seen_;
  Mix mix_;
};

}  // namespace

Mix mix(const Side& a, const Side& b, const Keys& from_b) {
  return Mixer(a, b, from_b).mix();
}

}  // namespace jobctl::verify
