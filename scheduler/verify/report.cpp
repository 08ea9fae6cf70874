#include "scheduler/verify/report.hpp"

#include <algorithm>
#include <set>

#include "common/base/json_values.hpp"
#include "scheduler/analysis/code_diff.hpp"
#include "scheduler/analysis/record_diff.hpp"
#include "scheduler/explain/words.hpp"
#include "scheduler/store/attempts.hpp"
#include "scheduler/verify/wording.hpp"

namespace jobctl::verify {
namespace {

using explain::Confidence;
using explain::Finding;

// The causes that an unequal section of two fingerprints leaves open.
std::string cause_behind(const std::string& section) {
  static const StringMap causes{
      {"packages", "packages"}, {"python", "packages"}, {"libraries", "native-libs"},
      {"env", "env-var"},       {"data", "data"},       {"cpu", "cpu-isa"},
      {"gpus", "gpu-model"},    {"limits", "cpu-quota"}};
  return value_of(causes, section);
}

std::string advice_on(const std::string& cause) {
  if (cause == provider_cause) {
    return "Compare runs from one place. The swap shows that the place matters, and not which of "
           "its properties does; `jobctl diff` lists them.";
  }
  if (cause == "seed") {
    return "Compare means over several seeds (`--seeds 5`, then `jobctl rank`), not single runs.";
  }
  return "Make it the same in both runs, or count it as a part of what you compare.";
}

class Reporter {
 public:
  Reporter(daemon::Daemon& served, const Inquest& inquest)
      : daemon_(served),
        inquest_(inquest),
        decision_(inquest.decision),
        wording_(inquest),
        affects_(inquest.question.is_time ? explain::Affects::speed : explain::Affects::results),
        unswappable_(inquest.plan().unswappable) {
    if (is(bisect::Outcome::unexplained) || is(bisect::Outcome::partial)) {
      add_what_still_differs(all_that_run(inquest), inquest.records.b, "in B than in");
    } else if (is(bisect::Outcome::unreproducible)) {
      add_what_still_differs({}, inquest.records.a, "in A than in");
    }
    summary_ = wording_.summary(unswappable_);
  }

  void amend(explain::Explanation& explanation) const {
    if (is(bisect::Outcome::open) || is(bisect::Outcome::no_gap)) {
      return;
    }
    std::vector<Finding> findings = own_findings(explanation.findings);
    for (Finding& finding : explanation.findings) {
      if (survives(finding)) {
        findings.push_back(std::move(finding));
      }
    }
    explanation.findings.clear();
    for (const Confidence confidence :
         {Confidence::confirmed, Confidence::likely, Confidence::possible}) {
      std::ranges::copy_if(findings, std::back_inserter(explanation.findings),
                           [&](const Finding& each) { return each.confidence == confidence; });
    }
    const bool leaves_results_open =
        inquest_.question.is_time && explanation.gap && explanation.gap->difference != 0;
    explanation.verdict = leaves_results_open ? explanation.verdict + " " + summary_ : summary_;
  }

  Json view() const {
    const Plan& plan = inquest_.plan();
    Json candidates = Json::array();
    for (size_t i = 0; i < plan.candidates.size(); ++i) {
      const Candidate& each = plan.candidates[i];
      candidates.push_back({{"key", each.keys.front()},
                            {"cause", each.cause},
                            {"what", each.what},
                            {"status", status_of(i)},
                            {"share_alone", share_alone(i)}});
    }
    Json experiments = Json::array();
    for (const Experiment* run : inquest_.counted) {
      const auto value = inquest_.value_of(*run);
      experiments.push_back({{"run", run->row.id},
                             {"swapped", run->label.swapped},
                             {"state", run->row.state},
                             {"value", value ? json_number(*value) : Json()}});
    }
    const Records& records = inquest_.records;
    return {{"outcome", decision_.outcome},
            {"summary", summary_},
            {"metric", inquest_.aim.metric},
            {"a", json_number(inquest_.question.a)},
            {"b", json_number(inquest_.question.b)},
            {"share", decision_.share},
            {"group", group_of(records.a.row.id, records.b.row.id)},
            {"candidates", candidates},
            {"not_swappable", unswappable_},
            {"notes", plan.notes},
            {"experiments", experiments},
            {"waiting", inquest_.waiting},
            {"usual_runs",
             std::min(bisect::usual_runs(inquest_.question), inquest_.question.most_runs)},
            {"most_runs", inquest_.question.most_runs},
            {"seconds_per_run", std::max(records.a.row.duration, records.b.row.duration)}};
  }

