#include "scheduler/inquiry/folder_facts.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "common/base/sha256.hpp"
#include "scheduler/daemon/run_files.hpp"
#include "scheduler/explain/project.hpp"
#include "scheduler/metrics/decoration.hpp"

namespace jobctl::inquiry {
namespace {

constexpr int most_nodes_read = 64;

std::string whole_lines_of_ends(const Fd& log, uint64_t size, size_t bytes) {
  std::string head = read_at(log, 0, bytes);
  const std::string tail = read_at(log, size - bytes, bytes);
  head.resize(head.find_last_of("\r\n") + 1);
  return head + tail.substr(std::min(tail.find_first_of("\r\n"), tail.size()));
}

std::string without_colours(std::string_view text) {
  std::string plain;
  std::string buffer;
  plain.reserve(text.size() + 1);
  for (const std::string_view line : split(text, '\n')) {
    plain.append(metrics::without_escapes(line, buffer)).push_back('\n');
  }
  return plain;
}

// Other rules account for these: declared data, the job file, and what the job writes.
Strings parts_recorded_elsewhere(const snapshot::Manifest& manifest,
                                 const config::PreparedRun& run) {
  std::vector<fs::path> paths;
  paths.reserve(run.data.size() + run.outputs.size() + 1);
  for (const record::DataInput& input : run.data) {
    paths.push_back(input.path);
  }
  for (const std::string& output : run.outputs) {
    paths.push_back(absolute_from(run.job.workdir, output));
  }
  if (!run.job.job_file.empty()) {
    paths.push_back(run.job.job_file);
  }
  Strings names;
  for (const fs::path& path : paths) {
    if (auto name = snapshot::project_path(manifest, path)) {
      names.push_back(std::move(*name));
    }
  }
  return names;
}

bool was_edited_during(const store::RunRow& row, const fs::path& path,
                       const snapshot::FileEntry& file) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return false;
  }
  const Timestamp modified{Seconds(static_cast<double>(status.st_mtim.tv_sec) +
                                   1e-9 * static_cast<double>(status.st_mtim.tv_nsec))};
  // The file system's clock is coarser than ours.
  if (modified < row.submitted_at - Seconds(1) || modified > row.ended_at.value_or(now())) {
    return false;
  }
  return static_cast<uint64_t>(status.st_size) != file.size ||
         sha256_hex(try_read_file(path).value_or("")) != file.hash;
}

}  // namespace

explain::LogExcerpt read_log(const daemon::Home& home, const store::RunRow& row, int nodes,
                             size_t bytes) {
  nodes = std::clamp(nodes, 1, most_nodes_read);
  bytes = std::min(bytes, 2 * bytes / static_cast<size_t>(nodes));
  explain::LogExcerpt excerpt;
  for (int rank = 0; rank < nodes; ++rank) {
    const Fd log = daemon::open_log(home.run_folder(row), row.attempts, rank);
    if (!log && rank == 0) {
      break;
    }
    const uint64_t size = log ? size_of(log) : 0;
    if (size > 2 * bytes) {
      excerpt.add_node(without_colours(whole_lines_of_ends(log, size, bytes)), false);
    } else {
      excerpt.add_node(size == 0 ? "" : without_colours(read_at(log, 0, size)));
    }
  }
  return excerpt;
}

void add_project_files(const daemon::Home& home, const store::RunRow& row,
                       const store::RunSpec& spec, explain::RunFacts& facts) {
  if (spec.snapshot.empty() || facts.is_imported) {
    return;
  }
  const snapshot::Manifest manifest = snapshot::load_manifest(home.objects(), spec.snapshot);
  const Strings elsewhere = parts_recorded_elsewhere(manifest, spec.prepared);
  analysis::FileSet& files = facts.files.emplace();
  for (const snapshot::FileEntry& file : manifest.files) {
    if (std::ranges::any_of(elsewhere, [&](const std::string& part) {
          return file.path == part ||
                 ((part.empty() || file.path.starts_with(part + "/")) &&
                  explain::role_of_file(file.path) != explain::FileRole::source);
        })) {
      continue;
    }
    files[file.path] = {file.hash, file.executable};
    if (facts.ran_in_place && was_edited_during(row, manifest.root / file.path, file)) {
      facts.edited_after_submit.push_back(file.path);
    }
  }
}

}  // namespace jobctl::inquiry
