#include "scheduler/api/long_poll.hpp"
#include "scheduler/api/routes.hpp"
#include "scheduler/api/submit_requests.hpp"
#include "scheduler/sweeps/start.hpp"
#include "scheduler/sweeps/summary.hpp"
#include "scheduler/sweeps/sweeps.hpp"

namespace jobctl::api {
namespace {

Json brief_sweep(const Call& call, const std::string& reference) {
  return call.read([&](store::Database& database) {
    return sweeps::brief_view(database, store::find_sweep(database, reference));
  });
}

Json edit_sweep(const Call& call, const std::function<void(sweeps::Driver&)>& change) {
  const std::string id = brief_sweep(call, call.reference()).at("id");
  change(*call.daemon().sweeps->driver_of(id));
  return brief_sweep(call, id);
}

}  // namespace

http::Response post_sweeps(const Call& call) {
  const daemon::SubmitRequest request = submit_request_of(call);
  const Json& given = call.argument("sweep");
  const fs::path file =
      absolute_from(request.submitter.cwd, call.text("file").value_or("sweep.yaml"));
  const sweeps::Started started = sweeps::start_sweep(
      call.daemon(), request,
      config::read_sweep(given.is_object() ? dump_json(given) : call.required_text("sweep"), file,
                         overlay_of(call), request.submitter));
  Json answer = answer_to(request, started.submitted);
  answer.erase("runs");
  answer["planned"] = started.planned;
  if (!started.id.empty()) {
    call.daemon().sweeps->driver_of(started.id)->step();
    answer.update({{"id", started.id}, {"group", started.group}});
  }
  return json_response(answer);
}

http::Response get_sweeps(const Call& call) {
  Json views = Json::array();
  call.read([&](store::Database& database) {
    for (const store::SweepRow& sweep : store::list_sweeps(database, false)) {
      views.push_back(sweeps::brief_view(database, sweep));
    }
  });
  return json_response(views);
}

http::Response get_sweep(const Call& call) {
  Json view;
  wait_for_client(call, call.daemon().run_finished, call.duration("wait").value_or(Seconds(0)),
                  [&] {
                    view = brief_sweep(call, call.reference());
                    return !view.at("ended_at").is_null() || view.at("needs_attention") == true;
                  });
  return json_response(call.flag("brief") ? view : sweeps::full_view(call.daemon(), view.at("id")));
}

http::Response post_sweep_pause(const Call& call) {
  return json_response(edit_sweep(call, &sweeps::Driver::pause));
}

http::Response post_sweep_resume(const Call& call) {
  return json_response(edit_sweep(call, &sweeps::Driver::resume));
}

http::Response post_sweep_cancel(const Call& call) {
  return json_response(edit_sweep(call, &sweeps::Driver::cancel));
}

http::Response post_sweep_retry(const Call& call) {
  const auto shell = call.structure<Environment>("env", "an object of strings");
  size_t retried = 0;
  Json view = edit_sweep(call, [&](sweeps::Driver& driver) { retried = driver.retry(shell); });
  view["retried"] = retried;
  return json_response(view);
}

}  // namespace jobctl::api
