#include "client/cli/probe_job.hpp"

#include "client/cli/job_request.hpp"
#include "common/base/error.hpp"
#include "common/base/ids.hpp"
#include "common/base/process.hpp"
#include "common/base/units.hpp"
#include "common/snapshot/limits.hpp"

namespace jobctl::cli {
namespace {

constexpr std::string_view trainer_front = "jobctl-train";
constexpr std::string_view trainer_for_cards = "jobctl-train-cuda";

int64_t probe_steps(const Arguments& arguments) {
  const std::string typed = arguments.value("--steps").value_or("30");
  const auto steps = parse_integer(typed);
  if (!steps || *steps < 1 || *steps > 100'000) {
    throw bad_input("--steps takes a whole number from 1 to 100000, not '{}'", typed);
  }
  return *steps;
}

fs::path program_to_send(std::string_view name, std::string_view remedy) {
  fs::path program = own_program_folder() / name;
  std::error_code error;
  const uint64_t size = fs::file_size(program, error);
  if (error) {
    throw failure("{} is missing; {}", program.native(), remedy);
  }
  if (size >= snapshot::limits::file_bytes) {
    throw failure("{} has {}, and a job takes along only files below {}; `strip` it",
                  program.native(), format_size(size), format_size(snapshot::limits::file_bytes));
  }
  return program;
}

}  // namespace

ProbeJob::ProbeJob(const Arguments& arguments)
    : steps_(probe_steps(arguments)),
      folder_(fs::absolute(fs::temp_directory_path()) / ("jobctl-probe-" + random_id(16))) {
  // A job file's reader checks the options, before anything is run or sent.
  const config::Submitter submitter = this_submitter();
  config::Job job = config::empty_job(submitter);
  config::Overlay overlay = overlay_of(arguments);
  overlay.options.insert(overlay.options.begin(), {{"--cpus", "1"}, {"--timeout", "10m"}});
  overlay.command = {std::string(trainer_front)};
  config::apply_overlay(job, overlay, submitter);
  job_ = job;
  uses_card_ = job_.contains("gpus");

  std::vector<fs::path> programs{program_to_send(trainer_front, "install it beside jobctl")};
  if (uses_card_) {
    programs.push_back(
        program_to_send(trainer_for_cards, "build jobctl where the CUDA Toolkit is installed"));
  }
  make_folder(folder_, 0700);
  for (const fs::path& program : programs) {
    write_file(folder_ / program.filename(), read_file(program), 0755);
  }

  Strings command = training(fmt::format("./{}", trainer_front), device());
  command.insert(command.end(), {"--threads", dump_json(job_.at("cpus")), "--probe"});
  job_.update({{"group", "probe"}, {"command", command}, {"workdir", folder_}});
}

Strings ProbeJob::training(const std::string& program, std::string_view device) const {
  Strings command{program, "--device", std::string(device), "--steps", std::to_string(steps_)};
  // At this low rate no unit dies, which would spare the CPU's kernels some of their work.
  for (const std::string_view word :
       split_words("--mode exact --model cnn --batch-size 256 --data synthetic --seed 0 --lr 0.001 "
                   "--train-examples 1024 --test-examples 16 --eval-every 0")) {
    command.emplace_back(word);
  }
  return command;
}

Json ProbeJob::request(const std::string& provider) const {
  Json job = job_;
  job.update({{"name", "probe-" + provider}, {"provider", provider}});
  Json request = request_for({}, {folder_, current_environment()});
  request["jobs"] = Json::array({job});
  return request;
}

std::string ProbeJob::reference_hash() const {
  // No variables: inside a job or under mpirun they would lead it to checkpoints and peers.
  const Captured run = run_and_capture(
      {.argv = training(folder_ / trainer_front, "cpu"), .env = Environment{}, .cwd = folder_},
      Seconds(600 + 10 * steps_));
  std::string hash = weights_hash_in(run.output);
  if (!run.succeeded() || hash.empty()) {
    throw failure(
        "the trainer gives no reference on this machine: {}",
        run.errors.empty() ? fmt::format("exit status {}", run.status) : last_line_of(run.errors));
  }
  return hash;
}

std::string weights_hash_in(std::string_view output) {
  constexpr std::string_view key = "weights_sha256=";
  constexpr size_t digits = 64;
  const size_t at = output.rfind(key);
  const std::string_view hash =
      at == std::string_view::npos ? "" : output.substr(at + key.size(), digits);
  const bool is_whole =
      hash.size() == digits && hash.find_first_not_of("0123456789abcdef") == std::string_view::npos;
  return is_whole ? std::string(hash) : "";
}

std::string last_line_of(std::string_view output) {
  return std::string(trim(split(trim(output), '\n').back()));
}

}  // namespace jobctl::cli
