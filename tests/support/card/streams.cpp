#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/card/stand_in.hpp"

namespace jobctl::stand_in {
namespace {

// By stream, how many of its tasks are meant.
using Progress = std::map<int, size_t>;

// Tasks on several streams, and what each must wait for.
class Schedule {
 public:
  bool has(int stream) const { return awaited_.contains(stream); }
  // All that the stream's next task will wait for.
  Progress& awaited(int stream) { return awaited_[stream]; }

  void add(int stream, const std::function<void()>& work) {
    tasks_[stream].push_back({work, awaited_[stream]});
    ++awaited_[stream][stream];
  }

  bool ends_in(int stream) {
    return std::ranges::all_of(tasks_, [&](const auto& other) {
      return awaited_[stream][other.first] == other.second.size();
    });
  }

  // In turn the oldest and the newest stream run as far ahead as they may, so that a missing wait
  // changes a result.
  void run(int turn) const {
    std::vector<int> streams;
    for (const auto& [stream, tasks] : tasks_) {
      streams.insert(turn % 2 == 0 ? streams.end() : streams.begin(), stream);
    }
    Progress done;
    const auto is_ready = [&](int stream) {
      const std::vector<Task>& tasks = tasks_.at(stream);
      return done[stream] < tasks.size() &&
             std::ranges::all_of(
                 tasks[done[stream]].after,
                 [&](const auto& need) { return done[need.first] >= need.second; });
    };
    for (auto next = std::ranges::find_if(streams, is_ready); next != streams.end();
         next = std::ranges::find_if(streams, is_ready)) {
      tasks_.at(*next)[done[*next]++].work();
    }
  }

 private:
  struct Task {
    std::function<void()> work;
    Progress after;
  };

  std::map<int, std::vector<Task>> tasks_;
  std::map<int, Progress> awaited_;
};

Schedule pending;
int pending_number = 0;  // of the schedules that have been pending
std::optional<Schedule> recording;
int recording_origin = 0;
int streams_made = 0;

}  // namespace
}  // namespace jobctl::stand_in

// NOLINTBEGIN(readability-identifier-naming): the runtime's header names them
struct CUstream_st {
  int number;
};
struct CUevent_st {
  jobctl::stand_in::Progress progress;
  std::optional<int> pending_number;  // none in a recording
};
struct CUgraph_st {
  jobctl::stand_in::Schedule schedule;
};
struct CUgraphExec_st {
  jobctl::stand_in::Schedule schedule;
  int launches = 0;
};
// NOLINTEND(readability-identifier-naming)

namespace jobctl::stand_in {
namespace {

bool is_recording(cudaStream_t stream) {
  if (stream == nullptr) {
    fault("the default stream is used, which neither waits for ours nor can be recorded");
  }
  return recording && recording->has(stream->number);
}

Schedule& schedule_of(cudaStream_t stream) {
  return is_recording(stream) ? *recording : pending;
}

}  // namespace

cudaError_t queue_work(cudaStream_t stream, const std::function<void()>& work) {
  schedule_of(stream).add(stream->number, work);
  return cudaSuccess;
}

}  // namespace jobctl::stand_in

namespace stand_in = jobctl::stand_in;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): ours are in our style

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = new CUstream_st{++stand_in::streams_made};
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st{{}, -1};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  event->progress = stand_in::schedule_of(stream).awaited(stream->number);
  event->pending_number =
      stand_in::is_recording(stream) ? std::nullopt : std::optional(stand_in::pending_number);
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  if (!event->pending_number && !stand_in::recording) {
    return cudaErrorCapturedEvent;
  }
  if (event->pending_number && stand_in::is_recording(stream)) {
    return cudaErrorStreamCaptureIsolation;
  }
  if (event->pending_number.value_or(stand_in::pending_number) != stand_in::pending_number) {
    return cudaSuccess;  // that work is done
  }
  auto& schedule = event->pending_number ? stand_in::pending : *stand_in::recording;
  stand_in::Progress& awaited = schedule.awaited(stream->number);
  for (const auto& [other, count] : event->progress) {
    awaited[other] = std::max(awaited[other], count);
  }
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  if (stand_in::recording) {
    return cudaErrorStreamCaptureUnsupported;
  }
  stand_in::with_card_memory(
      [] { std::exchange(stand_in::pending, {}).run(stand_in::pending_number++); });
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) {
  return cudaDeviceSynchronize();
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind direction,
                            cudaStream_t stream) {
  const bool uploads = direction == cudaMemcpyHostToDevice;
  if (stand_in::is_recording(stream)) {
    return cudaErrorStreamCaptureUnsupported;  // a replay would use the host's address again
  }
  if (!stand_in::is_on_card(uploads ? to : from, bytes) ||
      stand_in::is_on_card(uploads ? from : to, 1)) {
    return cudaErrorInvalidValue;
  }
  if (!uploads) {
    return stand_in::queue_work(stream, [=] { std::memcpy(to, from, bytes); });
  }
  const auto staged = std::make_shared<std::string>(static_cast<const char*>(from), bytes);
  return stand_in::queue_work(stream, [=] { std::memcpy(to, staged->data(), bytes); });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  if (stand_in::recording) {
    return cudaErrorIllegalState;
  }
  stand_in::recording.emplace().awaited(stream->number);
  stand_in::recording_origin = stream->number;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  if (!stand_in::recording || stream->number != stand_in::recording_origin) {
    return cudaErrorStreamCaptureUnmatched;
  }
  stand_in::Schedule schedule = *std::exchange(stand_in::recording, std::nullopt);
  if (!schedule.ends_in(stream->number)) {
    return cudaErrorStreamCaptureUnjoined;
  }
  *graph = new CUgraph_st{schedule};
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* ready, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  *ready = new CUgraphExec_st{graph->schedule};
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) {
  cudaDeviceSynchronize();
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  return stand_in::queue_work(stream, [graph] { graph->schedule.run(graph->launches++); });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
