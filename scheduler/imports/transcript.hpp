#pragma once

#include <optional>
#include <string>

#include "common/base/time.hpp"

namespace jobctl::imports {

// What a job printed, as a plain log, and what the file that held it knows besides.
struct Transcript {
  std::string text;
  bool is_in_order = false;  // so that it need not be guessed
  std::optional<Seconds> duration;
  std::optional<Timestamp> ended_at;
  std::string failure;
  std::string gpu;  // as `--gpu` takes it
};

// `text` is a plain log, an executed notebook or a download from Cloud Logging. Secrets of known
// shapes come out hidden. `name` is for errors.
Transcript transcript_of(std::string text, const std::string& name);

}  // namespace jobctl::imports