 private:
  bool is(bisect::Outcome outcome) const { return decision_.outcome == outcome; }
  bool has_causes() const { return is(bisect::Outcome::confirmed) || is(bisect::Outcome::partial); }

  std::string status_of(size_t candidate) const {
    if (std::ranges::count(decision_.failing, candidate) > 0) {
      return "fails";
    }
    if (has_causes() && std::ranges::count(decision_.causes, candidate) > 0) {
      return "cause";
    }
    return has_causes() || is(bisect::Outcome::unexplained) ? "cleared" : "open";
  }

  std::optional<double> share_alone(size_t candidate) const {
    const auto found = std::ranges::find(decision_.causes, candidate);
    if (!has_causes() || found == decision_.causes.end()) {
      return std::nullopt;
    }
    return decision_.causes.size() == 1 ? decision_.share
                                        : decision_.shares_alone[found - decision_.causes.begin()];
  }

  // The fingerprint of the experiment that is closest to a run shows what it could not get.
  void add_what_still_differs(const bisect::Swaps& swaps, const Measured& original,
                              std::string_view relation) {
    const auto runs = inquest_.runs_with(swaps);
    if (runs.empty() || !inquest_.value_of(*runs.front())) {
      return;
    }
    const analysis::RecordDiff diff = daemon_.store.read([&](store::Database& database) {
      return analysis::diff_fingerprints(store::load_fingerprint(database, original.row.key),
                                         store::load_fingerprint(database, runs.front()->row.key));
    });
    std::map<std::string, Strings> sections;
    for (const analysis::Difference& difference : diff.differences) {
      const bool is_told =
          difference.section == "data" &&
          std::ranges::count(inquest_.plan().unswappable, "data", &Unswappable::cause) > 0;
      const bool is_location = difference.section == "code" || difference.key.ends_with("path") ||
                               difference.key.ends_with("uuid");
      if (!is_told && !is_location) {
        sections[difference.section].push_back(difference.key);
      }
    }
    for (const auto& [section, keys] : sections) {
      unswappable_.push_back(
          {cause_behind(section),
           keys.front().empty() ? section : section + ": " + explain::listing(keys),
           fmt::format("other {} run {}", relation, runs.front()->row.id)});
    }
  }

  Strings evidence() const {
    std::vector<bisect::Swaps> sets{{}};
    if (has_causes()) {
      sets.push_back(decision_.causes);
    }
    for (size_t i = 0; i < decision_.shares_alone.size(); ++i) {
      sets.push_back({decision_.causes[i]});
    }
    Strings lines;
    for (const bisect::Swaps& swaps : sets) {
      lines.push_back(wording_.experiment(swaps));
    }
    if (const size_t others =
            inquest_.question.candidates - decision_.causes.size() - decision_.failing.size();
        has_causes() && others > 0) {
      lines.push_back(fmt::format("not needed for it: {}", count_of(others, "other difference")));
    }
    return lines;
  }

  // The changed lines of the files that are causes.
  Strings lines_changed(const bisect::Swaps& part) const {
    const snapshot::ObjectStore objects = daemon_.home.objects();
    const Keys keys = inquest_.keys_of(part);
    const auto files_of = [&](const Measured& run) {
      const std::string id = daemon_.store.read([&](store::Database& database) {
        return store::load_spec(database, run.row.key).snapshot;
      });
      analysis::FileSet files;
      for (const snapshot::FileEntry& file :
           (id.empty() ? snapshot::Manifest() : snapshot::load_manifest(objects, id)).files) {
        if (keys.contains("file " + file.path)) {
          files[file.path] = {file.hash, file.executable};
        }
      }
      return files;
    };
    const std::string patch = analysis::unified_diff(
        files_of(inquest_.records.a), files_of(inquest_.records.b),
        [&](const std::string& hash) { return try_read_file(objects.path_of(hash)); });
    constexpr size_t most_lines = 10;
    constexpr size_t widest = 160;
    Strings lines;
    for (const std::string_view line : split(patch, '\n')) {
      const bool is_heading = line.starts_with("--- ") || line.starts_with("+++ ");
      if ((line.starts_with('-') || line.starts_with('+')) && !is_heading &&
          lines.size() <= most_lines) {
        lines.emplace_back(lines.size() < most_lines ? line.substr(0, widest) : "...");
      }
    }
    return lines;
  }

