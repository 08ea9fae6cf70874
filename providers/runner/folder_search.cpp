#include "providers/runner/folder_search.hpp"

#include <deque>

namespace jobctl::runner {
namespace {

// Until `visit` returns false. A folder may vanish meanwhile.
void list_folder(const fs::path& folder,
                 const std::function<bool(const fs::directory_entry&)>& visit) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end && visit(*entry);) {
    entry.increment(error);
  }
}

}  // namespace

std::vector<fs::path> search_folders(
    const std::vector<fs::path>& roots, size_t files_a_folder,
    const std::function<bool(const fs::directory_entry&)>& wanted) {
  size_t entries_left = 50 * files_a_folder;
  std::vector<fs::path> found;
  for (std::deque<fs::path> folders(roots.begin(), roots.end());
       !folders.empty() && entries_left > 0; folders.pop_front()) {
    size_t listed = 0;
    list_folder(folders.front(), [&](const fs::directory_entry& entry) {
      std::error_code error;
      const fs::path name = entry.path().filename();
      const bool passed_over = entry.is_symlink(error) || name == ".git" || name == "site-packages";
      if (wanted(entry)) {
        found.push_back(entry.path());
      } else if (!passed_over && entry.is_directory(error)) {
        folders.push_back(entry.path());
      } else {
        ++listed;
      }
      return --entries_left > 0 && listed < files_a_folder;
    });
  }
  return found;
}

fs::file_time_type time_written(const fs::path& file) {
  std::error_code error;
  return fs::last_write_time(file, error);
}

}  // namespace jobctl::runner
