#include "scheduler/analysis/record_diff.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "common/base/json_values.hpp"
#include "common/base/text.hpp"

namespace jobctl::analysis {

JOBCTL_JSON_FIELDS(Difference, section, key, a, b)
JOBCTL_JSON_FIELDS(Unknown, section, key, a, b)
JOBCTL_JSON_FIELDS(RecordDiff, differences, unknown)

namespace {

const Json absent;

const Json& element_of(const Json& list, size_t index) {
  return index < list.size() ? list[index] : absent;
}

std::set<std::string> member_names(const Json& a, const Json& b) {
  std::set<std::string> names;
  for (const Json* side : {&a, &b}) {
    if (side->is_object()) {
      for (const auto& member : side->items()) {
        names.insert(member.key());
      }
    }
  }
  return names;
}

bool is_list_of(const Json& json, Json::value_t type) {
  return json.is_array() && std::ranges::all_of(json.get_ref<const Json::array_t&>(),
                                                [&](const Json& e) { return e.type() == type; });
}

Strings only_in(const Json& list, const Json& other) {
  Strings own;
  std::ranges::set_difference(list.get<std::set<std::string>>(), other.get<std::set<std::string>>(),
                              std::back_inserter(own));
  return own;
}

std::optional<std::string> why_unknown(const Json& part, bool must_exist) {
  if (part.is_null() && must_exist) {
    return "not recorded";
  }
  const Json& why = member(part, "unknown");
  // A missing input keeps its path. Beside anything else, "unknown" is a package's or file's name.
  const bool stands_alone = part.size() == 1 + part.count("path");
  return why.is_string() && stands_alone ? std::optional(why.get<std::string>()) : std::nullopt;
}

class SectionComparer {
 public:
  SectionComparer(RecordDiff& diff, std::string section, bool is_fingerprint)
      : diff_(&diff), section_(std::move(section)), is_fingerprint_(is_fingerprint) {}

  void compare(const std::string& key, const Json& a, const Json& b) {
    if (is_fingerprint_ && report_if_unknown(key, a, b)) {
      return;
    }
    const auto fits = [&](auto has_shape) {
      return (a.is_null() || has_shape(a)) && (b.is_null() || has_shape(b));
    };
    const auto below = [&](const std::string& name) {
      return key.empty() ? name : key + "." + name;
    };
    // That is one difference, and not one for each of its details.
    const bool has_entries =
        section_ == "libraries" || section_ == "frameworks" || section_ == "undeclared_data";
    const bool is_lone_entry = has_entries && !key.empty() && (a.is_null() || b.is_null());
    if (!is_lone_entry && fits([](const Json& side) { return side.is_object(); })) {
      for (const std::string& name : member_names(a, b)) {
        compare(below(name), member(a, name), member(b, name));
      }
    } else if (fits([](const Json& side) { return is_list_of(side, Json::value_t::object); })) {
      for (size_t i = 0; i < std::max(a.size(), b.size()); ++i) {
        compare(below(std::to_string(i)), element_of(a, i), element_of(b, i));
      }
    } else if (a != b) {
      report(key, a, b);
    }
  }

 private:
  bool report_if_unknown(const std::string& key, const Json& a, const Json& b) {
    Unknown unknown{section_, key, why_unknown(a, key.empty()), why_unknown(b, key.empty())};
    if (!unknown.a && !unknown.b) {
      return false;
    }
    diff_->unknown.push_back(std::move(unknown));
    return true;
  }

  void report(const std::string& key, const Json& a, const Json& b) {
    const std::string name = key.empty() ? section_ : key.substr(key.rfind('.') + 1);
    const bool is_ordered = name == "command" || name == "argv" || name == "site_folders";
    if (is_ordered || !is_list_of(a, Json::value_t::string) ||
        !is_list_of(b, Json::value_t::string)) {
      diff_->differences.push_back({section_, key, a, b});
      return;
    }
    const Strings only_a = only_in(a, b);
    const Strings only_b = only_in(b, a);
    if (!only_a.empty() || !only_b.empty()) {
      diff_->differences.push_back({section_, key, only_a, only_b});
    }
  }

  RecordDiff* diff_;
  std::string section_;
  bool is_fingerprint_;
};

void compare_fingerprints(const Json& a, const Json& b, RecordDiff& diff) {
  // A run that has not started has no sections, or an empty object of them.
  if (a.empty() || b.empty()) {
    SectionComparer(diff, "fingerprint", true)
        .compare("", a.empty() ? absent : a, b.empty() ? absent : b);
    return;
  }
  for (const std::string& section : member_names(a, b)) {
    const Json& section_a = member(a, section);
    const Json& section_b = member(b, section);
    // A null `python` is knowledge too: none ran.
    const bool lacks_python = section == "python" && a.contains(section) && b.contains(section) &&
                              (section_a.is_null() || section_b.is_null());
    if (!lacks_python) {
      SectionComparer(diff, section, true).compare("", section_a, section_b);
    } else if (section_a != section_b) {
      diff.differences.push_back({section, "", section_a, section_b});
    }
  }
}

}  // namespace

RecordDiff diff_records(const Json& a, const Json& b) {
  RecordDiff diff;
  std::set<std::string> sections = member_names(a, b);
  const bool has_fingerprint = sections.erase("fingerprint") > 0;
  for (const std::string& section : sections) {
    SectionComparer(diff, section, false).compare("", member(a, section), member(b, section));
  }
  if (has_fingerprint) {
    compare_fingerprints(member(a, "fingerprint"), member(b, "fingerprint"), diff);
  }
  return diff;
}

RecordDiff diff_fingerprints(const Json& a, const Json& b) {
  RecordDiff diff;
  compare_fingerprints(a, b, diff);
  return diff;
}

}  // namespace jobctl::analysis
