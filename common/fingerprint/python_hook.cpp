#include "common/fingerprint/python_hook.hpp"

#include <fmt/core.h>

#include "common/fingerprint/reading.hpp"

namespace jobctl::fingerprint {
namespace {

constexpr std::string_view hook_source =
#include "sitecustomize.inc"
    ;
constexpr std::string_view framework_watch_source =
#include "framework_watch.inc"
    ;
constexpr std::string_view hook_folder_prefix = "jobctl-python-hook-";

// Compares the content: a crash can leave a file that has its name and not its bytes.
bool install_hook(const fs::path& file, std::string_view source) {
  if (read_text(file) == source) {
    return true;
  }
  store_in_cache(file, source);
  return read_text(file) == source;
}

}  // namespace

bool enable_python_hook(Environment& env, const fs::path& cache_dir, const fs::path& report_file,
                        const WorkingCopy& copy) {
  const std::hash<std::string_view> hash;
  const fs::path folder = cache_dir / fmt::format("{}{:x}", hook_folder_prefix,
                                                  hash(hook_source) ^ hash(framework_watch_source));
  if (!folder.is_absolute() || contains(folder.native(), ":") ||
      !install_hook(folder / "framework_watch.py", framework_watch_source) ||
      !install_hook(folder / "sitecustomize.py", hook_source)) {
    return false;
  }
  Strings entries{folder};
  if (const std::string inherited = value_of(env, "PYTHONPATH"); !inherited.empty()) {
    for (const std::string_view entry : split(inherited, ':')) {
      if (!contains(entry, hook_folder_prefix)) {  // a job that submits jobs passes its own on
        entries.emplace_back(entry);
      }
    }
  }
  env["PYTHONPATH"] = join(entries, ":");
  env["JOBCTL_PYTHON_REPORT"] = report_file;
  env["JOBCTL_PROJECT_ROOT"] = real_path(copy.project_root);
  env["JOBCTL_COPY_ROOT"] = real_path(copy.copy_root);
  return true;
}

}  // namespace jobctl::fingerprint
