#include "scheduler/imports/package_lists.hpp"

#include <algorithm>
#include <array>

#include <re2/re2.h>

#include "common/base/error.hpp"
#include "common/base/json_values.hpp"
#include "common/base/secrets.hpp"
#include "common/base/text.hpp"
#include "common/fingerprint/packages.hpp"

namespace jobctl::imports {
namespace {

// Headings, options, and what pip says on stderr.
bool is_remark(const std::string& line) {
  static const re2::RE2 remark(
      R"((?i)$|#|```|--|─|-[rcif] |@explicit|\[notice\]|(warning|deprecation|note|error):|)"
      R"(you (are using|should consider)|using python |list of packages|(package|name) +version|)"
      R"((name|prefix|channels|dependencies|variables):|- pip:|[$!%>] ?(pip|conda|python))");
  re2::StringPiece rest(line);
  return re2::RE2::Consume(&rest, remark);
}

class PackageList {
 public:
  // False if it is no package, or one without an exact version.
  bool read(std::string line) {
    static const re2::RE2 editable_remark(R"(# Editable .*\(([\w.-]+)==([^)]+)\))");
    if (add_match(line, editable_remark)) {
      return true;
    }
    if (line.ends_with(':') && !line.starts_with('-')) {
      in_other_key_ = line != "dependencies:";
    }
    if (in_other_key_ || is_remark(line)) {
      return true;
    }
    line.erase(0, line.starts_with("- ") ? 2 : 0);
    // Each has the name and the version as its groups.
    static const std::array<re2::RE2, 5> forms{{
        {R"((?:[\w/-]+::)?([\w.-]+)(?:\[[^\]]*\])? ?={1,3} ?(\w[^\s=;,*]*)(?:[\s=;].*)?)"},
        {R"(([\w.-]+)\s+(v?\d\S*)(?:\s.*)?)"},                            // pip list, conda list
        {R"(([\w.-]+) \((\d[^,)]*).*\))"},                                // pip list before 10
        {R"(\w+://\S*/([^/]+)-([^-/]+)-[^-/]+\.(?:conda|tar\.bz2)\S*)"},  // conda list --explicit
        {R"(([\w.-]+)(?:\[[^\]]*\])? @ \S*/[^/-]+-(\d[^/-]*)-[^/]*\.whl.*)"},
    }};
    return std::ranges::any_of(forms, [&](const auto& form) { return add_match(line, form); }) ||
           read_location(line);
  }

  void add(std::string_view name, Json version) {
    Json& known = packages_[fingerprint::normalise_package_name(name)];
    if (!known.is_string() || version.is_string()) {
      known = std::move(version);
    }
  }

  Json section() {
    // What conda calls pytorch is torch to pip, and to a run's fingerprint.
    if (packages_.contains("pytorch") && !packages_.contains("torch")) {
      packages_["torch"] = Json(packages_["pytorch"]);
    }
    return packages_;
  }

 private:
  bool add_match(const std::string& line, const re2::RE2& form) {
    std::string name;
    std::string version;
    if (!re2::RE2::FullMatch(line, form, &name, &version)) {
      return false;
    }
    add(name, replace_all(version, "%2B", "+"));
    return true;
  }

  bool read_location(const std::string& line) {
    static const re2::RE2 direct(R"(([\w.-]+)(?:\[[^\]]*\])? @ (\S+).*)");
    static const re2::RE2 egg(R"((?:-e )?(\S+)#egg=([\w.-]+).*)");
    std::string name;
    std::string location;
    if (!re2::RE2::FullMatch(line, direct, &name, &location) &&
        !re2::RE2::FullMatch(line, egg, &location, &name)) {
      return line.starts_with("-e ");  // a folder; the remark before it has the name
    }
    add(name, {{"unknown", fmt::format("the list gives no version, only {}; `pip list` would",
                                       hide_secrets(location))}});
    return true;
  }

  Json packages_ = Json::object();
  bool in_other_key_ = false;  // of an environment.yml, such as its channels
};

}  // namespace

Json read_package_list(std::string_view text, const std::string& name) {
  PackageList list;
  if (const auto json = try_parse_json(text); json && json->is_array()) {
    for (const Json& entry : *json) {
      if (member(entry, "name").is_string() && member(entry, "version").is_string()) {
        list.add(entry.at("name").get<std::string>(), entry.at("version"));
      }
    }
  } else {
    size_t number = 0;
    for (const std::string_view line : split(text, '\n')) {
      ++number;
      if (!list.read(std::string(trim(line)))) {
        throw bad_input(
            "{}:{}: '{}' is not a package with its exact version; give the output of `pip freeze`, "
            "`pip list` or `conda list` on the machine that ran the job",
            name, number, hide_secrets(trim(line)).substr(0, 60));
      }
    }
  }
  Json section = list.section();
  if (section.empty()) {
    throw bad_input("{} lists no package; give the output of `pip freeze`", name);
  }
  return section;
}

}  // namespace jobctl::imports
