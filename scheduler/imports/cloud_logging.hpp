#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/json_fwd.hpp"

namespace jobctl::imports {

// The entries of a download from Google Cloud Logging (JSON, JSON lines or CSV), oldest first, as
// lines like those of `gcloud ai custom-jobs stream-logs`. Empty if `text` is no such download.
// `document` is `text` parsed, or null.
std::optional<std::string> read_cloud_logging(std::string_view text, const Json& document,
                                              const std::string& name);

}  // namespace jobctl::imports
