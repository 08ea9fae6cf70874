#include "scheduler/api/routes.hpp"
#include "scheduler/api/submit_requests.hpp"
#include "scheduler/inquiry/inquiry.hpp"
#include "scheduler/verify/verify.hpp"

namespace jobctl::api {

http::Response get_explain(const Call& call) {
  const auto metric = call.text("metric");
  auto explanation =
      inquiry::explain_runs(call.daemon(), call.required_text("a"), call.text("b"), metric);
  return json_response(verify::with_experiments(call.daemon(), std::move(explanation), metric));
}

http::Response post_verify(const Call& call) {
  const verify::Request request{.metric = call.text("metric"),
                                .repeats = call.integer("repeats", 2, 100),
                                .most_runs = call.integer("max_runs", 2, 10'000),
                                .may_spend = call.flag("spend"),
                                .submit = submit_request_of(call)};
  auto explanation = inquiry::explain_runs(call.daemon(), call.required_text("a"),
                                           call.required_text("b"), request.metric);
  return json_response(verify::advance(call.daemon(), std::move(explanation), request));
}

}  // namespace jobctl::api
