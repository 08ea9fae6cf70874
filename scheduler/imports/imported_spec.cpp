#include "scheduler/imports/imported_spec.hpp"

#include "common/base/ids.hpp"
#include "common/base/secrets.hpp"
#include "common/base/sha256.hpp"
#include "config/job_keys.hpp"
#include "config/job_reader.hpp"
#include "scheduler/metrics/parser.hpp"

namespace jobctl::imports {
namespace {

std::string name_of_file(const Source& source) {
  const fs::path file = fs::path(source.name).filename();
  std::string stem = (file.extension() == ".gz" ? file.stem() : file).stem();
  std::erase_if(stem, [](unsigned char c) { return c < ' '; });
  return trim(stem).empty() ? "imported" : stem;
}

void add_count(StringMap& params, const std::string& name, std::optional<int64_t> count) {
  if (!count) {
    return;
  }
  const std::string value = std::to_string(*count);
  if (params.try_emplace(name, value).first->second != value) {
    throw bad_input("--{} and the param {} differ; give one of them", replace_all(name, "_", "-"),
                    name);
  }
}

// The job file's reader checks the names and values.
config::Job job_of(const LogImport& request) {
  StringMap params = request.params;
  add_count(params, "workers", request.workers);
  add_count(params, "batch_size", request.batch_size);
  config::Overlay overlay{
      {{"--name", hide_secrets(request.name.value_or(name_of_file(request.logs.front())))}}};
  if (request.group) {
    overlay.options.emplace_back("--group", hide_secrets(*request.group));
  }
  for (const auto& [name, value] : params) {
    overlay.options.emplace_back(
        "--param", name + "=" + (is_secret(name, value) ? "***" : hide_secrets(value)));
  }
  for (const auto& [name, pattern] : request.metrics) {
    metrics::check_pattern(name, pattern);
    overlay.options.emplace_back("--metric", fmt::format("{}={}", name, pattern));
  }
  config::Job job;
  config::apply_overlay(job, overlay, {"/"});
  job.origins.clear();
  return job;
}

// Nothing is known of the code, so equal params alone do not make two logs repeats.
std::string identity_of(const config::PreparedRun& run) {
  if (run.seed_params.empty()) {
    return sha256_hex(random_id(32));
  }
  Sha256 hash;
  hash.add_field("imported").add_field(run.job.group);
  for (const auto& [name, value] : run.job.params) {
    if (name != "repeat") {
      hash.add_field(config::normal_param_name(name)).add_field(value);
    }
  }
  return hash.hex();
}

}  // namespace

config::PreparedRun describe_run(const LogImport& request) {
  config::PreparedRun run{.job = job_of(request)};
  run.name = run.job.name;
  run.params = run.job.params;
  if (!run.job.seeds.empty()) {
    run.seed = run.job.seeds.front();
    run.params["seed"] = std::to_string(*run.seed);
    run.seed_params.emplace_back("seed");
  }
  if (run.params.contains("repeat")) {
    run.seed_params.emplace_back("repeat");
  }
  run.identity = identity_of(run);
  return run;
}

}  // namespace jobctl::imports
