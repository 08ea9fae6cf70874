#include "trainer/cuda/stream.hpp"

#include <memory>

#include "trainer/cuda/card.hpp"

namespace jobctl::trainer::card {

CardStream::CardStream() {
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "make a CUDA stream");
  check(cudaEventCreateWithFlags(&progress_, cudaEventDisableTiming), "make a CUDA event");
}

CardStream::~CardStream() {
  cudaEventDestroy(progress_);
  cudaStreamDestroy(stream_);
}

void CardStream::wait_for(const CardStream& other) const {
  check(cudaEventRecord(other.progress_, other.stream_), "record a CUDA event");
  check(cudaStreamWaitEvent(stream_, other.progress_, 0), "wait for a CUDA event");
}

void CardStream::finish() const {
  check(cudaStreamSynchronize(stream_), "finish the card's work");
}

void CardStream::copy(void* to, const void* from, size_t bytes, cudaMemcpyKind direction) const {
  if (bytes != 0) {
    check(cudaMemcpyAsync(to, from, bytes, direction, stream_), "copy between host and card");
  }
}

CardGraph::CardGraph(const CardStream& stream, const std::function<void()>& work) {
  // Relaxed, since MPI's threads and the libraries may make CUDA calls of their own meanwhile.
  check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeRelaxed), "record a CUDA graph");
  cudaGraph_t recording = nullptr;
  try {
    work();
  } catch (...) {
    cudaStreamEndCapture(stream.get(), &recording);
    throw;
  }
  check(cudaStreamEndCapture(stream.get(), &recording), "record a CUDA graph");
  const std::unique_ptr<CUgraph_st, cudaError_t (*)(cudaGraph_t)> owner(recording,
                                                                        cudaGraphDestroy);
  check(cudaGraphInstantiateWithFlags(&graph_, recording, 0), "prepare a CUDA graph");
}

CardGraph::~CardGraph() {
  cudaGraphExecDestroy(graph_);
}

void CardGraph::replay(const CardStream& stream) const {
  check(cudaGraphLaunch(graph_, stream.get()), "start a CUDA graph");
}

}  // namespace jobctl::trainer::card
