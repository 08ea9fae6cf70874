#include <algorithm>
#include <climits>

#include "providers/remote/attempt_state.hpp"
#include "scheduler/api/long_poll.hpp"
#include "scheduler/api/routes.hpp"
#include "scheduler/api/selection.hpp"
#include "scheduler/sweeps/sweeps.hpp"

namespace jobctl::api {
namespace {

using core::State;

// Applies the change to the selected runs that have not finished, and tells which those were.
Json edit_unfinished(const Call& call,
                     const std::function<void(core::Scheduler&, const std::string&)>& change) {
  const auto rows = Selection(call).rows(call, {State::queued, State::starting, State::running});
  Strings changed;
  Strings finished;
  call.daemon().queue.edit([&](core::Scheduler& scheduler) {
    for (const store::RunRow& row : rows) {
      (scheduler.find(row.id) ? changed : finished).push_back(row.id);
    }
    for (const std::string& id : changed) {
      change(scheduler, id);
    }
  });
  return {{"runs", changed}, {"finished", finished}};
}

// A sweep would make new runs in place of those that a group, or all, stands for.
void edit_sweeps(const Call& call, void (sweeps::Driver::*change)()) {
  if (const Selection selection(call); selection.group || selection.all) {
    for (const auto& driver : call.daemon().sweeps->drivers_of_group(selection.group)) {
      std::invoke(change, driver);
    }
  }
}

http::Response set_paused(const Call& call, bool paused) {
  Json answer = {{"runs", Json::array()}, {"finished", Json::array()}};
  if (Selection(call).is_empty()) {
    call.daemon().queue.set_queue_paused(paused);
  } else {
    edit_sweeps(call, paused ? &sweeps::Driver::pause : &sweeps::Driver::resume);
    answer = edit_unfinished(call, [&](core::Scheduler& scheduler, const std::string& id) {
      scheduler.set_paused(id, paused);
    });
  }
  answer["queue_paused"] = call.daemon().queue.inspect(
      [](const core::Scheduler& scheduler) { return scheduler.queue_paused(); });
  return json_response(answer);
}

// Drops the finished runs from the back, so that a long list is gone through only once.
bool have_all_finished(store::Database& database, Strings& ids) {
  for (; !ids.empty(); ids.pop_back()) {
    const auto row = store::run_with_id(database, ids.back());
    if (row && !core::is_finished(row->state)) {
      return false;
    }
  }
  return true;
}

// Such a sweep has runs yet to make, though none of its runs need have failed.
void add_stalled_sweeps(const Call& call, const std::optional<std::string>& group, Json& list) {
  for (const store::SweepRow& sweep :
       call.read([](auto& database) { return store::list_sweeps(database, true); })) {
    if (sweep.standing.has_fault && group.value_or(sweep.group) == sweep.group) {
      list.push_back({{"id", sweep.id},
                      {"name", sweep.name},
                      {"state", "paused"},
                      {"reason", sweep.standing.reason},
                      {"exit_code", nullptr}});
    }
  }
}

}  // namespace

http::Response post_wait(const Call& call) {
  Selection selection(call);
  const bool is_named = !selection.references.empty();
  const auto unfinished = selection.rows(call, {State::running});
  if (is_named) {
    selection.references = ids_of(unfinished);  // a name may mean another run later
  }
  Strings pending = selection.references;
  const bool done = wait_for_client(
      call, call.daemon().run_finished, call.duration("timeout").value_or(Seconds(60)), [&] {
        return call.read([&](store::Database& database) {
          return is_named ? have_all_finished(database, pending)
                          : !store::any_unfinished(database, selection.group) &&
                                !sweeps::any_at_work(database, selection.group);
        });
      });
  Json unsuccessful = Json::array();
  for (const store::RunRow& row :
       selection.rows(call, {State::failed, State::cancelled, State::stopped, State::lost})) {
    if (core::is_finished(row.state) && row.state != State::succeeded) {
      unsuccessful.push_back({{"id", row.id},
                              {"name", row.name},
                              {"state", row.state},
                              {"reason", row.reason},
                              {"exit_code", row.exit_code}});
    }
  }
  if (!is_named) {
    add_stalled_sweeps(call, selection.group, unsuccessful);
  }
  return json_response(
      {{"done", done}, {"runs", selection.references}, {"unsuccessful", unsuccessful}});
}

http::Response post_cancel(const Call& call) {
  const bool abandons = call.flag("abandon");
  edit_sweeps(call, &sweeps::Driver::cancel);
  const Json answer = edit_unfinished(call, &core::Scheduler::cancel);
  for (const Json& id : abandons ? answer.at("runs") : Json::array()) {
    const auto run = call.read([&](auto& database) { return store::run_with_id(database, id); });
    if (run && !core::is_finished(run->state)) {
      remote::abandon({call.daemon().home.run_folder(*run), run->attempts});
    }
  }
  return json_response(answer);
}

http::Response post_priority(const Call& call) {
  call.required_text("priority");
  const auto priority = static_cast<int>(*call.integer("priority", INT_MIN, INT_MAX));
  return json_response(
      edit_unfinished(call, [&](core::Scheduler& scheduler, const std::string& id) {
        scheduler.set_priority(id, priority);
      }));
}

http::Response post_pause(const Call& call) {
  return set_paused(call, true);
}

http::Response post_resume(const Call& call) {
  return set_paused(call, false);
}

}  // namespace jobctl::api
