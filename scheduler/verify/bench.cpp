#include "scheduler/verify/bench.hpp"

#include "common/base/sha256.hpp"
#include "scheduler/daemon/rerun.hpp"

namespace jobctl::verify {

std::string group_of(const std::string& a, const std::string& b) {
  return fmt::format("verify-{}-{}", a, b);
}

Bench::Bench(daemon::Daemon& served, daemon::SubmitRequest request, const std::string& a,
             const std::string& b)
    : daemon_(&served),
      request_(std::move(request)),
      a_(load_side(served, "A", a)),
      b_(load_side(served, "B", b)) {
  if (!a_.manifest) {
    throw bad_input(
        "run {} cannot be repeated: it ran in place, in a folder that was too large to record; "
        "list the bulk in .jobctlignore, and submit it again",
        a);
  }
  request_.umask = a_.spec.umask;
}

std::string Bench::obstacle(const Keys& from_b) {
  try {
    hand_in(from_b, 1, nullptr, true);
    return "";
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::failed) {
      throw;
    }
    return error.what();
  }
}

Json Bench::worst_case(const Keys& from_b, size_t runs) {
  Json bills = hand_in(from_b, 1, nullptr, true).worst_case;
  for (Json& bill : bills) {
    bill["runs"] = runs;
    bill["attempts"] = bill.at("attempts").get<size_t>() * runs;
    if (bill.at("cost").is_number()) {
      bill["cost"] = bill.at("cost").get<double>() * static_cast<double>(runs);
    }
  }
  return bills;
}

daemon::Submitted Bench::submit(const Keys& from_b, size_t runs, Json experiment) {
  return hand_in(from_b, runs, std::move(experiment), false);
}

daemon::Submitted Bench::hand_in(const Keys& from_b, size_t runs, Json experiment, bool dry_run) {
  Mix mixed = mix(a_, b_, from_b);
  // Under A's name, an experiment would be what that name stands for.
  mixed.job.name = from_b.empty() ? "verify-repeat" : "verify-swap";
  mixed.job.group = group();
  mixed.job.python_hook = a_.spec.python_hook;

  daemon::SubmitRequest request = request_;
  request.dry_run = dry_run;
  request.token = dry_run ? "" : request.token;
  daemon::restore_variables(request.submitter.environment, mixed.inherited);

  daemon::Original original{.id = a_.row.id, .spec = a_.spec, .experiment = std::move(experiment)};
  original.spec.prepared.job = mixed.job;
  original.spec.prepared.data = mixed.inputs;
  original.code = {{a_.spec.snapshot, a_.manifest}, a_.spec.code};
  if (!mixed.has_code_of_a) {
    const std::string text = dump_json(mixed.manifest);
    original.code->section = daemon::code_section(mixed.manifest, original.spec.prepared);
    original.code->snapshot = {
        sha256_hex(text), std::make_shared<const snapshot::Manifest>(std::move(mixed.manifest))};
    // The submission calls this while `gc` is held off.
    request.examine = [&, text](const daemon::ReadyRun& /*first*/) {
      snapshot::ObjectBatch batch(daemon_->home.objects());
      batch.add(text);
      batch.commit();
    };
  }
  if (dry_run) {
    request.examine = nullptr;
  }
  return daemon::submit_jobs(*daemon_, request, std::vector(runs, mixed.job), &original);
}

}  // namespace jobctl::verify
