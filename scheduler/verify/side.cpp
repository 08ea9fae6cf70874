#include "scheduler/verify/side.hpp"

#include "common/base/json_values.hpp"
#include "scheduler/daemon/imported.hpp"
#include "scheduler/daemon/rerun.hpp"
#include "scheduler/store/attempts.hpp"

namespace jobctl::verify {

bool Side::has_stored(const record::DataInput& input) const {
  return manifest != nullptr && daemon::is_stored(*manifest, input.path);
}

std::string Side::recorded(const std::string& input, const std::string& key) const {
  const Json& value = member(member(member(fingerprint, "data"), input), key);
  return value.is_string() ? value.get<std::string>() : "";
}

Side load_side(daemon::Daemon& served, std::string label, const std::string& id) {
  Side side{.label = std::move(label)};
  served.store.read([&](store::Database& database) {
    side.row = store::find_run(database, id);
    side.spec = store::load_spec(database, side.row.key);
    side.fingerprint = store::load_fingerprint(database, side.row.key);
  });
  const std::string state = core::name_of(side.row.state);
  daemon::expect_to_be_repeatable(side.row);
  if (!core::is_finished(side.row.state)) {
    throw bad_input(
        "run {0} is still {1}, so it has no result to reproduce; `jobctl wait {0}` first", id,
        state);
  }
  if (side.row.state != core::State::succeeded) {
    throw bad_input(
        "--verify compares runs that succeeded, and run {0} ended as {1}; `jobctl explain {0}` "
        "tells what went wrong",
        id, state);
  }
  if (!side.spec.snapshot.empty()) {
    side.manifest = std::make_shared<const snapshot::Manifest>(
        snapshot::load_manifest(served.home.objects(), side.spec.snapshot));
  }
  return side;
}

}  // namespace jobctl::verify
