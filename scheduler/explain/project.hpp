#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/explain/run_facts.hpp"

namespace jobctl::explain {

enum class FileRole { source, settings, data, prose };
FileRole role_of_file(std::string_view path);

struct ChangedFile {
  std::string path;
  FileRole role = FileRole::source;
  bool is_named = false;    // by the command, or by a file that is
  bool is_trivial = false;  // only comments and blank lines differ
  Strings lines;            // a few of the diff's, with their signs
};

// What the two runs' snapshots say. A file that nothing names, starting from the commands, has
// hardly been used, and a variable or package that no such file names has hardly been asked for.
class Project {
 public:
  Project(const RunFacts& a, const RunFacts& b, const analysis::ContentLoader& load);

  // False if the commands name none of the project's code, so that any file may have been used.
  bool is_traced() const { return is_traced_; }
  bool mentions(std::string_view word) const { return words_.contains(word); }
  const std::vector<ChangedFile>& changes() const { return changes_; }

 private:
  void add_words(std::string_view text);
  bool names_file(const std::string& path) const;
  void trace(const analysis::FileSet& files, const analysis::ContentLoader& load);

  std::set<std::string, std::less<>> words_;
  std::set<std::string> read_;  // by hash
  size_t bytes_read_ = 0;
  bool is_traced_ = false;
  std::vector<ChangedFile> changes_;
};

}  // namespace jobctl::explain
