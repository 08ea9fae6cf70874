#include "config/input_text.hpp"

#include <fcntl.h>

#include <algorithm>
#include <optional>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/base/units.hpp"
#include "config/document.hpp"

namespace jobctl::config {
namespace {

void append_utf8(std::string& text, char32_t character) {
  if (character < 0x80) {
    text += static_cast<char>(character);
    return;
  }
  unsigned following =
      1 + static_cast<unsigned>(character >= 0x800) + static_cast<unsigned>(character >= 0x10000);
  text += static_cast<char>((0xFF80U >> following) | (character >> (6 * following)));
  while (following-- > 0) {
    text += static_cast<char>(0x80U | ((character >> (6 * following)) & 0x3FU));
  }
}

// Where the high byte of each UTF-16 unit is. Without a mark, the first character is ASCII.
std::optional<size_t> utf16_high_byte(std::string_view bytes) {
  if (bytes.size() < 2) {
    return std::nullopt;
  }
  if (bytes.starts_with("\xFF\xFE") || (bytes[0] != '\0' && bytes[1] == '\0')) {
    return 1;
  }
  return bytes.starts_with("\xFE\xFF") || bytes[0] == '\0' ? std::optional<size_t>(0)
                                                           : std::nullopt;
}

std::string from_utf16(std::string_view bytes, size_t high_byte, const std::string& source) {
  const auto unit = [&](size_t at) -> char32_t {
    if (at + 1 >= bytes.size()) {
      throw error_at(source, "the UTF-16 text ends in the middle of a character; save it as UTF-8");
    }
    return static_cast<unsigned char>(bytes[at + high_byte]) * 256U +
           static_cast<unsigned char>(bytes[at + 1 - high_byte]);
  };
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 2) {
    char32_t character = unit(at);
    if (character >= 0xD800 && character < 0xDC00) {
      at += 2;
      character = 0x10000 + ((character & 0x3FFU) << 10U) + (unit(at) & 0x3FFU);
    }
    append_utf8(text, character);
  }
  return text;
}

std::string from_utf8_or_windows(std::string_view bytes) {
  constexpr std::u16string_view windows_from_0x80 = u"€�‚ƒ„…†‡ˆ‰Š‹Œ�Ž��‘’“”•–—˜™š›œ�žŸ";
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const size_t length = utf8_length(bytes);
    if (const auto byte = static_cast<unsigned char>(bytes.front()); length == 0) {
      append_utf8(text, byte < 0xA0 ? windows_from_0x80[byte - 0x80] : byte);
    }
    text += bytes.substr(0, length);
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
  return text;
}

}  // namespace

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

std::string to_utf8(std::string_view bytes, const std::string& source) {
  const auto high_byte = utf16_high_byte(bytes);
  return high_byte ? from_utf16(bytes, *high_byte, source) : from_utf8_or_windows(bytes);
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
