#include "config/input_text.hpp"

#include <fcntl.h>

#include <algorithm>

#include "common/base/encoding.hpp"
#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/base/units.hpp"
#include "config/document.hpp"

namespace jobctl::config {

void check_input_size(size_t bytes, std::string_view place, size_t limit) {
  if (bytes > limit) {
    throw error_at(place, fmt::format("longer than the limit of {}", format_size(limit)));
  }
}

std::string read_input(const Fd& file, const std::string& source, size_t limit) {
  std::string bytes;
  read_in_blocks(file, [&](std::string_view block) {
    check_input_size(bytes.size() + block.size(), source, limit);
    bytes += block;
  });
  return bytes;
}

std::string read_input(const fs::path& file, const std::string& source, size_t limit) {
  std::error_code ignored;
  if (fs::is_directory(file, ignored)) {
    throw bad_input("{} is a folder; name a file", source);
  }
  const Fd opened = try_open(file, O_RDONLY);
  if (!opened) {
    throw bad_input("{}", os_error("read", source).what());
  }
  return read_input(opened, source, limit);
}

std::string decode_text(std::string_view bytes, const std::string& source) {
  std::string text = to_utf8(bytes, source);
  // Joining files leaves their marks at the starts of lines.
  text = replace_all(replace_all("\n" + text, "\r\n", "\n"), "\r", "\n");
  text = replace_all(text, "\n\xEF\xBB\xBF", "\n").substr(1);
  const auto control =
      std::ranges::find_if(text, [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; });
  if (control != text.end()) {
    throw error_at(fmt::format("{}:{}", source, 1 + std::count(text.begin(), control, '\n')),
                   fmt::format("found {}; save the file as plain text in UTF-8",
                               *control == '\0' ? "a NUL byte" : "a control character"));
  }
  return text;
}

}  // namespace jobctl::config
