#include <elf.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "common/base/json.hpp"
#include "common/base/json_values.hpp"
#include "common/fingerprint/cgroup.hpp"
#include "common/fingerprint/reading.hpp"
#include "common/fingerprint/sections.hpp"

namespace jobctl::fingerprint {
namespace {

std::string machine_architecture() {
  utsname names{};
  ::uname(&names);
  return names.machine;
}

// The kernel writes only as many processors as are asked for, and each one costs.
std::string first_processor(const fs::path& root) {
  constexpr size_t longest = 64 * 1024;
  for (size_t limit = 2048;; limit *= 2) {
    const std::string text = read_text(root / "proc/cpuinfo", limit);
    const size_t end = text.find("\n\n");
    if (end != std::string::npos || text.size() < limit || limit >= longest) {
      return text.substr(0, end);
    }
  }
}

std::optional<int64_t> usable_cores(std::optional<int64_t> cores, std::optional<double> quota) {
  if (!quota) {
    return cores;
  }
  const auto by_quota = static_cast<int64_t>(std::ceil(*quota));
  return std::min(cores.value_or(by_quota), by_quota);
}

Json cpu_section(const fs::path& root, std::string_view affinity, const CgroupLimits& cgroup) {
  const std::string processor = first_processor(root);
  const auto field = [&](std::string_view on_x86, std::string_view on_arm) {
    const std::string_view value = field_of(processor, on_x86);
    return value.empty() ? field_of(processor, on_arm) : value;
  };
  auto flags = split_words(field("flags", "Features"));
  std::ranges::sort(flags);
  const auto logical = count_cpus(read_text(root / "sys/devices/system/cpu/online"));
  const auto allowed = count_cpus(affinity);
  // The affinity may name processors that are not plugged in.
  const auto cores = allowed && (!logical || allowed < logical) ? allowed : logical;
  return {{"model", text_or_null(field("model name", "CPU part"))},
          {"vendor", text_or_null(field("vendor_id", "CPU implementer"))},
          {"arch", machine_architecture()},
          {"flags", flags.empty() ? Json() : Json(flags)},
          {"logical_cores", logical},
          {"usable_cores", usable_cores(cores, cgroup.cpu_quota)}};
}

Json memory_section(const fs::path& root) {
  struct statvfs shm{};
  const bool has_shm = ::statvfs((root / "dev/shm").c_str(), &shm) == 0;
  return {{"total_bytes", integer_field(read_text(root / "proc/meminfo", 256), "MemTotal")},
          {"shm_bytes", has_shm ? Json(shm.f_blocks * shm.f_frsize) : Json()}};
}

// Where a library's constants end and its unwinding tables begin; else where the file ends.
uint64_t end_of_constants(const Fd& library) {
  struct {
    Elf64_Ehdr file;
    std::array<Elf64_Phdr, 16> segments;
  } head{};
  std::ignore = ::pread(library.get(), &head, sizeof head, 0);
  const auto* const tables = std::ranges::find(head.segments, PT_GNU_EH_FRAME, &Elf64_Phdr::p_type);
  const uint64_t size = size_of(library);
  return tables == head.segments.end() ? size : std::min(size, tables->p_offset);
}

// From the banner that glibc prints when it is run, which is among its last constants.
std::string glibc_version(const Fd& library) {
  constexpr std::string_view banner = " release version ";
  constexpr uint64_t step = 16 * 1024;
  constexpr size_t overlap = 64;
  for (uint64_t offset = end_of_constants(library); offset > 0;) {
    offset -= std::min(offset, step);
    const std::string block = read_at(library, offset, step + overlap);
    if (const auto* found = static_cast<const char*>(
            ::memmem(block.data(), block.size(), banner.data(), banner.size()))) {
      const std::string_view rest = found + banner.size();
      const std::string_view number = rest.substr(0, rest.find_first_not_of("0123456789."));
      return std::string(number.substr(0, number.find_last_not_of('.') + 1));
    }
  }
  return {};
}

// The system's: our own is linked in statically and says nothing about the job's.
std::string system_libc(const fs::path& root) {
  const std::string arch = machine_architecture();
  for (const std::string& folder :
       Strings{"lib/" + arch + "-linux-gnu", "lib64", "usr/lib64", "usr/lib", "lib"}) {
    if (const Fd library = try_open(root / folder / "libc.so.6", O_RDONLY)) {
      return std::string(trim("glibc " + glibc_version(library)));
    }
  }
  return path_exists(root / ("lib/ld-musl-" + arch + ".so.1")) ? "musl" : "";
}

std::string container_kind(const fs::path& root) {
  constexpr std::array<std::pair<const char*, const char*>, 4> marks{{
      {".singularity.d", "apptainer"},
      {"run/secrets/kubernetes.io", "kubernetes"},
      {"run/.containerenv", "podman"},
      {".dockerenv", "docker"},
  }};
  for (const auto& [file, kind] : marks) {
    if (path_exists(root / file)) {
      return kind;
    }
  }
  if (contains(read_text(root / "proc/self/cgroup"), "kubepods")) {
    return "kubernetes";
  }
  const std::string declared(trim(read_text(root / "run/systemd/container")));
  return declared.empty() ? "none" : declared;
}

Json os_section(const fs::path& root) {
  std::string release = read_text(root / "etc/os-release");
  if (release.empty()) {
    release = read_text(root / "usr/lib/os-release");
  }
  return {{"name", text_or_null(unquoted(field_of(release, "PRETTY_NAME", '=')))},
          {"kernel", text_or_null(trim(read_text(root / "proc/sys/kernel/osrelease")))},
          {"libc", text_or_null(system_libc(root))},
          {"container", container_kind(root)},
          {"hostname", text_or_null(trim(read_text(root / "proc/sys/kernel/hostname")))}};
}

Json soft_limit(int resource) {
  rlimit limit{};
  const bool limited = ::getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  return limited ? Json(limit.rlim_cur) : Json();
}

Json limits_section(std::string_view affinity, const CgroupLimits& cgroup) {
  return {{"cpu_affinity", text_or_null(affinity)},
          {"cpu_quota", cgroup.cpu_quota},
          {"memory_bytes", cgroup.memory_bytes},
          {"open_files", soft_limit(RLIMIT_NOFILE)},
          {"processes", soft_limit(RLIMIT_NPROC)},
          {"stack_bytes", soft_limit(RLIMIT_STACK)},
          {"locked_memory_bytes", soft_limit(RLIMIT_MEMLOCK)},
          {"address_space_bytes", soft_limit(RLIMIT_AS)}};
}

}  // namespace

Json host_sections(const fs::path& root) {
  const std::string status = read_text(root / "proc/self/status");
  const std::string_view affinity = field_of(status, "Cpus_allowed_list");
  const CgroupLimits cgroup = read_cgroup_limits(root);
  Json sections;
  sections["cpu"] = cpu_section(root, affinity, cgroup);
  sections["memory"] = memory_section(root);
  sections["os"] = probe_or_unknown([&] { return os_section(root); });
  sections["limits"] = limits_section(affinity, cgroup);
  return sections;
}

}  // namespace jobctl::fingerprint
