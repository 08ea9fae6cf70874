#include "scheduler/api/routes.hpp"
#include "scheduler/api/submit_requests.hpp"
#include "scheduler/daemon/imported.hpp"
#include "scheduler/daemon/rerun.hpp"
#include "scheduler/daemon/submission.hpp"
#include "scheduler/handover/export.hpp"

namespace jobctl::api {
namespace {

daemon::SubmitRequest request_with_export(const Call& call, daemon::SubmitRequest request,
                                          Json& answer) {
  if (call.flag("export")) {
    request.is_run_by_hand = true;
    request.take_away = [&](const std::vector<daemon::ReadyRun>& runs, Strings& warnings) {
      answer["notebook"] = handover::export_notebook(call.daemon(), runs, warnings);
    };
  }
  return request;
}

}  // namespace

http::Response post_runs(const Call& call) {
  Json answer = Json::object();
  const daemon::SubmitRequest request = request_with_export(call, submit_request_of(call), answer);
  const Json& listed = call.argument("jobs");
  if (!listed.is_array() || listed.empty()) {
    throw bad_input("'jobs' must be a list of one or more objects with a job file's keys");
  }
  std::vector<config::Job> jobs;
  for (const Json& job : listed) {
    jobs.push_back(config::job_from_json(job, request.submitter));
  }
  answer.update(answer_to(request, daemon::submit_jobs(call.daemon(), request, jobs)));
  return json_response(answer);
}

http::Response post_rerun(const Call& call) {
  daemon::expect_to_be_repeatable(call.run());
  Json answer = Json::object();
  const daemon::SubmitRequest request = request_with_export(call, rerun_request_of(call), answer);
  const daemon::Rerun rerun =
      daemon::rerun(call.daemon(), request, call.reference(), overlay_of(call));
  answer.update(answer_to(request, rerun.submitted));
  answer["drift"] = rerun.drift;
  return json_response(answer);
}

http::Response get_upload(const Call& call) {
  const auto upload = call.daemon().uploads.find(call.required_text("token"));
  return json_response(
      upload
          ? Json{{"provider", upload->provider}, {"done", upload->done}, {"total", upload->total}}
          : Json());
}

}  // namespace jobctl::api
