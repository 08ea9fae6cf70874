#include "tests/support/card/cudnn_descriptors.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "tests/support/card/stand_in.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): the library's header names it
struct cudnnContext {
  cudaStream_t stream = nullptr;
};

namespace jobctl::stand_in {
namespace {

// The heuristics name the first four, so a caller has to get past them all to the fallback.
enum class Engine : int64_t { nondeterministic, without_plan, greedy, refusing, sound };

constexpr int64_t sound_workspace_bytes = 1000;

std::set<const void*> living_descriptors;

Described& described(const void* descriptor) {
  if (!living_descriptors.contains(descriptor)) {
    fault("a cuDNN descriptor is used after it was destroyed");
  }
  return *const_cast<Described*>(static_cast<const Described*>(descriptor));
}

template <class T>
Described::Attribute attribute_of(cudnnBackendAttributeType_t type, const std::vector<T>& values) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression)
  return {type, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)}};
}

size_t size_of_type(cudnnBackendAttributeType_t type) {
  const std::set wide{CUDNN_TYPE_HANDLE, CUDNN_TYPE_INT64, CUDNN_TYPE_DOUBLE, CUDNN_TYPE_VOID_PTR,
                      CUDNN_TYPE_BACKEND_DESCRIPTOR};
  return wide.contains(type) ? 8 : 4;
}

Engine engine_of(const Described& configuration) {
  return static_cast<Engine>(configuration.numbers(CUDNN_ATTR_ENGINE_GLOBAL_INDEX).at(0));
}

std::vector<Engine> engines_of(const Described& heuristic) {
  if (const char* only = std::getenv("STAND_IN_ENGINES");
      only != nullptr && std::string_view(only) == "nondeterministic") {
    return {Engine::nondeterministic};
  }
  if (heuristic.values<cudnnBackendHeurMode_t>(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE)
          .at(0) == CUDNN_HEUR_MODE_FALLBACK) {
    return {Engine::sound};
  }
  return {Engine::nondeterministic, Engine::without_plan, Engine::greedy, Engine::refusing};
}

void fill_configuration(Described& configuration, const Described& heuristic, Engine engine) {
  std::vector notes{CUDNN_NUMERICAL_NOTE_TENSOR_CORE};
  if (engine == Engine::nondeterministic) {
    notes.push_back(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC);
  }
  configuration.is_final = true;
  configuration.attributes = {
      {CUDNN_ATTR_ENGINE_GLOBAL_INDEX, attribute_of(CUDNN_TYPE_INT64, std::vector{engine})},
      {CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, attribute_of(CUDNN_TYPE_NUMERICAL_NOTE, notes)},
      {CUDNN_ATTR_ENGINE_OPERATION_GRAPH,
       heuristic.attributes.at(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH)}};
}

// Returns how many there are.
int64_t fill_parts(const Described& whole, cudnnBackendAttributeName_t name, int64_t most,
                   void* const* parts) {
  if (name == CUDNN_ATTR_ENGINECFG_ENGINE) {
    Described& engine = described(parts[0]);
    engine.attributes = whole.attributes;
    engine.is_final = engine.kind == CUDNN_BACKEND_ENGINE_DESCRIPTOR;
    return 1;
  }
  const std::vector<Engine> engines = engines_of(whole);
  for (int64_t i = 0; i < std::min(most, std::ssize(engines)); ++i) {
    fill_configuration(described(parts[i]), whole, engines[i]);
  }
  return std::ssize(engines);
}

cudnnStatus_t finalize_plan(Described& plan) {
  plan.bytes_of(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE);
  const Engine engine = engine_of(plan.part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG));
  const int64_t bytes = engine == Engine::greedy ? int64_t{1} << 40 : sound_workspace_bytes;
  plan.attributes[CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE] =
      attribute_of(CUDNN_TYPE_INT64, std::vector{bytes});
  plan.is_final = engine != Engine::without_plan;
  return plan.is_final ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED;
}

}  // namespace

const std::string& Described::bytes_of(cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type) const {
  const auto found = attributes.find(name);
  if (found == attributes.end() || found->second.type != type) {
    fault("cuDNN's attribute " + std::to_string(name) + " is missing or has the wrong type");
  }
  return found->second.bytes;
}

const Described& Described::part(cudnnBackendAttributeName_t name) const {
  const Described& found = described(values<void*>(name, CUDNN_TYPE_BACKEND_DESCRIPTOR).at(0));
  if (!found.is_final) {
    fault("a cuDNN descriptor is used before it was finalized");
  }
  return found;
}

}  // namespace jobctl::stand_in

namespace stand_in = jobctl::stand_in;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): ours are in our style

size_t cudnnGetVersion() {
  return CUDNN_VERSION;
}

const char* cudnnGetErrorString(cudnnStatus_t status) {
  return status == CUDNN_STATUS_NOT_SUPPORTED ? "not supported" : "a bad parameter";
}

void cudnnGetLastErrorString(char* message, size_t /*room*/) {
  *message = '\0';
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  *handle = new cudnnContext;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t kind,
                                           cudnnBackendDescriptor_t* descriptor) {
  *descriptor = new stand_in::Described{kind};
  stand_in::living_descriptors.insert(*descriptor);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  const stand_in::Described* const doomed = &stand_in::described(descriptor);
  stand_in::living_descriptors.erase(doomed);
  delete doomed;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count,
                                       const void* values) {
  stand_in::Described& target = stand_in::described(descriptor);
  if (target.is_final) {
    return CUDNN_STATUS_BAD_PARAM;
  }
  target.attributes[name] = {
      type, {static_cast<const char*>(values), count * stand_in::size_of_type(type)}};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
  stand_in::Described& target = stand_in::described(descriptor);
  if (target.kind == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) {
    return stand_in::finalize_plan(target);
  }
  if (target.kind == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR) {
    target.bytes_of(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE);
  }
  target.is_final = true;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t most,
                                       int64_t* count, void* values) {
  const stand_in::Described& source = stand_in::described(descriptor);
  if (!source.is_final) {
    return CUDNN_STATUS_BAD_PARAM;
  }
  if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    *count = stand_in::fill_parts(source, name, most, static_cast<void* const*>(values));
    return CUDNN_STATUS_SUCCESS;
  }
  const std::string& bytes = source.bytes_of(name, type);
  const size_t size = stand_in::size_of_type(type);
  *count = static_cast<int64_t>(bytes.size() / size);
  std::memcpy(values, bytes.data(), std::min(most, *count) * size);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t variant_pack) {
  const stand_in::Described& arguments = stand_in::described(variant_pack);
  const stand_in::Described& configuration =
      stand_in::described(plan).part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
  const stand_in::Engine engine = stand_in::engine_of(configuration);
  if (engine == stand_in::Engine::refusing) {
    return CUDNN_STATUS_NOT_SUPPORTED;
  }
  if (engine != stand_in::Engine::sound) {
    stand_in::fault("a cuDNN engine is run that should have been passed over");
  }
  const void* const workspace =
      arguments.values<void*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR).at(0);
  if (!arguments.is_final || !stand_in::is_on_card(workspace, stand_in::sound_workspace_bytes)) {
    return CUDNN_STATUS_BAD_PARAM;
  }
  return stand_in::queue_convolution(
      handle->stream,
      configuration.part(CUDNN_ATTR_ENGINE_OPERATION_GRAPH).part(CUDNN_ATTR_OPERATIONGRAPH_OPS),
      arguments);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
