#include "scheduler/daemon/submission.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "common/base/ids.hpp"
#include "common/base/json_values.hpp"
#include "common/base/secrets.hpp"
#include "common/fingerprint/sections.hpp"
#include "scheduler/daemon/departures.hpp"
#include "scheduler/daemon/launch_plan.hpp"
#include "scheduler/daemon/left_behind.hpp"

namespace jobctl::daemon {
namespace {

constexpr size_t run_id_length = 8;
constexpr size_t most_runs_at_once = 100'000;

Environment variables_to_restore(const record::PrivateValues& values) {
  Environment kept;
  for (const auto& [name, value] : values.environment) {
    const auto holds = [&text = value](const std::string& secret) {
      return contains(text, secret);
    };
    if (is_restored_by_rerun(name) && find_embedded_secrets(value).empty() &&
        std::ranges::none_of(values.masked, holds)) {
      kept.emplace(name, value);
    }
  }
  return kept;
}

Json summary_of(const snapshot::Snapshot& snapshot) {
  if (!snapshot.manifest) {
    return nullptr;
  }
  const snapshot::Manifest& manifest = *snapshot.manifest;
  uint64_t bytes = 0;
  for (const snapshot::FileEntry& file : manifest.files) {
    bytes += file.size;
  }
  return {{"root", manifest.root},
          {"files", manifest.files.size()},
          {"bytes", bytes},
          {"links", manifest.links},
          {"outputs", manifest.outputs}};
}

Json plan_of(Daemon& daemon, const store::NewRun& entry, const snapshot::Snapshot& snapshot) {
  const config::PreparedRun& run = entry.spec.prepared;
  Json elsewhere = Json::array();
  for (const std::string& name : entry.run.demand.providers) {
    if (name != config::local_provider) {
      const providers::Plan plan =
          daemon.registry.provider(name)->plan(foresee_attempt(daemon.home, entry, name));
      elsewhere.push_back({{"provider", name},
                           {"machine", text_or_null(plan.machine)},
                           {"timeout", plan.timeout},
                           {"request", plan.request}});
    }
  }
  return {{"remote", elsewhere},
          {"request", elsewhere.empty() ? Json() : elsewhere[0]["request"]},
          {"name", run.name},
          {"command", run.command},
          {"params", run.params},
          {"lr_scaling", run.lr_scaling},
          {"seed", run.seed},
          {"workdir", run.job.workdir},
          {"providers", entry.run.demand.providers},
          {"data", run.data},
          {"code", entry.spec.code},
          {"snapshot", summary_of(snapshot)},
          {"job", run.job}};
}

class Submission {
 public:
  Submission(Daemon& daemon, const SubmitRequest& request, const Original* original)
      : daemon_(&daemon),
        request_(&request),
        original_(original),
        settings_(daemon.registry.settings()),
        preparer_(request.submitter.environment),
        fit_check_(daemon, request.submitter.environment),
        departures_(daemon, request),
        recorder_(daemon, request.submitter.environment, request.dry_run) {
    if (config::settings_file(request.submitter.environment) != daemon.registry.settings_file()) {
      warn(
          fmt::format("the running daemon takes its settings from {}; after `jobctl daemon stop` "
                      "the next one takes yours",
                      daemon.registry.settings_file().native()));
    }
  }

  void reserve(size_t runs) { runs_.reserve(runs); }

