#include "trainer/data/input_file.hpp"

#include <zlib.h>

#include <cstring>
#include <memory>

#include "common/base/error.hpp"

namespace jobctl::trainer {

std::string read_unpacked(const fs::path& file) {
  constexpr unsigned block = 1U << 18U;
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> stream(gzopen(file.c_str(), "rbe"), gzclose);
  if (!stream) {
    throw bad_input("cannot open {}: {}", file.native(), std::strerror(errno));
  }
  gzbuffer(stream.get(), block / 2);
  std::string bytes;
  for (int count = 1; count > 0;) {
    const size_t before = bytes.size();
    bytes.resize(before + block);
    count = gzread(stream.get(), &bytes[before], block);
    bytes.resize(before + std::max(count, 0));
  }
  int status = Z_OK;
  const std::string problem = gzerror(stream.get(), &status);
  if (status == Z_ERRNO) {
    throw bad_input("cannot read {}", problem);
  }
  if (status != Z_OK) {
    throw bad_input("{}: the gzip data is {} at byte {}; copy or download the file again",
                    file.native(), status == Z_BUF_ERROR ? "truncated" : "damaged",
                    gzoffset(stream.get()));
  }
  if (bytes.empty()) {
    throw bad_input("{}: the file is empty", file.native());
  }
  return bytes;
}

}  // namespace jobctl::trainer
