#include "providers/host/host_plugin.hpp"

#include <fcntl.h>

#include <algorithm>

#include "common/base/on_exit.hpp"
#include "common/base/sha256.hpp"
#include "common/base/units.hpp"
#include "common/mirror/key_names.hpp"

namespace jobctl::host {
namespace {

// As in store.sh.
constexpr uint64_t block_size = 65536;
constexpr int status_for_no = 3;

bool is_plain_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." &&
         std::ranges::all_of(name, [](unsigned char c) {
           return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-';
         });
}

// The runner removes files while they are listed.
bool only_tells_of_missing_files(std::string_view errors) {
  return !errors.empty() && std::ranges::all_of(split(errors, '\n'), [](std::string_view line) {
    return contains(line, "No such file");
  });
}

}  // namespace

std::string checked_id(const std::string& id) {
  if (!is_plain_name(id)) {
    throw bad_input("'{}' is no job's id, which has only letters, digits and ._-", id);
  }
  return id;
}

std::string checked_key(const std::string& key) {
  if (!mirror::is_key(key)) {
    throw bad_input("'{}' is no key, which is a path of letters, digits and ._- in the store", key);
  }
  return key;
}

void HostPlugin::stage(const protocol::Upload& upload) {
  const std::string part = Sha256().add_field(checked_key(upload.key)).update(upload.sha256).hex();
  uint64_t offset = 0;
  if (upload.size > block_size) {
    const auto received = parse_integer(trim(host_.output_of({"received_bytes", part})));
    offset = std::min(static_cast<uint64_t>(received.value_or(0)), upload.size);
    offset -= offset % block_size;
  }
  if (send(upload, part, offset) || (offset > 0 && send(upload, part, 0))) {
    return;
  }
  if (sha256_of_file(upload.file) != upload.sha256) {
    throw failure("{} changed while it was sent; submit again", upload.file.native());
  }
  throw providers::Outage(
      fmt::format("{} arrived damaged on {}", upload.file.native(), host_.place().name()));
}

bool HostPlugin::send(const protocol::Upload& upload, const std::string& part, uint64_t offset) {
  constexpr double slowest_disk =
      5e6;  // bytes a second, for the silent time of syncing and hashing
  const Fd file = open_file(upload.file, O_RDONLY);
  const Captured result =
      host_.run({.words = {"receive_object", upload.key, part, std::to_string(upload.size),
                           upload.sha256, std::to_string(offset / block_size)},
                 .patience = Seconds(60 + static_cast<double>(upload.size) / slowest_disk),
                 .input = [&] {
                   plugin::report_progress(offset);
                   std::string block =
                       read_at(file, offset, std::min(block_size, upload.size - offset));
                   offset += block.size();
                   return block;
                 }});
  if (!result.succeeded() && result.status != status_for_no) {
    throw host_.refusal(result);
  }
  return result.succeeded();
}

std::vector<protocol::Object> HostPlugin::list(const std::string& prefix) {
  checked_key(prefix.empty() || prefix.ends_with('/') ? prefix + "any" : prefix);
  const Captured result = host_.run({.words = {"list_objects", prefix}});
  if (!result.succeeded() && !only_tells_of_missing_files(result.errors)) {
    throw host_.refusal(result);
  }
  std::vector<protocol::Object> objects;
  for (const std::string_view line : split(result.output, '\n')) {
    const size_t gap = line.find(" ./");
    const auto size = parse_integer(line.substr(0, gap));
    if (gap == std::string_view::npos || !size) {
      continue;
    }
    if (const auto key = line.substr(gap + 3); mirror::is_key(key) && key.starts_with(prefix)) {
      objects.push_back({std::string(key), static_cast<uint64_t>(*size)});
    }
  }
  return objects;
}

bool HostPlugin::read(const std::string& key, const fs::path& file) {
  checked_key(key);
  const Fd copy = open_file(file, O_WRONLY | O_CREAT | O_TRUNC);
  bool is_whole = false;
  const OnExit tidy([&] { is_whole || remove_tree(file); });
  const Captured result =
      host_.run({.words = {"read_object", key},
                 .output = [&](std::string_view block) { write_all(copy.get(), block); }});
  if (!result.succeeded() && result.status != status_for_no) {
    throw host_.refusal(result);
  }
  is_whole = result.succeeded();
  return is_whole;
}

void HostPlugin::remove(const Strings& keys) {
  constexpr size_t most_at_once = 200;
  std::ranges::for_each(keys, checked_key);
  Strings words;
  for (const std::string& key : keys) {
    if (words.empty()) {
      words.emplace_back("remove_objects");
    }
    words.push_back(key);
    if (words.size() > most_at_once || &key == &keys.back()) {
      host_.output_of(std::exchange(words, {}));
    }
  }
}

std::string HostPlugin::service_log(const protocol::JobName& job) {
  return host_.output_of({"job_log", checked_id(job.id)});
}

providers::Finding HostPlugin::check_folder(const Strings& tools) {
  host_.login().try_again();
  Strings words{"check_folder"};
  words.insert(words.end(), tools.begin(), tools.end());
  try {
    const std::string output = host_.output_of(words);
    const std::string_view lines = trim(output);
    const size_t last = lines.rfind('\n');
    const auto free = parse_integer(lines.substr(last + 1));
    return {true, fmt::format("{} on {} is usable{}", free ? lines.substr(0, last) : lines,
                              host_.place().name(),
                              free ? fmt::format(", with {} free",
                                                 format_size(static_cast<uint64_t>(*free) << 10U))
                                   : "")};
  } catch (const std::runtime_error& error) {
    return {false, error.what()};
  }
}

}  // namespace jobctl::host
