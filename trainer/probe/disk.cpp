#include "trainer/probe/disk.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "common/base/error.hpp"
#include "common/base/ids.hpp"
#include "common/base/time.hpp"

namespace jobctl::trainer {
namespace {

constexpr size_t block_bytes = size_t{4} << 20;
constexpr uint64_t most_bytes = uint64_t{256} << 20;
constexpr Seconds most_time{1};

// No two blocks are alike, so that neither compression nor deduplication flatters the disk.
void scramble(std::string& block, std::mt19937_64& random) {
  for (size_t at = 0; at < block.size(); at += sizeof(uint64_t)) {
    const uint64_t word = random();
    std::memcpy(&block[at], &word, sizeof word);
  }
}

void fill(const Fd& file, const fs::path& folder, std::string& block) {
  const uint64_t limit = std::min<uint64_t>(most_bytes, fs::space(folder).available / 4);
  const auto deadline = deadline_after(most_time);
  std::mt19937_64 random;
  uint64_t written = 0;
  do {
    scramble(block, random);
    write_all(file.get(), block);
    written += block.size();
    // Each block, or the deadline would only time the page cache.
    if (::fdatasync(file.get()) != 0 && errno != EINVAL) {
      throw os_error("write to", folder.native());
    }
  } while (written < limit && SteadyClock::now() < deadline);
}

}  // namespace

double disk_mb_per_s(const fs::path& folder) {
  const fs::path name = folder / (".jobctl-probe-" + random_id(8));
  const Fd file = open_file(name, O_RDWR | O_CREAT | O_EXCL, 0600);
  fs::remove(name);
  std::string block(block_bytes, '\0');
  fill(file, folder, block);
  ::posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);

  const auto start = SteadyClock::now();
  off_t done = 0;
  while (const ssize_t got = ::pread(file.get(), block.data(), block.size(), done)) {
    if (got < 0 && errno != EINTR) {
      throw os_error("read from", folder.native());
    }
    done += std::max<ssize_t>(got, 0);
  }
  return static_cast<double>(done) / 1e6 / Seconds(SteadyClock::now() - start).count();
}

}  // namespace jobctl::trainer
