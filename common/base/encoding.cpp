#include "common/base/encoding.hpp"

#include <algorithm>
#include <optional>

#include "common/base/error.hpp"
#include "common/base/text.hpp"

namespace jobctl {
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
  const auto damaged = [&] {
    return bad_input(
        "{}: the UTF-16 text is damaged, or ends in the middle of a character; save it as UTF-8",
        source);
  };
  const auto unit = [&](size_t at) -> char32_t {
    if (at + 1 >= bytes.size()) {
      throw damaged();
    }
    return static_cast<unsigned char>(bytes[at + high_byte]) * 256U +
           static_cast<unsigned char>(bytes[at + 1 - high_byte]);
  };
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 2) {
    char32_t character = unit(at);
    if (character >> 11U == 0x1B) {  // half of a pair
      at += 2;
      if (character >= 0xDC00 || unit(at) >> 10U != 0x37) {
        throw damaged();
      }
      character = 0x10000 + ((character & 0x3FFU) << 10U) + (unit(at) & 0x3FFU);
    }
    append_utf8(text, character);
  }
  return text;
}

}  // namespace

std::string from_utf8_or_windows(std::string_view bytes) {
  constexpr std::u16string_view windows_from_0x80 = u"€�‚ƒ„…†‡ˆ‰Š‹Œ�Ž��‘’“”•–—˜™š›œ�žŸ";
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const auto* const ascii_end =
        std::ranges::find_if(bytes, [](unsigned char c) { return c >= 0x80; });
    const size_t length =
        ascii_end > bytes.begin() ? ascii_end - bytes.begin() : utf8_length(bytes);
    if (const auto byte = static_cast<unsigned char>(bytes.front()); length == 0) {
      append_utf8(text, byte < 0xA0 ? windows_from_0x80[byte - 0x80] : byte);
    }
    text += bytes.substr(0, length);
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
  return text;
}

std::string to_utf8(std::string_view bytes, const std::string& source) {
  const auto high_byte = utf16_high_byte(bytes);
  return high_byte ? from_utf16(bytes, *high_byte, source) : from_utf8_or_windows(bytes);
}

}  // namespace jobctl
