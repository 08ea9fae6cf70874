#include "providers/colab/rental.hpp"

#include <algorithm>
#include <thread>

#include "common/base/ids.hpp"
#include "common/base/json_values.hpp"
#include "common/base/on_exit.hpp"
#include "providers/notebook/helper_process.hpp"

namespace jobctl::colab {

JOBCTL_JSON_FIELDS(Lease, others, asked_at, endpoint, record, is_usable)

namespace {

constexpr Seconds time_for_new{300};
// Later than this, a machine that has appeared is as likely a notebook that the user has opened.
constexpr Seconds time_to_claim_orphan = time_for_new + Seconds(120);

Lease lease_in(const fs::path& folder) {
  const auto text = try_read_file(folder / "lease.json");
  return text ? parse_json(*text, "a lease").get<Lease>() : Lease();
}

bool lists(const std::vector<Session>& sessions, const std::string& endpoint) {
  return std::ranges::count(sessions, endpoint, &Session::endpoint) > 0;
}

}  // namespace

Rental::Rental(Cli cli, Ticket ticket, Hardware hardware, Seconds interval)
    : cli_(std::move(cli)),
      ticket_(std::move(ticket)),
      hardware_(std::move(hardware)),
      interval_(interval),
      name_("jobctl-" + ticket_.folder().filename().native()),
      lease_(lease_in(ticket_.folder())) {}

void Rental::rent() {
  take_turn();
  find_outcome();
  if (!lease_.is_usable) {
    release();  // `new` with a name in use would rent a second machine
    ask();
  }
  turn_.close();
}

// One job at a time asks for each kind, so a long queue does not hammer Colab, and a machine that
// appears meanwhile is not another job's.
void Rental::take_turn() {
  if (!turn_) {
    turn_ = notebook::try_lock_file(
        ticket_.folder().parent_path().parent_path() / ("renting-" + hardware_.name),
        notebook::LockKind::exclusive);
  }
  if (!turn_) {
    throw providers::Outage(
        fmt::format("another job is asking for a machine with {}", hardware_.name));
  }
}

void Rental::ask() {
  Strings others;
  std::ranges::transform(cli_.sessions(), std::back_inserter(others), &Session::endpoint);
  lease_ = {.others = others, .asked_at = now()};
  save();
  Strings arguments{"new", "-s", name_};
  arguments.insert(arguments.end(), hardware_.options.begin(), hardware_.options.end());
  const Said said = cli_.run(arguments, time_for_new, {keeper_lock, turn_.get()});

  const bool is_rejected = said.mentions({"backend rejected accelerator"});
  const bool is_full =
      said.mentions({"precondition failed", "toomanyassignments", "service unavailable"});
  if (!has_record() && (is_rejected || is_full || said.asks_to_sign_in())) {
    lease_ = {};
    save();
    if (is_full) {
      throw NoRoom(
          fmt::format("Colab has no {} machine free, or the account has all that it may: {}",
                      hardware_.name, said.complaint()));
    }
    throw is_rejected ? bad_input(
                            "the account may not use Colab's {}; buy compute units, or ask "
                            "for another, such as `gpus: T4:1`",
                            hardware_.name)
                      : cli_.sign_in_error();
  }
  if (!has_record()) {
    std::this_thread::sleep_for(2 * interval_);  // the request may still be at work
  }
  find_outcome();
  if (!lease_.is_usable) {
    throw failure("`colab new` failed: {}", said.complaint());
  }
}

void Rental::find_outcome() {
  if (!lease_.others) {
    return;
  }
  const Json records =
      try_parse_json(try_read_file(cli_.state_file()).value_or("")).value_or(Json());
  if (const Json& endpoint = member(member(records, name_), "endpoint"); endpoint.is_string()) {
    hold(endpoint);
  } else {
    const std::vector<Session> sessions = cli_.sessions();
    if (const auto own = std::ranges::find(sessions, name_, &Session::name);
        own != sessions.end()) {
      hold(own->endpoint);
    } else {
      adopt_orphan(sessions);
    }
  }
  lease_.others.reset();
  save();
}

void Rental::hold(const std::string& endpoint) {
  lease_.endpoint = endpoint;
  lease_.record = read_file(cli_.state_file());
  lease_.is_usable = true;
}

// Colab may have assigned a machine whose reply never came. It has no name, and `colab` no token
// for it; but a record with its endpoint is all that `stop` needs.
void Rental::adopt_orphan(const std::vector<Session>& sessions) {
  Strings known = *lease_.others;
  for (const auto& other : fs::directory_iterator(ticket_.folder().parent_path())) {
    known.push_back(lease_in(other).endpoint);
  }
  Strings orphans;
  for (const Session& session : sessions) {
    if (session.hardware == hardware_.name && std::ranges::count(known, session.endpoint) == 0) {
      orphans.push_back(session.endpoint);
    }
  }
  if (orphans.size() == 1 && now() < lease_.asked_at + time_to_claim_orphan) {
    lease_.endpoint = orphans.front();
    lease_.record = dump_json(
        {{name_, {{"name", name_}, {"endpoint", lease_.endpoint}, {"token", ""}, {"url", ""}}}});
  } else if (!orphans.empty()) {
    doubt_ = fmt::format(
        "the reply to `colab new` was lost, and it is not certain which of these machines it made: "
        "{}; end those that you do not use under Runtime > Manage sessions in Colab",
        join(orphans, ", "));
  }
}

Rental::Presence Rental::presence() const try {
  const std::vector<Session> sessions = cli_.sessions();
  if (lists(sessions, lease_.endpoint)) {
    return Presence::listed;
  }
  // Without a sign-in it may list nothing, but it drops a record only when Colab has answered.
  return !sessions.empty() || !has_record() ? Presence::gone : Presence::unknown;
} catch (const std::exception&) {
  return Presence::unknown;
}

void Rental::release() {
  find_outcome();
  if (lease_.endpoint.empty()) {
    return;
  }
  // The ticket's folder must not be made again, since the user has deleted it.
  fs::path spare;
  const OnExit tidy([&] { return spare.empty() || remove_tree(spare); });
  if (!ticket_.exists()) {
    spare = fs::temp_directory_path() / ("jobctl-colab-" + random_id(16));
    make_folder(spare, 0700);
    cli_.use_state_file(spare / "sessions.json");
  }
  if (!has_record()) {
    write_file(cli_.state_file(), lease_.record, 0600);
  }
  const Said said = cli_.run({"stop", "-s", name_}, Seconds(120));
  const std::vector<Session> sessions = cli_.sessions();
  if (lists(sessions, lease_.endpoint)) {
    throw failure("Colab still lists the machine {} after `colab stop` ({})", lease_.endpoint,
                  said.complaint());
  }
  if (sessions.empty() && has_record() && !said.mentions({"session terminated", "not found"})) {
    throw providers::Outage("`colab stop` failed: " + said.complaint());
  }
  fs::remove(cli_.state_file());
  lease_ = {};
  save();
}

bool Rental::has_record() const {
  return contains(try_read_file(cli_.state_file()).value_or(""), name_);
}

void Rental::save() const {
  if (ticket_.exists()) {
    replace_file(ticket_.file("lease.json"), dump_json(lease_), Durability::power_loss, 0600);
  }
}

}  // namespace jobctl::colab
