#include "scheduler/metrics/log_line.hpp"

#include "scheduler/metrics/decoration.hpp"
#include "scheduler/metrics/stamps.hpp"

namespace jobctl::metrics {

LogLine split_log_line(std::string_view line) {
  if (line.ends_with('\r')) {
    line.remove_suffix(1);
  }
  const Message message = without_prefixes(line);
  const WorkerName worker = message.worker ? message.worker : worker_field(message.text);
  LogLine split{.worker = label_of(worker),
                .time = parse_stamp(message.stamp),
                .text = message.text,
                .scope = worker.scope};
  if (message.machine) {
    split.worker = label_of(message.machine) + " " + split.worker;
  }
  return split;
}

bool is_trainer(std::string_view worker) {
  return !worker.empty() && worker != "service" && !worker.starts_with("ps ") &&
         !worker.starts_with("evaluator ");
}

}  // namespace jobctl::metrics
