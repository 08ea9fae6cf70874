#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/json_fwd.hpp"
#include "common/base/text.hpp"

// What `jobctl explain` answers. docs/explain.md describes each member.
namespace jobctl::explain {

enum class Affects { results, speed, both };
JOBCTL_JSON_CONVERTIBLE(Affects);

// Only an experiment confirms.
enum class Confidence { confirmed, likely, possible };
JOBCTL_JSON_CONVERTIBLE(Confidence);

struct Finding {
  std::string cause;
  Affects affects = Affects::results;
  Confidence confidence = Confidence::possible;
  std::string summary;
  Strings evidence;
  std::string advice;
};
JOBCTL_JSON_CONVERTIBLE(Finding);

// How two curves part, which tells what can have parted them.
enum class Parting {
  rounding,  // by a few of the last bits, or of the last printed digit
  at_start,  // by more, at the first point that both have
  later,     // by more, after they had agreed
};
JOBCTL_JSON_CONVERTIBLE(Parting);

struct Divergence {
  std::string metric;
  int64_t step = 0;  // for a metric without steps, the point's index
  double size = 0;   // relative to the larger value; 1 if only one is finite
  Parting kind = Parting::at_start;
  double a = 0;
  double b = 0;
};

// Of the last values.
struct Gap {
  std::string metric;
  double a = 0;
  double b = 0;
  double difference = 0;         // b - a
  std::optional<double> spread;  // the standard deviation over seeds or repeats
  size_t repeats = 0;            // the runs behind it
  std::optional<bool> within_noise;
};

// In seconds.
struct Phases {
  std::optional<double> queue;
  std::optional<double> startup;
  std::optional<double> training;
};
JOBCTL_JSON_CONVERTIBLE(Phases);

// Ratios are B's time over A's.
struct Speed {
  double ratio = 1;
  std::optional<double> hardware_ratio;
  std::optional<double> unexplained_ratio;
  std::optional<std::string> hardware_source;  // "probe", "peak" or "same"
  bool differs = false;                        // by more than times usually vary
  Phases a;
  Phases b;
  Strings notes;  // what the phases and the telemetry say
};
JOBCTL_JSON_CONVERTIBLE(Speed);

struct Unknown {
  std::string what;
  Strings runs;
  std::string how;  // to collect it
};
JOBCTL_JSON_CONVERTIBLE(Unknown);

struct Explanation {
  std::string a;
  std::optional<std::string> b;
  std::string verdict;
  std::vector<Finding> findings;  // most probable first
  std::optional<Divergence> first_divergence;
  std::optional<Gap> gap;
  std::optional<Speed> speed;
  std::vector<Unknown> unknown;
};
void to_json(Json& json, const Explanation& explanation);

}  // namespace jobctl::explain
