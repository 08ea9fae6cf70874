#pragma once

#include <cudnn.h>

#include <initializer_list>
#include <memory>
#include <string_view>
#include <vector>

namespace jobctl::trainer::card {

// Throws "cannot ACTION: cuDNN's reason" unless it is a success.
void check(cudnnStatus_t status, std::string_view action);

// An object of cuDNN's graph API. Copies share it. It keeps those that it was given alive.
class CudnnDescriptor {
 public:
  using Attribute = cudnnBackendAttributeName_t;

  explicit CudnnDescriptor(cudnnBackendDescriptorType_t kind);

  cudnnBackendDescriptor_t get() const { return descriptor_.get(); }

  template <class T>
  CudnnDescriptor& set(Attribute name, cudnnBackendAttributeType_t type,
                       std::initializer_list<T> values) {
    check(cudnnBackendSetAttribute(get(), name, type, std::ssize(values),
                                   static_cast<const void*>(values.begin())),
          "describe a convolution to cuDNN");
    return *this;
  }
  CudnnDescriptor& set_numbers(Attribute name, std::initializer_list<int64_t> numbers) {
    return set(name, CUDNN_TYPE_INT64, numbers);
  }
  CudnnDescriptor& set_part(Attribute name, const CudnnDescriptor& part);

  bool try_to_finalize() const { return cudnnBackendFinalize(get()) == CUDNN_STATUS_SUCCESS; }
  CudnnDescriptor& finalize();

  // Up to `most` of them.
  template <class T>
  std::vector<T> values(Attribute name, cudnnBackendAttributeType_t type, int64_t most) const {
    std::vector<T> found(most);
    found.resize(read(name, type, most, found.data()));
    return found;
  }
  // Up to `most` of them; they keep this one alive.
  std::vector<CudnnDescriptor> parts(Attribute name, cudnnBackendDescriptorType_t kind,
                                     int64_t most) const;
  int64_t count_parts(Attribute name) const;

 private:
  int64_t read(Attribute name, cudnnBackendAttributeType_t type, int64_t most, void* values) const;

  std::vector<CudnnDescriptor> kept_;
  std::shared_ptr<void> descriptor_;
};

}  // namespace jobctl::trainer::card
