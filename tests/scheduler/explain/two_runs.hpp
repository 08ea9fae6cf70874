#pragma once

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include "common/base/sha256.hpp"
#include "scheduler/explain/explain.hpp"
#include "tests/support/catch.hpp"

namespace jobctl::explain {

inline Strings causes_in(const Explanation& explanation) {
  Strings causes;
  for (const Finding& finding : explanation.findings) {
    causes.push_back(finding.cause);
  }
  return causes;
}

inline std::string text_of(const Finding& finding) {
  return finding.summary + "\n" + join(finding.evidence, "\n") + "\n" + finding.advice;
}

inline void set_log(RunFacts& run, const Strings& nodes) {
  run.log = {};
  for (const std::string& text : nodes) {
    run.log.add_node(text);
  }
}

inline void set_curve(RunFacts& run, const std::string& name, std::vector<CurvePoint> points) {
  run.last_values[name] = points.back().value;
  run.point_counts[name] = points.size();
  run.curves[name] = {std::move(points)};
}

// A falling loss, which is `factor` times as large from point `from` on.
inline void set_loss(RunFacts& run, double factor = 1, int from = 0, int stride = 1) {
  std::vector<CurvePoint> points;
  points.reserve(20);
  for (int i = 0; i < 20; ++i) {
    points.push_back({int64_t{i} * stride, (i >= from ? factor : 1) * M_E / std::sqrt(i + 2)});
  }
  set_curve(run, "loss", std::move(points));
}

// `usage` is the card's, as JSON.
inline void give_card(RunFacts& run, const std::string& name,
                      const char* usage = R"({"used": true})") {
  run.fingerprint["gpus"] = {{{"name", name}, {"max_clock_mhz", 1500}}};
  run.usage["gpus"]["GPU-0"] = Json::parse(usage);
}

// Two runs with a whole record, equal until a test changes them.
class TwoRuns {
 public:
  TwoRuns() {
    for (RunFacts* run : {&a, &b}) {
      *run = {.id = run == &a ? "aaaa" : "bbbb",
              .label = run == &a ? "A" : "B",
              .command = {"python3", "train.py", "--lr", "0.1"},
              .params = {{"lr", "0.1"}},
              .seed = 0,
              .fingerprint = Json::parse(R"({
                "cpu": {"model": "Xeon", "vendor": "Intel", "flags": ["avx2", "fma"], "usable_cores": 8},
                "memory": {"shm_bytes": 8e9}, "gpus": [], "os": {"hostname": "one"}, "limits": {},
                "python": {"version": "3.11.2"}, "imported": ["numpy"], "frameworks": {},
                "packages": {"numpy": "1.26.4", "pandas": "2.2.0"}, "env": {}, "code": {"hash": "c"},
                "libraries": {"libopenblas": {"version": "0.3.21", "package": "libopenblas0 0.3.21"}},
                "data": {"train": {"hash": "d", "order_hash": "o", "files": 2, "filesystem": "ext4"}}
              })"),
              .usage = {{"cpu_seconds", 100}},
              .duration = 100};
      set_loss(*run);
      set_log(*run, {"training\n"});
      write(*run, "train.py", "import model\nprint(model.fit())\n");
      write(*run, "model.py", "def fit():\n    return 1\n");
    }
  }

  void write(RunFacts& run, const std::string& path, const std::string& text) {
    contents_[sha256_hex(text)] = text;
    run.files = run.files.value_or(analysis::FileSet());
    (*run.files)[path] = {sha256_hex(text)};
  }
  void write_both(const std::string& path, const std::string& text) {
    write(a, path, text);
    write(b, path, text);
  }

  void part_at_start() { set_loss(b, 1.05); }
  void part_by_rounding() { set_loss(b, 1 + 1e-7, 3); }
  void slow_down(double factor) { b.duration = a.duration.value_or(0) * factor; }

  Explanation explained(const std::string& metric = "") const {
    return explain_pair(a, b, metric, [&](const std::string& hash) { return contents_.at(hash); });
  }
  Strings causes() const { return causes_in(explained()); }
  // The text of the first finding, which must be this one.
  std::string first_is(const std::string& cause, Confidence confidence = Confidence::likely) const {
    const Explanation explanation = explained();
    INFO(Json(explanation).dump(1));
    REQUIRE_FALSE(explanation.findings.empty());
    CHECK(explanation.findings.front().cause == cause);
    CHECK(explanation.findings.front().confidence == confidence);
    return text_of(explanation.findings.front());
  }

  RunFacts a;
  RunFacts b;

 private:
  std::map<std::string, std::string> contents_;
};

}  // namespace jobctl::explain
