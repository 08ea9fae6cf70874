#include "trainer/fast/cudnn_descriptor.hpp"

#include <algorithm>
#include <array>

#include "common/base/error.hpp"

namespace jobctl::trainer::card {

void check(cudnnStatus_t status, std::string_view action) {
  if (status == CUDNN_STATUS_SUCCESS) {
    return;
  }
  std::array<char, 1024> detail{};
  cudnnGetLastErrorString(detail.data(), detail.size() - 1);
  throw failure("cannot {}: {}{}{}", action, cudnnGetErrorString(status),
                detail[0] == '\0' ? "" : ": ", detail.data());
}

CudnnDescriptor::CudnnDescriptor(cudnnBackendDescriptorType_t kind) {
  cudnnBackendDescriptor_t made = nullptr;
  check(cudnnBackendCreateDescriptor(kind, &made), "make a cuDNN descriptor");
  descriptor_.reset(made, cudnnBackendDestroyDescriptor);
}

CudnnDescriptor& CudnnDescriptor::set_part(Attribute name, const CudnnDescriptor& part) {
  kept_.push_back(part);
  return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, {part.get()});
}

CudnnDescriptor& CudnnDescriptor::finalize() {
  check(cudnnBackendFinalize(get()), "describe a convolution to cuDNN");
  return *this;
}

std::vector<CudnnDescriptor> CudnnDescriptor::parts(Attribute name,
                                                    cudnnBackendDescriptorType_t kind,
                                                    int64_t most) const {
  std::vector<CudnnDescriptor> found;
  std::vector<cudnnBackendDescriptor_t> to_fill;
  for (int64_t i = 0; i < most; ++i) {
    found.emplace_back(kind).kept_.push_back(*this);
    to_fill.push_back(found.back().get());
  }
  if (most > 0) {
    const int64_t count =
        read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, most, static_cast<void*>(to_fill.data()));
    found.erase(found.begin() + count, found.end());
  }
  return found;
}

int64_t CudnnDescriptor::count_parts(Attribute name) const {
  int64_t count = 0;
  check(cudnnBackendGetAttribute(get(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &count, nullptr),
        "ask cuDNN for its engines");
  return count;
}

int64_t CudnnDescriptor::read(Attribute name, cudnnBackendAttributeType_t type, int64_t most,
                              void* values) const {
  int64_t count = most;
  check(cudnnBackendGetAttribute(get(), name, type, most, &count, values),
        "ask cuDNN about an engine");
  return std::min(count, most);
}

}  // namespace jobctl::trainer::card
