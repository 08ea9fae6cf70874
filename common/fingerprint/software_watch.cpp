#include "common/fingerprint/software_watch.hpp"

#include <fcntl.h>

#include <algorithm>
#include <tuple>

#include "common/base/json_values.hpp"
#include "common/base/process.hpp"
#include "common/fingerprint/packages.hpp"
#include "common/fingerprint/reading.hpp"
#include "common/fingerprint/sections.hpp"

namespace jobctl::fingerprint {
namespace {

// Below this, CPU time is start-up and says nothing about who does the work.
constexpr double working_cpu_seconds = 2;

bool is_python_program(std::string_view program) {
  const std::string_view name = program.substr(program.rfind('/') + 1);
  constexpr std::string_view stem = "python";
  return name.starts_with(stem) &&
         name.find_first_not_of("0123456789.dmt", stem.size()) == std::string_view::npos;
}

// Shells and tools come and go between looks, so counting them would make equal runs differ.
bool is_passing_helper(const ProcessState& process) {
  return process.cpu_seconds < working_cpu_seconds &&
         (process.program.starts_with("/usr/bin/") || process.program.starts_with("/bin/"));
}

Environment starting_variables(const ProcessState& process) {
  Environment env;
  const std::string block = read_text(process.folder / "environ");
  for (const std::string_view entry : split(block, '\0')) {
    const size_t equals = entry.find('=');
    env.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return env;
}

// The variables that the interpreter heeds, given the options that it was started with.
Environment python_variables(const ProcessState& process,
                             const std::vector<std::string_view>& argv) {
  Environment env = starting_variables(process);
  std::string options;
  for (size_t i = 1; i < argv.size() && argv[i].starts_with('-'); ++i) {
    const size_t with_value = argv[i].find_first_of("cmWX");
    options += argv[i].substr(0, with_value);
    if (with_value != std::string_view::npos) {
      if (contains("cm", argv[i].substr(with_value, 1))) {
        break;
      }
      i += with_value + 1 == argv[i].size() ? 1 : 0;
    }
  }
  if (contains(options, "I") || contains(options, "E")) {
    env.erase("PYTHONPATH");
  }
  if (contains(options, "I") || contains(options, "s")) {
    env["PYTHONNOUSERSITE"] = "1";
  }
  return env;
}

}  // namespace

SoftwareWatch::SoftwareWatch(const ObservedJob& job)
    : report_file_(job.report_file),
      copy_(job.copy),
      catalogue_(job.root, job.cache_dir),
      workers_(job.variables, job.nodes) {}

void SoftwareWatch::add_mapped(std::string_view maps, LibraryPaths& libraries) {
  Mapped mapped;
  mapped.add(maps);
  libraries.merge(mapped.libraries);
  saw_gpu_device_ = saw_gpu_device_ || mapped.gpu_device;
}

size_t SoftwareWatch::add_reported(Python python) {
  const auto found = std::ranges::find_if(interpreters_, [&](const Interpreter& known) {
    return known.python.prefix == python.prefix &&
           (!known.reported || known.python.site_folders == python.site_folders);
  });
  const auto index = static_cast<size_t>(found - interpreters_.begin());
  Interpreter& interpreter = found == interpreters_.end() ? interpreters_.emplace_back() : *found;
  if (!interpreter.reported) {
    interpreter.python = std::move(python);
    interpreter.reported = true;
  }
  return index;
}

// sitecustomize.py describes the format.
void SoftwareWatch::take_record(std::string_view record) {
  enum RecordField : size_t {
    cpu,
    executable,
    prefix,
    version,
    sys_path,
    maps,
    notes,
    field_count
  };
  const auto fields = split(record, '\0');
  if (fields.size() != field_count) {
    return;
  }
  const std::string facts(fields[executable].begin(), fields[sys_path].end());
  auto known = reported_.find(facts);
  if (known == reported_.end()) {
    const auto entries = split(fields[sys_path], ':');
    const size_t index = add_reported(
        reported_python(fields[executable], std::string(fields[version]), fields[prefix],
                        std::vector<fs::path>(entries.begin(), entries.end())));
    known = reported_.emplace(facts, index).first;
  }
  Interpreter& interpreter = interpreters_[known->second];
  const double cpu_seconds = parse_double(fields[cpu]).value_or(0);
  interpreter.cpu_seconds = std::max(interpreter.cpu_seconds, cpu_seconds);
  add_mapped(fields[maps], interpreter.libraries);
  if (const auto parsed = fields[notes].empty() ? std::nullopt : try_parse_json(fields[notes])) {
    take_notes(*parsed, interpreter, cpu_seconds);
  }
}

void SoftwareWatch::take_notes(const Json& notes, Interpreter& interpreter, double cpu_seconds) {
  if (notes.contains("started_with")) {
    python_started_ = true;
    workers_.note_process(notes.at("started_with").get<Environment>());
  }
  for (const auto& [name, file] : member(notes, "modules").items()) {
    interpreter.imported.add_module(name, file);
  }
  if (notes.contains("frameworks")) {
    frameworks_.add(notes, cpu_seconds < working_cpu_seconds ? 0 : cpu_seconds);
  }
}

void SoftwareWatch::read_report() {
  const Fd report = try_open(report_file_, O_RDONLY | O_NONBLOCK);
  if (!report) {
    return;
  }
  constexpr std::string_view record_end("\0\n", 2);
  constexpr size_t longest_report = 16 << 20;
  const std::string text = read_at(report, report_offset_, longest_report);
  for (size_t start = 0, end = 0; (end = text.find(record_end, start)) != std::string::npos;
       start = end + record_end.size()) {
    report_offset_ += end - start + record_end.size();
    take_record(std::string_view(text).substr(start, end - start));
  }
}

std::optional<size_t> SoftwareWatch::identify(const ProcessState& process,
                                              std::string_view command_line) {
  const auto argv = split(command_line, '\0');
  const Environment env = python_variables(process, argv);
  const fs::path cwd = link_target(process.folder / "cwd");
  // The kernel names the base interpreter; only argv[0] tells the venv.
  const auto started = find_program(argv.front(), value_of(env, "PATH"), cwd);
  const bool is_sure = started && real_path(*started) == process.program;
  const fs::path executable = is_sure ? started->lexically_normal() : fs::path(process.program);
  const fs::path folder = real_path(executable.parent_path());
  for (size_t i = interpreters_.size(); i-- > 0;) {
    // One that has changed its title or its folder is taken for the last of its kind.
    const fs::path& known = interpreters_[i].python.executable;
    if (real_path(known) == process.program && (!is_sure || known.parent_path() == folder)) {
      return i;
    }
  }
  interpreters_.push_back({.python = inspect_python(executable, env, cwd)});
  return interpreters_.size() - 1;
}

void SoftwareWatch::note_variables(Interpreter& interpreter, const ProcessState& process) {
  // Twice the work, so that equal workers are not read in turn for ever.
  if (interpreter.variables &&
      process.cpu_seconds < std::max(working_cpu_seconds, 2 * interpreter.variables_cpu_seconds)) {
    return;
  }
  Environment env = starting_variables(process);
  // It is gone if the process is ending, or has written its title over it.
  if (env.contains("PATH")) {
    std::erase_if(env, [](const auto& variable) { return !is_steering_variable(variable.first); });
    interpreter.variables = std::move(env);
    interpreter.variables_cpu_seconds = process.cpu_seconds;
  }
}

const Environment* SoftwareWatch::variables() const {
  const Interpreter* const chosen = main_interpreter();
  return chosen && chosen->variables ? &*chosen->variables : nullptr;
}

// `known` is what the last look found for this process or, if it is new, for its parent.
SoftwareWatch::Watched SoftwareWatch::watch(const ProcessState& process, const Watched* known) {
  Watched watched{.program = process.program, .code_bytes = process.code_bytes};
  const bool is_python = is_python_program(process.program);
  if (is_python) {
    watched.command_line = read_text(process.folder / "cmdline", 4096);
    if (watched.command_line.empty()) {  // it is just starting or ending
      return {};
    }
  }
  const bool is_same = known != nullptr && known->program == watched.program &&
                       known->command_line == watched.command_line;
  if (is_python) {
    watched.interpreter = is_same ? known->interpreter : identify(process, watched.command_line);
    python_started_ = python_started_ || !is_same;
    double& busiest = interpreters_[*watched.interpreter].cpu_seconds;
    busiest = std::max(busiest, process.cpu_seconds);
    note_variables(interpreters_[*watched.interpreter], process);
  }
  watched.is_helper = !is_python && is_passing_helper(process);
  // Reading the maps of a big process takes milliseconds, so it waits for a sign of change.
  if (is_same && known->code_bytes == watched.code_bytes && known->is_helper == watched.is_helper) {
    return watched;
  }
  const std::string maps = read_text(process.folder / "maps");
  if (link_target(process.folder / "exe").starts_with(process.program)) {  // else it ran exec
    LibraryPaths& native = watched.is_helper ? helper_libraries_ : program_libraries_;
    add_mapped(maps, is_python ? interpreters_[*watched.interpreter].libraries : native);
  }
  return watched;
}

void SoftwareWatch::look(const std::vector<ProcessState>& processes) {
  read_report();
  std::map<pid_t, Watched> current;
  for (const ProcessState& process : processes) {
    const Watched* known = nullptr;
    if (const auto earlier = watched_.find(process.pid); earlier != watched_.end()) {
      known = &earlier->second;
    } else if (const auto parent = current.find(process.parent); parent != current.end()) {
      known = &parent->second;
    }
    current[process.pid] = watch(process, known);
    workers_.note_process(starting_variables(process));
  }
  watched_ = std::move(current);
}

// The one that did the most work; among idle ones, launchers come first and use the system's.
const SoftwareWatch::Interpreter* SoftwareWatch::main_interpreter() const {
  const auto rank = [](const Interpreter& interpreter) {
    return std::tuple(interpreter.cpu_seconds < working_cpu_seconds ? 0 : interpreter.cpu_seconds,
                      environment_kind(interpreter.python) != "system", &interpreter);
  };
  return interpreters_.empty() ? nullptr : &*std::ranges::max_element(interpreters_, {}, rank);
}

// Read again only when a Python has started: the job may have installed something before that,
// while an upgrade from outside does not change what a running one has imported.
const Json& SoftwareWatch::packages_of(const Python& python) {
  if (std::exchange(python_started_, false) || python != packages_source_) {
    packages_source_ = python;
    packages_ = installed_packages(python.site_folders, python.prefix);
  }
  return packages_;
}

Json SoftwareWatch::imported_by(const Interpreter& interpreter) const {
  Json names = Json::array();
  for (const std::string& name : interpreter.imported.names(interpreter.python.site_folders)) {
    if (packages_.contains(name)) {
      names.push_back(name);
    }
  }
  return names;
}

LibraryPaths SoftwareWatch::working_libraries() const {
  LibraryPaths libraries = program_libraries_;
  const Interpreter* const chosen = main_interpreter();
  for (const Interpreter& interpreter : interpreters_) {
    if (&interpreter == chosen || interpreter.cpu_seconds >= working_cpu_seconds) {
      libraries.insert(interpreter.libraries.begin(), interpreter.libraries.end());
    }
  }
  return libraries.empty() ? helper_libraries_ : libraries;
}

Json SoftwareWatch::sections() {
  read_report();
  const LibraryPaths libraries = working_libraries();
  const Interpreter* const chosen = main_interpreter();
  const WorkingCopy copy{real_path(copy_.project_root), real_path(copy_.copy_root)};
  Json found;
  found["python"] = chosen ? python_section(chosen->python, copy) : Json();
  found["packages"] = chosen ? packages_of(chosen->python) : Json::object();
  found["imported"] = chosen ? imported_by(*chosen) : Json::array();
  found["frameworks"] = frameworks_.section();
  if (chosen != nullptr && !chosen->reported) {
    found["imported"] = found["frameworks"] = unknown_because(
        "Python ran without jobctl's hook; leave python_hook on and PYTHONPATH in place, and "
        "start it without -I, -E or -S");
  }
  found["workers"] = {{"count", std::max(workers_.count(), frameworks_.world_size())}};
  found["libraries"] = catalogue_.section(libraries, copy);
  return found;
}

}  // namespace jobctl::fingerprint
