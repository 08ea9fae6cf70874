#include "scheduler/verify/plan.hpp"

#include <algorithm>

#include "common/base/json_values.hpp"
#include "common/fingerprint/sections.hpp"
#include "config/destinations.hpp"

namespace jobctl::verify {

JOBCTL_JSON_FIELDS(Candidate, keys, cause, what)
JOBCTL_JSON_FIELDS(Unswappable, cause, what, why)
JOBCTL_JSON_FIELDS(Plan, candidates, suspects, unswappable, notes, data_hashes)

namespace {

// Empty if it is gone.
std::string present_hash(const Bench& bench, const fs::path& path) {
  const Json entry =
      fingerprint::fingerprint_data({{"", path}}, bench.daemon().home.cache()).at("");
  return member(entry, "hash").is_string() ? entry.at("hash").get<std::string>() : "";
}

bool is_read_where_it_lies(const Side& side, const record::DataInput& input) {
  const auto& declared = side.spec.prepared.job.data;
  const auto source = declared.find(input.name);
  return !side.has_stored(input) && !side.recorded(input.name, "hash").empty() &&
         (source == declared.end() ||
          config::remote_location(source->second, side.row.provider).empty());
}

// Lower is more probable: by the finding on its cause, and first if that finding names it.
size_t rank_of(const Difference& difference, const std::vector<explain::Finding>& findings) {
  const size_t unsuspected = 2 * findings.size() + 1;
  if (difference.is_far_fetched) {
    return unsuspected + 1;
  }
  // No finding names the place, but those on what cannot be swapped otherwise point to it.
  if (difference.key == provider_key) {
    return unsuspected - 1;
  }
  const auto finding = std::ranges::find(findings, difference.cause, &explain::Finding::cause);
  if (finding == findings.end()) {
    return unsuspected;
  }
  const bool is_named =
      contains(finding->summary, difference.key.substr(difference.key.find(' ') + 1));
  return 2 * (finding - findings.begin()) + (is_named ? 0 : 1);
}

class Planner {
 public:
  explicit Planner(Bench& bench) : bench_(bench), a_(bench.a()), b_(bench.b()) {}

  Plan plan(const std::vector<explain::Finding>& findings) {
    check_code();
    differences_ = mix(a_, b_, {}).differences;
    check_data(a_);
    check_data(b_);
    if (const std::string why = bench_.obstacle({}); !why.empty()) {
      throw bad_input("run {} cannot be repeated: {}", a_.row.id, why);
    }
    check_what_may_not_fit();
    Keys all = with_place_;
    for (const Difference& difference : differences_) {
      all.insert(difference.key);
    }
    if (const std::string why = bench_.obstacle(all); !why.empty()) {
      throw bad_input("what run {} has cannot be swapped in: {}", b_.row.id, why);
    }
    put_in_order(findings);
    return std::move(plan_);
  }

 private:
  void check_code() {
    if (!b_.manifest) {
      plan_.unswappable.push_back(
          {"code", "B's code", "it ran in place, in a folder that was too large to record"});
    }
    if (a_.spec.prepared.job.in_place) {
      plan_.notes.emplace_back(
          "A ran in place; the experiments run in copies of its folder as it was when A was "
          "submitted");
    }
  }

  void check_data(const Side& side) {
    for (const record::DataInput& input : side.spec.prepared.data) {
      if (!is_read_where_it_lies(side, input)) {
        continue;
      }
      const std::string hash = present_hash(bench_, input.path);
      if (hash == side.recorded(input.name, "hash")) {
        plan_.data_hashes[input.path] = hash;
      } else if (&side == &a_) {
        do_without_data_of_a(input, hash);
      } else if (!plan_.data_hashes.contains(input.path.native()) ||
                 a_.recorded(input.name, "hash") != b_.recorded(input.name, "hash")) {
        leave_out(data_key(input.name));
        plan_.unswappable.push_back({"data", fmt::format("B's data '{}'", input.name),
                                     fmt::format("{} {} since B read it", input.path.native(),
                                                 hash.empty() ? "has gone" : "has changed")});
      }
    }
  }

  // The repeats will show whether the change matters.
  void do_without_data_of_a(const record::DataInput& input, const std::string& hash) {
    if (hash.empty()) {
      throw bad_input("run {} cannot be repeated: its data '{}' is gone; put {} back", a_.row.id,
                      input.name, input.path.native());
    }
    plan_.data_hashes[input.path] = hash;
    plan_.unswappable.push_back(
        {"data", fmt::format("A's data '{}'", input.name),
         fmt::format("{} has changed since A read it, so every experiment gets {}",
                     input.path.native(),
                     hash == b_.recorded(input.name, "hash") ? "what B read" : "it as it is now")});
  }

  void leave_out(const std::string& key) {
    std::erase_if(differences_, [&](const Difference& each) { return each.key == key; });
  }

  // Cores that only B's provider has, or data that lies only there, go with that provider.
  void check_what_may_not_fit() {
    const std::string place(provider_key);
    const bool moves = std::ranges::count(differences_, place, &Difference::key) > 0;
    std::vector<Difference> tied;
    std::ranges::copy_if(differences_, std::back_inserter(tied), [](const Difference& each) {
      return each.key == "cpus" || each.key == "from" || each.key.starts_with(data_key(""));
    });
    const bool place_needs_more = moves && !bench_.obstacle({place}).empty();
    for (const Difference& difference : tied) {
      const std::string why = bench_.obstacle({difference.key});
      if (moves && (place_needs_more || !why.empty()) &&
          bench_.obstacle({place, difference.key}).empty()) {
        with_place_.insert(difference.key);
        std::ranges::find(differences_, place, &Difference::key)->what +=
            " with " + difference.what;
        leave_out(difference.key);
      } else if (!why.empty()) {
        refuse(difference, why);
      }
    }
    if (place_needs_more && with_place_.empty()) {
      refuse(*std::ranges::find(differences_, place, &Difference::key), bench_.obstacle({place}));
    }
  }

  void refuse(const Difference& difference, const std::string& why) {
    plan_.unswappable.push_back({difference.cause, difference.what, why});
    leave_out(std::string(difference.key));
  }

  void put_in_order(const std::vector<explain::Finding>& findings) {
    std::vector<std::pair<size_t, size_t>> order;
    order.reserve(differences_.size());
    for (size_t i = 0; i < differences_.size(); ++i) {
      order.emplace_back(rank_of(differences_[i], findings), i);
    }
    std::ranges::sort(order);
    for (const auto& [rank, index] : order) {
      const Difference& difference = differences_[index];
      Strings keys{difference.key};
      if (difference.key == provider_key) {
        keys.insert(keys.end(), with_place_.begin(), with_place_.end());
      }
      plan_.candidates.push_back({keys, difference.cause, difference.what});
      plan_.suspects += rank == order.front().first && rank <= 2 * findings.size() ? 1 : 0;
    }
  }

  Bench& bench_;
  const Side& a_;
  const Side& b_;
  std::vector<Difference> differences_;
  Keys with_place_;
  Plan plan_;
};

}  // namespace

Plan make_plan(Bench& bench, const std::vector<explain::Finding>& findings) {
  return Planner(bench).plan(findings);
}

void expect_unchanged_data(const Bench& bench, const Plan& plan) {
  for (const auto& [path, hash] : plan.data_hashes) {
    if (present_hash(bench, path) != hash) {
      throw bad_input(
          "{} has changed since the first experiment; put it back, or start anew after `jobctl rm "
          "--group {}`",
          path, bench.group());
    }
  }
}

}  // namespace jobctl::verify
