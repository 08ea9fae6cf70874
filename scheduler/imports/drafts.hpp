#pragma once

#include <vector>

#include "scheduler/daemon/daemon.hpp"

namespace jobctl::imports {

// Run folders that are filled aside, and become runs all at once or not at all. What a crash leaves
// of them, the next import removes. Hold `one_at_a_time` and share `retention` while it lives.
class Drafts {
 public:
  static constexpr const char* one_at_a_time = "import";  // a name for `Daemon::submitting`

  explicit Drafts(daemon::Daemon& served);
  ~Drafts() { remove_tree(scratch_); }
  Drafts(const Drafts&) = delete;
  Drafts& operator=(const Drafts&) = delete;

  // A private folder on the runs' disk, which goes with this object.
  const fs::path& scratch() const { return scratch_; }
  // `wanted`, or a random one if that is taken.
  std::string free_id(const std::string& wanted) const;

  // Adds a run whose only attempt is under way, so that the queue reads `folder` like any other's.
  void add(const fs::path& folder, const std::string& id, std::string_view provider,
           store::RunSpec spec, const std::string& token);
  // The runs are durable on return.
  void commit();

 private:
  bool has_run(const std::string& id) const;
  void remove_leftovers() const;
  void note_folders() const;

  daemon::Daemon* daemon_;
  fs::path runs_dir_;  // the setting
  fs::path parent_;
  fs::path scratch_;
  fs::path note_;  // lists the folders beforehand; after a crash, nothing else names them
  std::vector<fs::path> folders_;
  std::vector<store::NewRun> runs_;
};

}  // namespace jobctl::imports
