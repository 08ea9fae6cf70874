#include "client/cli/fingerprint_text.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "client/cli/values.hpp"

namespace jobctl::cli {
namespace {

constexpr std::string_view telling_flags = "avx fma amx sse4 sve asimd bf16";
constexpr std::string_view telling_packages =
    "torch tensorflow keras jax flax numpy scipy scikit pandas transformers datasets accelerate "
    "lightning pytorch xgboost lightgbm catboost triton deepspeed timm pillow opencv nvidia-cudnn";
constexpr std::string_view telling_libraries =
    "libcu libnccl libtorch libtensorflow libopenblas libscipy_openblas libblas liblapack libmkl "
    "libgomp libiomp libomp libjpeg libmpi";

std::string field(const Json& section, const char* name) {
  const std::string text = brief_text(member(section, name));
  return text.empty() ? "?" : text;
}

std::string short_hash(const Json& hash) {
  return exact_text(hash).substr(0, 12);
}

// False, after a line that says so, for a section that is unknown; and for one that is not there.
bool is_known(Table& table, std::string_view label, const Json& section) {
  if (section.is_object() && section.size() == 1 && section.contains("unknown")) {
    table.add_fact(label, "unknown: " + exact_text(section.at("unknown")));
    return false;
  }
  return !section.is_null();
}

// Wrapped, with the label on the first line only.
void add_items(Table& table, std::string label, Strings items, std::string_view telling_prefixes) {
  constexpr size_t line_width = 88;
  if (!telling_prefixes.empty()) {
    const size_t hidden = std::erase_if(items, [&](const std::string& item) {
      return std::ranges::none_of(split_words(telling_prefixes),
                                  [&](auto prefix) { return item.starts_with(prefix); });
    });
    if (hidden > 0) {
      items.push_back(fmt::format("{} {}", hidden, items.empty() ? "in all" : "more"));
    }
  }
  std::string line;
  for (const std::string& item : items) {
    if (!line.empty() && line.size() + item.size() > line_width) {
      table.add_fact(std::exchange(label, ""), std::exchange(line, "") + ",");
    }
    line.append(line.empty() ? "" : ", ").append(item);
  }
  table.add_fact(label, line);
}

void add_versions(Table& table, const Json& fingerprint, const char* name,
                  std::string_view telling) {
  if (!is_known(table, name, member(fingerprint, name))) {
    return;
  }
  Strings items;
  for (const auto& [item, entry] : fingerprint.at(name).items()) {
    const std::string version = exact_text(entry.is_object() ? member(entry, "version") : entry);
    items.push_back(version.empty() ? item : fmt::format("{} {}", item, version));
  }
  add_items(table, name, std::move(items), telling);
}

void add_cpu(Table& table, const Json& cpu) {
  if (is_known(table, "cpu", cpu)) {
    table.add_fact("cpu", fmt::format("{}, {} of {} cores usable", field(cpu, "model"),
                                      field(cpu, "usable_cores"), field(cpu, "logical_cores")));
  }
}

void add_gpus(Table& table, const Json& gpus) {
  if (!is_known(table, "gpus", gpus)) {
    return;
  }
  table.add_fact("gpus", gpus.empty() ? "none" : "");
  for (const Json& gpu : gpus) {
    std::string text = field(gpu, "name");
    for (const auto& [key, words] :
         {std::pair{"memory_mib", ", {} MiB"}, std::pair{"driver", ", driver {}"},
          std::pair{"compute_capability", ", compute capability {}"}}) {
      text += member(gpu, key).is_null() ? "" : replace_all(words, "{}", field(gpu, key));
    }
    table.add_fact("gpu", text);
  }
}

void add_python(Table& table, const Json& python) {
  if (is_known(table, "python", python)) {
    table.add_fact(
        "python", fmt::format("{} ({}), {}", field(python, "version"), field(python, "environment"),
                              field(python, "executable")));
  }
}

void add_code_and_data(Table& table, const Json& fingerprint) {
  if (const Json& code = member(fingerprint, "code"); is_known(table, "code", code)) {
    const Json& git = member(code, "git");
    std::string text = short_hash(code.at("hash"));
    if (git.is_object()) {
      const std::string commit = short_hash(git.at("commit"));
      text += fmt::format(", git {}{}", commit.empty() ? "before its first commit" : commit,
                          git.at("dirty").get<bool>() ? " with changes" : "");
    }
    table.add_fact("code", text);
  }
  if (!is_known(table, "data", member(fingerprint, "data"))) {
    return;
  }
  for (const auto& [name, input] : fingerprint.at("data").items()) {
    const std::string facts =
        input.contains("unknown")
            ? "unknown: " + field(input, "unknown")
            : fmt::format("{} by {}, {}, {}, on {}", short_hash(member(input, "hash")),
                          field(input, "method"), count_of(input.value("files", 0U), "file"),
                          size_text(member(input, "bytes")), field(input, "filesystem"));
    table.add_fact("data", fmt::format("{} ({}): {}", name, field(input, "path"), facts));
  }
}

void add_host(Table& table, const Json& fingerprint) {
  if (const Json& memory = member(fingerprint, "memory"); is_known(table, "memory", memory)) {
    table.add_fact("memory",
                   fmt::format("{}, and {} of /dev/shm", size_text(member(memory, "total_bytes")),
                               size_text(member(memory, "shm_bytes"))));
  }
  if (const Json& os = member(fingerprint, "os"); is_known(table, "os", os)) {
    table.add_fact("os", fmt::format("{}, kernel {}, {}", field(os, "name"), field(os, "kernel"),
                                     field(os, "libc")));
    table.add_fact("host", field(os, "hostname"));
    table.add_fact("container", member(os, "container") == "none" ? "" : field(os, "container"));
  }
}

void add_settings(Table& table, const Json& sections, const std::string& name) {
  if (!is_known(table, name, member(sections, name))) {
    return;
  }
  Strings items;
  for (const auto& [key, value] : sections.at(name).items()) {
    if (!value.is_null()) {
      items.push_back(fmt::format(
          "{}={}", key,
          key.ends_with("_bytes") && value.is_number() ? size_text(value) : brief_text(value)));
    }
  }
  add_items(table, name, std::move(items), "");
}

void add_workers(Table& table, const Json& workers) {
  if (is_known(table, "workers", workers) && member(workers, "count") != 1) {
    table.add_fact("workers", field(workers, "count"));
  }
}

void add_imports(Table& table, const Json& fingerprint) {
  const Json& imported = member(fingerprint, "imported");
  if (is_known(table, "imported", imported) && imported.is_array()) {
    add_items(table, "imported", imported.get<Strings>(), "");
  }
  if (const Json& frameworks = member(fingerprint, "frameworks");
      frameworks != imported && is_known(table, "frameworks", frameworks)) {
    for (const auto& framework : frameworks.items()) {
      add_settings(table, frameworks, framework.key());
    }
  }
}

void add_undeclared_data(Table& table, const Json& section) {
  if (!is_known(table, "undeclared", section)) {
    return;
  }
  for (const auto& [path, entry] : section.items()) {
    const Json& files = member(entry, "files");
    const std::string modified = time_text(member(entry, "modified"));
    Strings facts{short_hash(member(entry, "hash")),
                  files.is_number() ? count_of(files.get<size_t>(), "file") : "",
                  size_text(member(entry, "bytes")), modified.empty() ? "" : "modified " + modified,
                  "on " + field(entry, "filesystem")};
    std::erase(facts, "");
    table.add_fact("undeclared", fmt::format("{}: {}", path, join(facts, ", ")));
  }
}

}  // namespace

void add_fingerprint_summary(Table& table, const Json& fingerprint) {
  add_cpu(table, member(fingerprint, "cpu"));
  add_gpus(table, member(fingerprint, "gpus"));
  add_workers(table, member(fingerprint, "workers"));
  add_python(table, member(fingerprint, "python"));
  add_code_and_data(table, fingerprint);
}

void add_fingerprint(Table& table, const Json& fingerprint, bool complete) {
  const Json& cpu = member(fingerprint, "cpu");
  add_cpu(table, cpu);
  if (member(cpu, "flags").is_array()) {
    add_items(table, "cpu flags", cpu.at("flags").get<Strings>(), complete ? "" : telling_flags);
  }
  add_gpus(table, member(fingerprint, "gpus"));
  add_host(table, fingerprint);
  add_settings(table, fingerprint, "limits");
  add_workers(table, member(fingerprint, "workers"));
  add_python(table, member(fingerprint, "python"));
  add_versions(table, fingerprint, "packages", complete ? "" : telling_packages);
  add_imports(table, fingerprint);
  add_versions(table, fingerprint, "libraries", complete ? "" : telling_libraries);
  add_settings(table, fingerprint, "env");
  add_settings(table, fingerprint, "config");
  add_code_and_data(table, fingerprint);
  add_undeclared_data(table, member(fingerprint, "undeclared_data"));
}

}  // namespace jobctl::cli
