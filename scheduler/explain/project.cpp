#include "scheduler/explain/project.hpp"

#include <algorithm>
#include <cctype>

#include "scheduler/explain/words.hpp"

namespace jobctl::explain {
namespace {

constexpr size_t most_bytes_traced = 1U << 20U;
constexpr size_t most_files_diffed = 40;
constexpr size_t most_lines_quoted = 6;

std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string_view extension_of(std::string_view path) {
  const std::string_view name = base_name(path);
  const size_t dot = name.rfind('.');
  return dot == std::string_view::npos ? "" : name.substr(dot + 1);
}

bool is_word_character(unsigned char c) {
  return std::isalnum(c) != 0 || c == '_' || c >= 0x80;
}

std::vector<std::string_view> identifiers_in(std::string_view text) {
  std::vector<std::string_view> words;
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t begin = at;
    while (at < text.size() && is_word_character(text[at])) {
      ++at;
    }
    if (at > begin) {
      words.push_back(text.substr(begin, at - begin));
    }
  }
  return words;
}

// The marks that start a comment in this kind of file.
std::string_view comment_mark(std::string_view path) {
  const std::string extension = to_lower(extension_of(path));
  if (is_listed(extension, "c cc cpp cxx h hpp cu cuh rs go js ts java scala")) {
    return "//";
  }
  return is_listed(extension, "py sh bash r jl yaml yml toml cfg ini gin") ? "#" : "";
}

// With its indentation, which can be code. A mark after a quote may be in a string.
std::string_view without_comment(std::string_view line, std::string_view mark) {
  const size_t at = mark.empty() ? std::string_view::npos : line.find(mark);
  const bool is_comment = at != std::string_view::npos && !line.starts_with("#!") &&
                          line.substr(0, at).find_first_of("'\"") == std::string_view::npos &&
                          (at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t');
  line = line.substr(0, is_comment ? at : line.size());
  return line.substr(0, line.find_last_not_of(" \t\r") + 1);
}

std::string without_comments(std::string_view text, std::string_view path) {
  const std::string_view mark = comment_mark(path);
  std::string code;
  for (const std::string_view line : split(text, '\n')) {
    if (const std::string_view kept = without_comment(line, mark); !kept.empty()) {
      code.append(kept).push_back('\n');
    }
  }
  return code;
}

void describe_change(ChangedFile& change, const analysis::FileVersion& a,
                     const analysis::FileVersion& b, const analysis::ContentLoader& load) {
  const auto in_a = load(a.hash);
  const auto in_b = load(b.hash);
  if (!in_a || !in_b) {
    return;
  }
  const std::string_view mark = comment_mark(change.path);
  change.is_trivial =
      !mark.empty() && without_comments(*in_a, change.path) == without_comments(*in_b, change.path);
  const std::string diff =
      analysis::unified_diff({{change.path, a}}, {{change.path, b}},
                             [&](const std::string& hash) { return hash == a.hash ? in_a : in_b; });
  const size_t first_hunk = std::min(diff.find("\n@@"), diff.size());
  for (const std::string_view line : split(std::string_view(diff).substr(first_hunk), '\n')) {
    if ((line.starts_with('+') || line.starts_with('-')) &&
        change.lines.size() < most_lines_quoted && !without_comment(line.substr(1), mark).empty()) {
      change.lines.push_back(std::string{line.front(), ' '} + quotable(line.substr(1)));
    }
  }
}

}  // namespace

FileRole role_of_file(std::string_view path) {
  const std::string extension = to_lower(extension_of(path));
  const std::string name = to_lower(base_name(path));
  if (is_listed(extension, "md rst log out err pdf lock") || name.starts_with(".git") ||
      starts_with_listed(name, "readme license licence changelog notes todo requirements") ||
      name == ".jobctlignore") {
    return FileRole::prose;
  }
  const bool is_among_data = has_listed_word(path, "data dataset datasets labels annotations");
  if (is_listed(extension, "yaml yml toml cfg ini gin conf") ||
      (extension == "json" && !is_among_data)) {
    return FileRole::settings;
  }
  const bool is_data = is_listed(
      extension,
      "csv tsv txt json jsonl npy npz parquet arrow feather h5 hdf5 pkl pickle pt pth ckpt "
      "safetensors bin dat data gz zip tar tfrecord tfrecords png jpg jpeg wav flac xlsx libsvm");
  return is_data ? FileRole::data : FileRole::source;
}

Project::Project(const RunFacts& a, const RunFacts& b, const analysis::ContentLoader& load) {
  for (const RunFacts* run : {&a, &b}) {
    add_words(join(run->command, " "));
    if (run->files) {
      trace(*run->files, load);
    }
  }
  if (!a.files || !b.files) {
    return;
  }
  analysis::FileSet all = *a.files;
  all.insert(b.files->begin(), b.files->end());
  size_t diffed = 0;
  for (const auto& [path, version] : all) {
    const auto in_a = a.files->find(path);
    const auto in_b = b.files->find(path);
    const bool is_in_both = in_a != a.files->end() && in_b != b.files->end();
    if (is_in_both && in_a->second.hash == in_b->second.hash) {
      continue;
    }
    ChangedFile change{path, role_of_file(path), names_file(path)};
    if (!is_in_both) {
      change.lines = {in_a == a.files->end() ? "(only in B)" : "(only in A)"};
    } else if ((change.is_named || !is_traced_) && diffed++ < most_files_diffed) {
      describe_change(change, in_a->second, in_b->second, load);
    }
    changes_.push_back(std::move(change));
  }
}

void Project::add_words(std::string_view text) {
  for (const std::string_view word : identifiers_in(text)) {
    if (!words_.contains(word)) {
      words_.emplace(word);
    }
  }
}

bool Project::names_file(const std::string& path) const {
  const auto is_mentioned = [&](std::string_view name) {
    const auto parts = identifiers_in(name);
    return !parts.empty() &&
           std::ranges::all_of(parts, [&](std::string_view part) { return mentions(part); });
  };
  const std::string_view name = base_name(path);
  const std::string_view stem = name.substr(0, name.find('.', 1));
  const std::string_view folder =
      name.size() == path.size() ? "" : base_name({path.data(), path.size() - name.size() - 1});
  // Packages are imported, and data is listed, by their folder's name.
  const bool goes_by_folder = stem.starts_with("__") || role_of_file(path) == FileRole::data;
  return is_mentioned(stem) || (goes_by_folder && is_mentioned(folder));
}

void Project::trace(const analysis::FileSet& files, const analysis::ContentLoader& load) {
  std::vector<const analysis::FileSet::value_type*> waiting;
  for (const auto& file : files) {
    if (const FileRole role = role_of_file(file.first);
        role == FileRole::source || role == FileRole::settings) {
      waiting.push_back(&file);
    }
  }
  const auto read_if_named = [&](const analysis::FileSet::value_type* file) {
    const auto& [path, version] = *file;
    if (!names_file(path)) {
      return false;
    }
    if (bytes_read_ < most_bytes_traced && read_.insert(version.hash).second) {
      const std::string text = load(version.hash).value_or("");
      const bool is_text = !text.empty() && text.find('\0') == std::string::npos;
      bytes_read_ += is_text ? text.size() : 0;
      add_words(is_text ? without_comments(text, path) : "");
      is_traced_ = is_traced_ || (is_text && role_of_file(path) == FileRole::source);
    }
    return true;
  };
  while (std::erase_if(waiting, read_if_named) > 0 && bytes_read_ < most_bytes_traced) {
  }
  is_traced_ = is_traced_ && bytes_read_ < most_bytes_traced;
}

}  // namespace jobctl::explain
