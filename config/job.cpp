#include "config/job.hpp"

#include "common/base/json.hpp"
#include "config/document.hpp"
#include "config/job_keys.hpp"

namespace jobctl::config {
namespace {

// In the largest unit that loses nothing.
std::string exact_size(uint64_t bytes) {
  std::string_view units = "BKMGT";
  for (; bytes != 0 && bytes % 1024 == 0 && units.size() > 1; bytes /= 1024) {
    units.remove_prefix(1);
  }
  return fmt::format("{}{}", bytes, units.front());
}

// A value that holds for every provider is written alone.
Json by_provider(const StringMap& values) {
  const bool is_one_for_all = values.size() == 1 && values.contains(any_remote_provider);
  return is_one_for_all ? Json(values.begin()->second) : Json(values);
}

}  // namespace

std::string format_gpus(const GpuRequest& gpus) {
  const std::string amount =
      gpus.share < GpuRequest::whole_card
          ? fmt::format("{}", static_cast<double>(gpus.share) / GpuRequest::whole_card)
          : std::to_string(gpus.count);
  return gpus.model.empty() ? amount : gpus.model + ":" + amount;
}

Error Job::error(std::string_view key, std::string_view problem) const {
  return Node{.key = std::string(key), .source = value_of(origins, key)}.error(problem);
}

void to_json(Json& json, const Job& value) {
  static const Job defaults;
  json = Json::object();
  const auto write = [&](const char* key, auto member) {
    if (value.*member != defaults.*member) {
      json[key] = value.*member;
    }
  };
  write("name", &Job::name);
  write("group", &Job::group);
  write("command", &Job::command);
  write("setup", &Job::setup);
  write("workdir", &Job::workdir);
  write("params", &Job::params);
  write("outputs", &Job::outputs);
  write("checkpoints", &Job::checkpoints);
  write("from", &Job::from);
  write("env", &Job::env);
  write("secrets", &Job::secrets);
  write("provider", &Job::providers);
  write("cpus", &Job::cpus);
  write("nodes", &Job::nodes);
  write("image", &Job::image);
  write("spot", &Job::spot);
  write("priority", &Job::priority);
  write("after", &Job::after);
  write("retries", &Job::retries);
  write("timeout", &Job::timeout);
  write("kill_grace", &Job::kill_grace);
  write("metrics", &Job::metrics);
  write("in_place", &Job::in_place);
  write("python_hook", &Job::python_hook);
  write("job_file", &Job::job_file);
  write("origins", &Job::origins);
  if (value.seeds.size() == 1) {
    json["seed"] = value.seeds.front();
  } else {
    write("seeds", &Job::seeds);
  }
  for (const auto& [name, source] : value.data) {
    json["data"][name] =
        source.locations.empty() ? Json(source.path) : by_provider(source.locations);
  }
  if (!value.machines.empty()) {
    json["machine"] = by_provider(value.machines);
  }
  if (value.gpus != defaults.gpus) {
    json["gpus"] = format_gpus(value.gpus);
  }
  if (const auto& scaling = value.lr_scaling) {
    json["lr_scaling"] = {{"rule", scaling->rule}, {"lr", scaling->lr}, {"batch", scaling->batch}};
    if (scaling->base_batch != 0) {
      json["lr_scaling"]["base_batch"] = scaling->base_batch;
    }
    if (!scaling->workers.empty()) {
      json["lr_scaling"]["workers"] = scaling->workers;
    }
  }
  if (value.memory) {
    json["memory"] = exact_size(*value.memory);
  }
}

void from_json(const Json& json, Job& value) {
  value = read_job_object(document_from_json(json, ""), {});
}

}  // namespace jobctl::config