  void add(config::Job job) {
    warn_of_all(warnings_on_choosing_cards(job, request_->submitter.environment));
    for (const auto& pattern : job.metrics) {
      blaming(job, "metrics", [&] { metrics::check_pattern(pattern.first, pattern.second); });
    }
    const Strings leaders = resolve_leaders(job);
    config::Prepared prepared =
        original_ ? preparer_.prepare_rerun(job, original_->spec.prepared) : preparer_.prepare(job);
    warn_of_all(prepared.warnings);
    const Fit fit =
        request_->is_run_by_hand ? Fit() : fit_check_.expect_to_fit(job, prepared.runs.front());
    warn_of_all(fit.warnings);
    core::Demand demand = demand_of(job);
    demand.providers.clear();
    for (const Destination& destination : fit.destinations) {
      demand.providers.push_back(destination.provider);
      warn_of_all(destination.plan.warnings);
    }
    const bool may_leave = demand.providers != Strings{std::string(config::local_provider)};
    if (runs_.size() + prepared.runs.size() > most_runs_at_once) {
      throw bad_input("that is more than {} runs at once; submit them in parts", most_runs_at_once);
    }
    const Environment inherited = variables_to_restore(*prepared.private_values);
    for (config::PreparedRun& run : prepared.runs) {
      const RecordedCode& code =
          original_ && original_->code ? *original_->code : recorder_.record(run);
      warn_of_all(code.snapshot.warnings);
      if (may_leave && code.snapshot.manifest && !request_->uploads_at_launch) {
        warn_of_all(warnings_on_what_stays_here(run, *code.snapshot.manifest,
                                                request_->submitter.environment));
      }
      Strings& namesakes = ids_by_name_[run.name];
      namesakes.push_back(random_id(run_id_length));
      private_values_.push_back(prepared.private_values);
      runs_.push_back({.run = {.id = namesakes.back(),
                               .demand = demand,
                               .priority = job.priority,
                               .after = leaders,
                               .retries = job.retries},
                       .spec = {.prepared = std::move(run),
                                .snapshot = code.snapshot.id,
                                .code = code.section,
                                .inherited = inherited,
                                .umask = request_->umask,
                                .python_hook = job.python_hook.value_or(settings_->python_hook),
                                .checkpoints_from = job.from,
                                .rerun_of = original_ ? original_->id : "",
                                .experiment = original_ ? original_->experiment : Json()},
                       .submission = request_->token,
                       .runs_dir = settings_->runs_dir});
      if (request_->examine && runs_.size() == 1) {
        request_->examine({&runs_.back(), prepared.private_values.get(), &fit});
      }
      if (!request_->uploads_at_launch) {
        departures_.add(runs_.back(), fit);
      }
      if (request_->dry_run) {
        result_.plans.push_back(plan_of(*daemon_, runs_.back(), code.snapshot));
      }
    }
  }

  Submitted finish(std::shared_lock<std::shared_mutex>& nothing_removed) {
    result_.worst_case = departures_.worst_case();
    if (request_->dry_run) {
      return result_;
    }
    if (!departures_.empty()) {
      nothing_removed.unlock();  // an upload may take hours, and `rm` must not wait for it
      if (!is_upload_agreed()) {
        return result_;
      }
      warn_of_all(departures_.upload());
      nothing_removed.lock();
      expect_snapshots();
    }
    if (!request_->take_away) {
      return commit();
    }
    std::vector<ReadyRun> ready(runs_.size());
    std::ranges::transform(
        runs_, private_values_, ready.begin(),
        [](const auto& entry, const auto& values) { return ReadyRun{&entry, values.get()}; });
    request_->take_away(ready, result_.warnings);
    return result_;
  }

 private:
  bool is_upload_agreed() {
    result_.question = request_->yes ? "" : departures_.large_upload();
    if (!result_.question.empty() && !request_->ask) {
      throw bad_input("{}; add --yes to go ahead, or name data that lies at the provider already",
                      result_.question);
    }
    return result_.question.empty();
  }

  void expect_snapshots() const {
    const snapshot::ObjectStore objects = daemon_->home.objects();
    std::set<std::string> seen{""};
    for (const store::NewRun& entry : runs_) {
      const std::string& id = entry.spec.snapshot;
      if (seen.insert(id).second &&
          !(objects.size_of(id) &&
            std::ranges::all_of(snapshot::load_manifest(objects, id).files, [&](const auto& file) {
              return objects.size_of(file.hash).has_value();
            }))) {
        throw conflict("`jobctl gc` has removed the snapshot during the upload; submit again");
      }
    }
  }

  Submitted commit() {
    const bool tells_of_gpus = should_tell_of_gpus();
    std::map<const record::PrivateValues*, std::string> files;
    try {
      for (size_t i = 0; i < runs_.size(); ++i) {
        const record::PrivateValues* values = private_values_[i].get();
        if (!files.contains(values)) {
          files.emplace(values, daemon_->private_files.create(*values));
        }
        runs_[i].private_id = files.at(values);
        result_.ids.push_back(runs_[i].run.id);
      }
      daemon_->queue.submit(std::move(runs_));
    } catch (...) {
      for (const auto& [values, id] : files) {
        daemon_->private_files.discard(id);
      }
      throw;
    }
    if (tells_of_gpus) {
      tell_of_gpus();
    }
    try {
      daemon_->store.flush();
    } catch (const Error& error) {
      throw failure("{}, so do not submit it again; its first run is {}", error.what(),
                    result_.ids.front());
    }
    return result_;
  }

