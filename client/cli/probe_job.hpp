#pragma once

#include "client/cli/command.hpp"
#include "common/base/files.hpp"
#include "common/base/json.hpp"

namespace jobctl::cli {

// The reference job: the trainer from beside this program, in a folder that lasts as long as this
// object.
class ProbeJob {
 public:
  explicit ProbeJob(const Arguments& arguments);
  ~ProbeJob() { remove_tree(folder_); }
  ProbeJob(const ProbeJob&) = delete;
  ProbeJob& operator=(const ProbeJob&) = delete;

  int64_t steps() const { return steps_; }
  std::string_view device() const { return uses_card_ ? "cuda" : "cpu"; }
  // The body of the request that submits it.
  Json request(const std::string& provider) const;
  // The hash of the weights after the same training on this machine's CPU, outside the queue.
  std::string reference_hash() const;

 private:
  Strings training(const std::string& program, std::string_view device) const;

  int64_t steps_;
  bool uses_card_ = false;
  Json job_;  // without its provider
  fs::path folder_;
};

// Empty if the trainer's output has none.
std::string weights_hash_in(std::string_view output);
std::string last_line_of(std::string_view output);

}  // namespace jobctl::cli
