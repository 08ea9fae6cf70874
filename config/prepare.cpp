#include "config/prepare.hpp"

#include <algorithm>
#include <utility>

#include "common/base/json.hpp"
#include "config/job_checks.hpp"
#include "config/live_paths.hpp"
#include "config/lr_scaling.hpp"
#include "config/redaction.hpp"
#include "config/run_builder.hpp"

namespace jobctl::config {

JOBCTL_JSON_FIELDS(ScaledLr, rule, from, to, factor, workers)
JOBCTL_JSON_FIELDS(PreparedRun, job, name, command, env, seed, params, location_params, seed_params,
                   lr_scaling, data, outputs, identity)

Preparer::Preparer(Environment submitter_environment)
    : submitter_(std::make_shared<const SubmitterSecrets>(std::move(submitter_environment))) {}

Prepared Preparer::prepare(const Job& job) const {
  return prepare(job, nullptr);
}

Prepared Preparer::prepare_rerun(const Job& job, const PreparedRun& original) const {
  return prepare(job, &original);
}

Prepared Preparer::prepare(Job job, const PreparedRun* original) const {
  check_job(job, original && !original->job.in_place ? original->job.workdir : fs::path());
  Prepared prepared{.private_values = redact(job, *submitter_)};
  Strings warnings;
  const Strings typed_command = job.command;
  const StringMap typed_params = job.params;
  const std::optional<ScaledLr> scaled = scale_learning_rate(job, warnings);
  job.origins.clear();
  const std::vector<int64_t> given_seeds = std::exchange(job.seeds, {});
  const FilledJob filled(std::move(job));

  std::vector<std::optional<int64_t>> seeds(given_seeds.begin(), given_seeds.end());
  if (seeds.empty()) {
    seeds.push_back(filled.mentions_seed() ? std::optional<int64_t>(0) : std::nullopt);
  }
  if (contains(join(filled.job.command, ""), "\u00A0")) {
    warnings.emplace_back("the command has a no-break space, which does not part words; retype it");
  }
  warn_of_live_paths(filled, value_of(submitter_->environment(), "HOME"), warnings);
  for (const std::optional<int64_t>& seed : seeds) {
    PreparedRun& run =
        prepared.runs.emplace_back(build_run(filled, seed, *submitter_, original, warnings));
    if (scaled) {
      run.lr_scaling = scaled;
      run.job.command = typed_command;
      run.job.params = typed_params;
    }
  }
  for (std::string& warning : warnings) {
    if (std::ranges::count(prepared.warnings, warning) == 0) {
      prepared.warnings.push_back(std::move(warning));
    }
  }
  return prepared;
}

}  // namespace jobctl::config
