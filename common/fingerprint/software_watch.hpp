#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/json.hpp"
#include "common/fingerprint/framework_reports.hpp"
#include "common/fingerprint/imported.hpp"
#include "common/fingerprint/libraries.hpp"
#include "common/fingerprint/observer.hpp"
#include "common/fingerprint/processes.hpp"
#include "common/fingerprint/python.hpp"
#include "common/fingerprint/worker_count.hpp"

namespace jobctl::fingerprint {

// Learns from the hook's report and from /proc which Pythons a job runs and what it maps.
class SoftwareWatch {
 public:
  explicit SoftwareWatch(const ObservedJob& job);

  void look(const std::vector<ProcessState>& processes);
  // {python, packages, imported, frameworks, libraries, workers}
  Json sections();
  // The steering variables that the main Python started with; null if none was seen running.
  const Environment* variables() const;
  bool saw_gpu_device() const { return saw_gpu_device_; }

 private:
  struct Interpreter {
    Python python;
    bool reported = false;   // by the hook, and so exact
    double cpu_seconds = 0;  // of its busiest process
    LibraryPaths libraries;
    mutable ImportedPackages imported;  // it looks modules up when it is asked
    // Those of its first process, until another has done real work and more of it.
    std::optional<Environment> variables;
    double variables_cpu_seconds = 0;
  };
  struct Watched {
    std::string program;
    std::string command_line;
    std::optional<size_t> interpreter;
    int64_t code_bytes = -1;
    bool is_helper = false;
  };

  void read_report();
  void take_record(std::string_view record);
  void take_notes(const Json& notes, Interpreter& interpreter, double cpu_seconds);
  size_t add_reported(Python python);
  std::optional<size_t> identify(const ProcessState& process, std::string_view command_line);
  static void note_variables(Interpreter& interpreter, const ProcessState& process);
  Watched watch(const ProcessState& process, const Watched* known);
  void add_mapped(std::string_view maps, LibraryPaths& libraries);
  const Interpreter* main_interpreter() const;
  const Json& packages_of(const Python& python);
  Json imported_by(const Interpreter& interpreter) const;
  LibraryPaths working_libraries() const;

  fs::path report_file_;
  WorkingCopy copy_;
  LibraryCatalogue catalogue_;
  uint64_t report_offset_ = 0;
  std::map<std::string, size_t, std::less<>> reported_;  // a record's facts -> its interpreter
  std::vector<Interpreter> interpreters_;                // in the order of their first start
  std::map<pid_t, Watched> watched_;
  LibraryPaths program_libraries_;
  LibraryPaths helper_libraries_;
  bool saw_gpu_device_ = false;
  FrameworkReports frameworks_;
  WorkerCount workers_;

  bool python_started_ = false;  // since the packages were read
  Python packages_source_;
  Json packages_;
};

}  // namespace jobctl::fingerprint
