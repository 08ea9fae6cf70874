#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/job_reader.hpp"
#include "scheduler/daemon/code_record.hpp"

namespace jobctl::daemon {

struct Fit;

struct ReadyRun {
  const store::NewRun* entry = nullptr;
  const record::PrivateValues* private_values = nullptr;
  const Fit* fit = nullptr;
};

struct SubmitRequest {
  config::Submitter submitter;
  uint32_t umask = 022;
  std::string token;  // a request that repeats it gets the first one's runs
  bool dry_run = false;
  bool yes = false;  // to a large upload
  bool ask = false;  // the client can put a question to the user
  std::function<bool()> has_left;
  bool uploads_at_launch = false;
  bool is_run_by_hand = false;  // so no provider is asked
  // May refuse the submission by its first run, before anything is uploaded.
  std::function<void(const ReadyRun&)> examine;
  // If set, it gets the runs in place of the queue.
  std::function<void(const std::vector<ReadyRun>&, Strings& warnings)> take_away;
};

struct Submitted {
  Strings ids;
  Strings warnings;
  Json plans = Json::array();  // for a dry run, in place of the ids
  Json worst_case = Json::array();
  std::string question;  // nothing is queued until the request is repeated with `yes`
};

// The run that a job repeats.
struct Original {
  std::string id;
  store::RunSpec spec;
  std::optional<RecordedCode> code;  // empty if the job is to use the code as it is now
  Json experiment;                   // for the new runs' specs
};

// Checks the jobs, takes their snapshots and queues all of them or none. Returns once they are
// durable.
Submitted submit_jobs(Daemon& daemon, const SubmitRequest& request,
                      const std::vector<config::Job>& jobs, const Original* original = nullptr);

// Whether a rerun restores the submitter's variable of this name.
bool is_restored_by_rerun(std::string_view variable);

}  // namespace jobctl::daemon
