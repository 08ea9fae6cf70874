#pragma once

#include <string>
#include <string_view>

// The ways in which a line of a log says which process printed it.
namespace jobctl::metrics {

struct WorkerName {
  enum class Scope {
    replica,  // a machine of a cloud job
    pod,      // one whose name says nothing of its role
    local,    // a launcher's tag, counted on each machine
    global,   // a launcher's tag, counted over all machines
    own,      // printed by the job, before its text
    field,    // likewise, amid its text
  };

  std::string_view role;
  std::string_view which;  // a number, or a pod's name
  size_t length = 0;       // in the line, with its punctuation
  Scope scope = Scope::own;

  explicit operator bool() const { return length > 0; }
};

std::string label_of(const WorkerName& worker);

// "master-replica-0", "[rank1]:", "[1,1]<stdout>:", "[pod/x-worker-1/main]", "Worker 0 |"
WorkerName leading_worker(std::string_view text, bool after_stamp);
// A replica's name as the line's last word.
WorkerName trailing_worker(std::string_view text);
// `srun -l`'s "1: ". It may as well be a step, so the caller needs more evidence.
WorkerName leading_task_number(std::string_view text);
// "rank=1" or "worker: 1" amid the text.
WorkerName worker_field(std::string_view text);

}  // namespace jobctl::metrics
