#pragma once

#include <optional>
#include <string_view>

#include "common/base/time.hpp"

namespace jobctl::metrics {

// The time that `text` starts with: ISO 8601 and its looser kin, with a zone as an offset or a
// name; "9/5/2018, 10:11:12 AM"; "Sep 5, 2018, 10:11:12"; glog's "I0905 10:11:12.5"; "10:11:12".
std::optional<Timestamp> parse_stamp(std::string_view text);

// These measure the piece that `text` starts with; 0 if there is none.
size_t zone_length(std::string_view text);        // "+0200", "CEST"
size_t named_date_length(std::string_view text);  // "Wed Sep  5 ", "Sep 5, 2018, "; before a clock

}  // namespace jobctl::metrics
