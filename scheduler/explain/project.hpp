#pragma once

#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "scheduler/explain/run_facts.hpp"

namespace jobctl::explain {

enum class FileRole { source, settings, data, prose };
FileRole role_of_file(std::string_view path);

struct ChangedFile {
  std::string path;
  FileRole role = FileRole::source;
  bool is_named = false;    // by the command, or by a file that is
  bool is_trivial = false;  // only comments, docstrings and blank lines differ
  std::string text;         // "train.py differs:", with a few lines of the diff
};

// What the two runs' snapshots say. A file that nothing names, starting from the commands, has
// hardly been used, and a variable or package that no such file names has hardly been asked for.
class Project {
 public:
  Project(const RunFacts& a, const RunFacts& b, const analysis::ContentLoader& load);

  // False if the commands name none of the project's code, so that any file may have been used.
  bool is_traced() const { return is_traced_; }
  bool mentions(std::string_view word) const { return words_.contains(std::string(word)); }
  // `list` has spaces between its words.
  bool mentions_any(std::string_view list) const;
  const std::vector<ChangedFile>& changes() const { return changes_; }

 private:
  using Words = std::unordered_set<std::string>;

  bool refers_to(std::string_view name) const;
  bool names_file(const std::string& path, const analysis::FileSet& files) const;
  void read_file(const std::string& path, const std::string& text);
  void trace(const analysis::FileSet& files, const analysis::ContentLoader& load);
  void compare(const analysis::FileSet& a, const analysis::FileSet& b,
               const analysis::ContentLoader& load);

  Words words_;
  Words references_;            // those of them that can name a file
  std::set<std::string> read_;  // by hash
  size_t bytes_read_ = 0;
  bool is_traced_ = false;
  std::vector<ChangedFile> changes_;
};

}  // namespace jobctl::explain
