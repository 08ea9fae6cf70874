#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/record/launch.hpp"
#include "config/job.hpp"

namespace jobctl::config {

// What `lr_scaling` did.
struct ScaledLr {
  std::string rule;
  double from = 0;
  double to = 0;
  double factor = 1;
  int64_t workers = 1;
};
JOBCTL_JSON_CONVERTIBLE(ScaledLr);

// One run of a job, as the database keeps it. A secret appears only as {secret:NAME}.
struct PreparedRun {
  // For this one seed, with its placeholders and without origins: what `rerun` starts from.
  Job job;

  std::string name;  // the job's, or else the script's
  // Params and {seed} are filled in. The runner fills in {output_dir}, {checkpoint_dir}, declared
  // data names and {secret:NAME}.
  Strings command;
  Environment env;
  std::optional<int64_t> seed;

  StringMap params;         // declared, and found as flags; as typed
  Strings location_params;  // those that only say where input or output lies
  Strings seed_params;      // those that follow the seed, `seed` among them

  // `command`, `env` and `params` have the scaled rate, and `job` the one that was typed.
  std::optional<ScaledLr> lr_scaling;

  std::vector<record::DataInput> data;  // by name
  // Relative to the workdir: folders that start empty, and existing files that are written to.
  Strings outputs;

  // Equal for repeats of one configuration, once code and data hashes are added: a hash of the
  // command, params and env without the seed, the locations and the secrets.
  std::string identity;
};
JOBCTL_JSON_CONVERTIBLE(PreparedRun);

struct Prepared {
  std::vector<PreparedRun> runs;  // one a seed; never empty
  // Jobs of one Preparer that have no secrets of their own share one object.
  std::shared_ptr<const record::PrivateValues> private_values;
  Strings warnings;
};

class SubmitterSecrets;

// Checks jobs and turns them into runs. Make one for all the jobs that share an environment.
// It looks at the file system, throws bad input, and may be used by several threads at once.
class Preparer {
 public:
  explicit Preparer(Environment submitter_environment);

  Prepared prepare(const Job& job) const;
  // For `original.job`, perhaps with an overlay. The workdir, and data in it, may be gone.
  Prepared prepare_rerun(const Job& job, const PreparedRun& original) const;

 private:
  Prepared prepare(Job job, const PreparedRun* original) const;

  std::shared_ptr<const SubmitterSecrets> submitter_;
};

}  // namespace jobctl::config