  std::vector<Finding> own_findings(const std::vector<Finding>& earlier) const {
    if (is(bisect::Outcome::noise)) {
      return {{"noise", affects_, Confidence::confirmed,
               fmt::format("The gap in {} is within the spread of A's own repeats.",
                           inquest_.aim.metric),
               evidence(),
               "Compare means over several runs; a single pair cannot tell these two apart."}};
    }
    std::vector<Finding> findings;
    const auto& candidates = inquest_.plan().candidates;
    for (const size_t first : has_causes() ? decision_.causes : bisect::Swaps()) {
      const std::string& cause = candidates[first].cause;
      if (std::ranges::count(findings, cause, &Finding::cause) > 0) {
        continue;
      }
      bisect::Swaps part;
      std::ranges::copy_if(decision_.causes, std::back_inserter(part),
                           [&](size_t each) { return candidates[each].cause == cause; });
      Strings lines = evidence();
      const auto suspicion = std::ranges::find(earlier, cause, &Finding::cause);
      if (cause == "code") {
        if (const Strings changed = lines_changed(part); !changed.empty()) {
          lines.push_back("the change:\n" + join(changed, "\n"));
        }
      } else if (suspicion != earlier.end() && suspicion->confidence != Confidence::confirmed &&
                 std::ranges::count(candidates, cause, &Candidate::cause) == std::ssize(part)) {
        std::ranges::copy(suspicion->evidence, std::back_inserter(lines));
      }
      findings.push_back(
          {cause, affects_,
           is(bisect::Outcome::confirmed) ? Confidence::confirmed : Confidence::likely,
           wording_.summary_of_part(part), std::move(lines), advice_on(cause)});
    }
    return findings;
  }

  bool was_tested(const std::string& cause) const {
    const auto& candidates = inquest_.plan().candidates;
    const auto fails = [&](size_t each) { return candidates[each].cause == cause; };
    const bool is_whole = is(bisect::Outcome::confirmed);
    return std::ranges::count(candidates, cause, &Candidate::cause) > 0 &&
           (is_whole || (std::ranges::none_of(decision_.failing, fails) &&
                         std::ranges::count(unswappable_, cause, &Unswappable::cause) == 0));
  }

  // A param is swapped as a param, though a rule may have taken it for a precision or a thread
  // count.
  bool rests_on_cleared_params(const Finding& finding) const {
    std::set<std::string, std::less<>> cleared;
    const auto& candidates = inquest_.plan().candidates;
    for (size_t i = 0; i < candidates.size(); ++i) {
      if (status_of(i) == "cleared") {
        cleared.insert(candidates[i].keys.begin(), candidates[i].keys.end());
      }
    }
    return !finding.evidence.empty() &&
           std::ranges::all_of(finding.evidence, [&](const std::string& line) {
             return cleared.contains("param " + line.substr(0, line.find(" is ")));
           });
  }

  // Changes the finding to what is left of it.
  bool survives(Finding& finding) const {
    if (finding.confidence == Confidence::confirmed ||
        (finding.affects != affects_ && finding.affects != explain::Affects::both)) {
      return true;
    }
    if (is(bisect::Outcome::noise)) {
      finding.confidence = Confidence::possible;
      return finding.cause != "noise";
    }
    if (!has_causes() && !is(bisect::Outcome::unexplained)) {
      return true;
    }
    if (finding.cause != "noise" && !was_tested(finding.cause) &&
        !rests_on_cleared_params(finding)) {
      return true;  // a sign of the cause, or a property of the place
    }
    const bool has_other_effect = finding.affects == explain::Affects::both;
    finding.affects =
        inquest_.question.is_time ? explain::Affects::results : explain::Affects::speed;
    finding.confidence = Confidence::possible;
    return has_other_effect && finding.cause != "noise" &&
           std::ranges::none_of(decision_.causes, [&](size_t each) {
             return inquest_.plan().candidates[each].cause == finding.cause;
           });
  }

  daemon::Daemon& daemon_;
  const Inquest& inquest_;
  const bisect::Decision& decision_;
  Wording wording_;
  explain::Affects affects_;
  std::vector<Unswappable> unswappable_;
  std::string summary_;
};

}  // namespace

Json report(daemon::Daemon& served, const Inquest& inquest, explain::Explanation& explanation) {
  const Reporter reporter(served, inquest);
  reporter.amend(explanation);
  return reporter.view();
}

}  // namespace jobctl::verify
