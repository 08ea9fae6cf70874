#include "scheduler/imports/source.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "common/base/encoding.hpp"
#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "config/input_text.hpp"

namespace jobctl::imports {
namespace {

std::string bytes_of(const Source& source, size_t limit) {
  if (source.content) {
    config::check_input_size(source.content->size(), source.name, limit);
    return *source.content;
  }
  if (!fs::path(source.name).is_absolute()) {
    throw bad_input("'{}' must be an absolute path", source.name);
  }
  // Reading a pipe could hold up the daemon for good.
  if (std::error_code error; fs::is_other(source.name, error) || !fs::exists(source.name, error)) {
    throw bad_input("there is no file {}", source.name);
  }
  return config::read_input(fs::path(source.name), source.name, limit);
}

std::string gunzipped(std::string_view bytes, const std::string& name, size_t limit) {
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(bytes.data()),
                  .avail_in = static_cast<uInt>(bytes.size())};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) {
    throw failure("there is no memory to unpack {}", name);
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closing(&stream, inflateEnd);
  std::string text;
  std::vector<char> block(1U << 20U);
  for (int status = Z_OK; status != Z_STREAM_END || stream.avail_in > 0;) {
    if (status == Z_STREAM_END) {
      inflateReset(&stream);  // `cat` joins gzip files
    }
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = static_cast<uInt>(block.size());
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      throw bad_input("{} is an incomplete or damaged gzip file; download it again", name);
    }
    text.append(block.data(), block.size() - stream.avail_out);
    config::check_input_size(text.size(), name + ", unpacked", limit);
  }
  return text;
}

// A crash can leave a hole of NUL bytes in a log, but hardly in its first lines.
bool looks_binary(std::string_view text) {
  const std::string_view head = text.substr(0, 512);
  const auto controls = std::ranges::count_if(
      head, [](unsigned char c) { return c < '\a' || (c > '\r' && c < ' ' && c != '\x1B'); });
  return controls > 4 || head.starts_with("%PDF");
}

bool mixes_encodings(std::string_view bytes) {
  using namespace std::string_view_literals;
  const size_t wide_end = bytes.find("\r\0\n\0"sv);
  if (wide_end == std::string_view::npos) {
    return false;
  }
  const bool starts_wide = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF") ||
                           contains(bytes.substr(0, 2), "\0"sv);
  return !starts_wide || contains(bytes, "\r\n");
}

}  // namespace

std::string text_of(const Source& source, size_t limit) {
  std::string text = bytes_of(source, limit);
  if (text.starts_with("\x1F\x8B")) {
    text = gunzipped(text, source.name, limit);
  }
  if (mixes_encodings(text)) {
    throw bad_input(
        "{} is part UTF-16 and part not, as PowerShell's >> leaves a file; save each part as UTF-8",
        source.name);
  }
  text = "\n" + to_utf8(text, source.name);
  if (looks_binary(text)) {
    throw bad_input("{} is not text; unpack it first, or save it as plain text", source.name);
  }
  // A terminal's record, as `script` writes it, has "\r\r\n".
  text = replace_all(replace_all(text, "\r\r\n", "\n"), "\r\n", "\n");
  if (text.find('\n', 1) == std::string::npos) {
    std::ranges::replace(text, '\r', '\n');
  }
  text = replace_all(text, "\n\xEF\xBB\xBF", "\n").substr(1);
  text = replace_all(text, "\xC2\xA0", " ");  // a web page's spaces, which do not break
  if (trim(text).empty()) {
    throw bad_input("{} is empty", source.name);
  }
  return text;
}

}  // namespace jobctl::imports
