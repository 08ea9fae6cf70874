#include "providers/runner/command_start.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/error.hpp"

namespace jobctl::runner {
namespace {

constexpr std::string_view notebook_program =
#include "run_notebook.inc"
    ;

StartFailure command_not_found(std::string_view name, std::string_view hint) {
  return {exit_not_found, hint.empty() ? fmt::format("command not found: {}", name)
                                       : fmt::format("command not found: {} ({})", name, hint)};
}

StartFailure not_executable(std::string_view name, std::string_view why) {
  return {exit_not_executable, fmt::format("not executable: {} ({})", name, why)};
}

std::string hint_for_missing(const Command& command) {
  const std::string& name = command.argv[0];
  std::error_code error;
  if (!contains(name, "/") && fs::is_regular_file(command.cwd / name, error)) {
    const bool is_executable = ::access((command.cwd / name).c_str(), X_OK) == 0;
    return fmt::format("to run the file in the working folder, write {}{}",
                       name.ends_with(".py") && !is_executable ? "python3 " : "./", name);
  }
  if (command.argv.size() == 1 && contains(name, " ")) {
    return "give each argument as a word of its own, or use sh -c";
  }
  return "";
}

std::string first_line_of(const fs::path& program) {
  const Fd file = try_open(program, O_RDONLY);
  const std::string head = file ? read_at(file, 0, 256) : "";
  return head.substr(0, head.find('\n'));
}

std::optional<StartFailure> fault_of_interpreter(const Command& command, std::string_view line) {
  const auto words = split_words(line.substr(2));
  std::error_code error;
  if (words.empty()) {
    return std::nullopt;
  }
  if (line.ends_with('\r') && words.size() == 1) {
    return command_not_found(command.argv[0],
                             "its #! line has a Windows line end, CRLF; convert it with dos2unix");
  }
  if (!fs::exists(command.cwd / words[0], error)) {
    return command_not_found(command.argv[0],
                             fmt::format("its #! line names {}, which does not exist", words[0]));
  }
  return std::nullopt;
}

// Empty for a script that has no #! line.
std::optional<StartFailure> explain_refusal(const Command& command, const Error& refusal) {
  const std::string& name = command.argv[0];
  const auto program = find_program(name, value_of(*command.env, "PATH"), command.cwd);
  std::error_code error;
  if (!program) {
    return command_not_found(name, hint_for_missing(command));
  }
  if (!fs::is_regular_file(*program, error)) {
    return not_executable(name, fs::is_directory(*program, error) ? "a folder" : "not a file");
  }
  if (::access(program->c_str(), X_OK) != 0) {
    return not_executable(name, "permission denied; use chmod +x, or name its interpreter");
  }
  const std::string line = first_line_of(*program);
  if (line.starts_with("#!")) {
    return fault_of_interpreter(command, line).value_or(not_executable(name, refusal.what()));
  }
  if (line.starts_with("\177ELF") || line.find('\0') != std::string::npos) {
    return not_executable(name, refusal.what());
  }
  return std::nullopt;
}

}  // namespace

std::variant<pid_t, StartFailure> start_command(Command command) {
  if (command.argv[0].ends_with(".ipynb")) {
    command.argv.insert(command.argv.begin(), {"python3", "-c", std::string(notebook_program)});
  }
  try {
    return spawn(command);
  } catch (const Error& refusal) {
    if (auto fault = explain_refusal(command, refusal)) {
      return std::move(*fault);
    }
  }
  command.argv[0] = find_program(command.argv[0], value_of(*command.env, "PATH"), command.cwd)
                        .value_or(command.argv[0]);
  command.argv.insert(command.argv.begin(), "/bin/sh");
  return start_command(std::move(command));
}

}  // namespace jobctl::runner
