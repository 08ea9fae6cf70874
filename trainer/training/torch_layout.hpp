#pragma once

#include "trainer/model/model.hpp"
#include "trainer/training/safetensors.hpp"

// Parameters as the state_dict of the same layers in a torch.nn.Sequential, which has a Flatten
// before the first linear layer: "0.weight" is [out][in][row][column], "7.weight" [out][in].
namespace jobctl::trainer {

std::vector<Tensor> to_torch(const Model& model, const std::vector<float>& parameters,
                             const std::string& prefix = "");
// Throws bad_input if a tensor is missing or of another size.
std::vector<float> from_torch(const Model& model, const std::vector<Tensor>& tensors,
                              const std::string& prefix = "");

}  // namespace jobctl::trainer