  void warn(const std::string& warning) {
    if (warned_.insert(warning).second) {
      result_.warnings.push_back(warning);
    }
  }

  void warn_of_all(const Strings& warnings) {
    for (const std::string& warning : warnings) {
      warn(warning);
    }
  }

  bool should_tell_of_gpus() {
    return fit_check_.overlooked_cards() > 0 && !daemon_->store.read([](store::Database& database) {
      return store::has_flag(database, store::gpu_note_flag);
    });
  }

  void tell_of_gpus() {
    warn(
        fmt::format("this machine has {}, but a job that asks for none sees none; add --gpus 1 to "
                    "use one (this is said only once)",
                    count_of(fit_check_.overlooked_cards(), "GPU")));
    daemon_->store.write(
        [](store::Database& database) { store::set_flag(database, store::gpu_note_flag, true); });
  }

  store::RunRow stored_run(const config::Job& job, std::string_view key,
                           const std::string& reference) {
    return blaming(job, key, [&] {
      return daemon_->store.read(
          [&](store::Database& database) { return store::find_run(database, reference); });
    });
  }

  // Turns `from` into an id, and returns the ids of the runs that must succeed first. A name that
  // earlier jobs of this submission have stands for all their runs.
  Strings resolve_leaders(config::Job& job) {
    std::set<std::string> leaders;
    for (const std::string& reference : job.after) {
      if (const auto earlier = ids_by_name_.find(reference); earlier != ids_by_name_.end()) {
        leaders.insert(earlier->second.begin(), earlier->second.end());
      } else {
        leaders.insert(stored_run(job, "after", reference).id);
      }
    }
    if (const auto earlier = ids_by_name_.find(job.from); earlier != ids_by_name_.end()) {
      job.from = *leaders.insert(earlier->second.back()).first;
    } else if (!job.from.empty()) {
      const store::RunRow source = stored_run(job, "from", job.from);
      job.from = source.id;
      std::error_code error;
      if (!core::is_finished(source.state)) {
        leaders.insert(source.id);
      } else if (fs::is_empty(record::checkpoint_folder(daemon_->home.run_folder(source)), error) ||
                 error) {
        throw job.error("from", fmt::format("run {} has no checkpoints; a job keeps them in "
                                            "$JOBCTL_CHECKPOINT_DIR, or in the folder that its "
                                            "`checkpoints` names unless it runs in place",
                                            source.id));
      }
    }
    return {leaders.begin(), leaders.end()};
  }

  Daemon* daemon_;
  const SubmitRequest* request_;
  const Original* original_;
  std::shared_ptr<const config::Settings> settings_;
  config::Preparer preparer_;
  FitCheck fit_check_;
  Departures departures_;
  CodeRecorder recorder_;

  std::map<std::string, Strings> ids_by_name_;
  std::set<std::string> warned_;

  std::vector<store::NewRun> runs_;
  std::vector<std::shared_ptr<const record::PrivateValues>> private_values_;  // for each run
  Submitted result_;
};

}  // namespace

bool is_restored_by_rerun(std::string_view variable) {
  constexpr std::array<std::string_view, 5> search_paths{"PATH", "PYTHONPATH", "LD_LIBRARY_PATH",
                                                         "VIRTUAL_ENV", "CONDA_PREFIX"};
  return std::ranges::count(search_paths, variable) > 0 ||
         fingerprint::is_steering_variable(variable);
}

Submitted submit_jobs(Daemon& daemon, const SubmitRequest& request,
                      const std::vector<config::Job>& jobs, const Original* original) {
  const auto no_twin_under_way = daemon.submitting.claim(request.token);
  if (const std::string problem = daemon.store.problem(); !problem.empty()) {
    throw failure("nothing can be queued: {}", problem);
  }
  Strings earlier = daemon.store.read([&](store::Database& database) {
    return store::runs_of_submission(database, request.token);
  });
  if (!earlier.empty()) {
    return {.ids = std::move(earlier)};
  }
  std::shared_lock nothing_removed(daemon.retention);
  Submission submission(daemon, request, original);
  submission.reserve(jobs.size());
  for (const config::Job& job : jobs) {
    submission.add(job);
  }
  return submission.finish(nothing_removed);
}

}  // namespace jobctl::daemon
