#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>

namespace jobctl::trainer::card {

// Work that the current card does in order.
class CardStream {
 public:
  CardStream();
  ~CardStream();
  CardStream(const CardStream&) = delete;
  CardStream& operator=(const CardStream&) = delete;

  cudaStream_t get() const { return stream_; }

  // What comes later here starts only when all that `other` has got so far is done.
  void wait_for(const CardStream& other) const;
  // The host waits for all of it.
  void finish() const;

  // The source may be changed on return, unless it is page-locked.
  template <class T>
  void upload(T* card, const T* host, size_t count) const {
    copy(card, host, count * sizeof(T), cudaMemcpyHostToDevice);
  }
  template <class T>
  void download(T* host, const T* card, size_t count) const {
    copy(host, card, count * sizeof(T), cudaMemcpyDeviceToHost);
    finish();
  }

 private:
  void copy(void* to, const void* from, size_t bytes, cudaMemcpyKind direction) const;

  cudaStream_t stream_ = nullptr;
  cudaEvent_t progress_ = nullptr;
};

// A recording of work, which the card replays without waiting for the host.
class CardGraph {
 public:
  // Records what `work` gives to the stream, and to those that wait for it. Nothing runs.
  CardGraph(const CardStream& stream, const std::function<void()>& work);
  ~CardGraph();
  CardGraph(const CardGraph&) = delete;
  CardGraph& operator=(const CardGraph&) = delete;

  void replay(const CardStream& stream) const;

 private:
  cudaGraphExec_t graph_ = nullptr;
};

}  // namespace jobctl::trainer::card
