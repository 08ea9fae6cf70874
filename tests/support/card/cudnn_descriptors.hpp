#pragma once

#include <cudnn.h>

#include <cstring>
#include <map>
#include <string>
#include <vector>

namespace jobctl::stand_in {

// A descriptor of cuDNN's graph API: attributes as they were given.
struct Described {
  struct Attribute {
    cudnnBackendAttributeType_t type;
    std::string bytes;
  };

  cudnnBackendDescriptorType_t kind;
  bool is_final = false;
  std::map<cudnnBackendAttributeName_t, Attribute> attributes;

  // These end the program if it is missing, or was given with another type.
  const std::string& bytes_of(cudnnBackendAttributeName_t name,
                              cudnnBackendAttributeType_t type) const;
  template <class T>
  std::vector<T> values(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type) const {
    const std::string& bytes = bytes_of(name, type);
    std::vector<T> found(bytes.size() / sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    std::memcpy(static_cast<void*>(found.data()), bytes.data(), bytes.size());
    return found;
  }
  std::vector<int64_t> numbers(cudnnBackendAttributeName_t name) const {
    return values<int64_t>(name, CUDNN_TYPE_INT64);
  }
  // Also if that has been destroyed.
  const Described& part(cudnnBackendAttributeName_t name) const;
};

// Queues the convolution of an operation, on the arrays of a variant pack.
cudnnStatus_t queue_convolution(cudaStream_t stream, const Described& operation,
                                const Described& arguments);

}  // namespace jobctl::stand_in
