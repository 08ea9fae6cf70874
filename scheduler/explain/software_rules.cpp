#include <algorithm>

#include <fmt/core.h>

#include "scheduler/explain/clues.hpp"
#include "scheduler/explain/rules.hpp"
#include "scheduler/explain/setup.hpp"
#include "scheduler/explain/words.hpp"

namespace jobctl::explain {
namespace {

bool is_framework(std::string_view package) {
  return is_listed(package, "torch jax jaxlib keras xgboost lightgbm catboost mxnet triton") ||
         (package.starts_with("tensorflow") && !contains_listed(package, "-io -metadata"));
}

bool computes(std::string_view package) {
  return is_framework(package) ||
         is_listed(package,
                   "numpy scipy pandas polars scikit-learn scikit-image torchvision torchaudio "
                   "torchmetrics lightning pytorch-lightning transformers tokenizers datasets "
                   "accelerate peft trl diffusers timm flax optax deepspeed bitsandbytes xformers "
                   "flash-attn pillow albumentations librosa sentencepiece numba gym gymnasium "
                   "ultralytics horovod mkl sacrebleu") ||
         starts_with_listed(package, "opencv- nvidia-cu nvidia-nccl cupy onnxruntime");
}

bool is_tooling(std::string_view package) {
  return is_listed(
             package,
             "pip setuptools wheel packaging certifi idna urllib3 requests charset-normalizer "
             "tqdm rich colorama pygments six typing-extensions filelock platformdirs psutil "
             "jinja2 markupsafe zipp importlib-metadata pytz tzdata python-dateutil click "
             "wandb mlflow matplotlib protobuf fsspec threadpoolctl") ||
         starts_with_listed(package, "tensorboard jupyter ipy pytest types-");
}

// Empty if it is not known what the run imported.
std::optional<bool> uses_package(const RunFacts& run, const std::string& package) {
  const Json& imported = run.section("imported");
  if (std::ranges::any_of(run.section("libraries"), [&](const Json& library) {
        return text_at(library, {"package"}).starts_with(package + " ");
      })) {
    return true;
  }
  if (!imported.is_array()) {
    return std::nullopt;
  }
  return std::ranges::count(imported, Json(package)) > 0;
}

std::string_view minor_release(std::string_view version) {
  return version.substr(0, version.find('.', version.find('.') + 1));
}

double weight_of_package(const Pair& pair, const Changed& change) {
  const auto by_a = uses_package(pair.a, change.name);
  const auto by_b = uses_package(pair.b, change.name);
  const bool is_named = pair.project.mentions(replace_all(change.name, "-", "_"));
  const bool is_used = by_a == true || by_b == true;
  if (is_tooling(change.name) || (!is_used && by_a == false && by_b == false && !is_named)) {
    return 0;
  }
  const bool is_patch = minor_release(change.a) == minor_release(change.b);
  if (is_used && (computes(change.name) || is_named)) {
    return (is_patch ? weight::fair : weight::good) + 0.05;
  }
  if (is_used || is_named) {
    return is_named ? weight::fair : weight::open;
  }
  if (!computes(change.name) || change.a.empty() || change.b.empty()) {
    return weight::faint;
  }
  if (is_patch) {
    return weight::open - 0.1;
  }
  return is_framework(change.name) ? weight::fair : weight::open;
}

// The GPU's build of a framework is another package than the CPU's.
StringMap packages_of(const RunFacts& run) {
  StringMap packages;
  for (const auto& [name, version] : texts_of(run.section("packages"))) {
    packages[is_listed(name, "tensorflow-gpu tensorflow-cpu") ? "tensorflow" : name] = version;
  }
  return packages;
}

bool is_numerical_library(std::string_view name) {
  return contains_listed(
      name,
      "cudnn cublas cufft curand cusolver cusparse cudart nvrtc nccl blas lapack "
      "mkl dnnl blis fftw jpeg avcodec swscale sndfile opencv gomp libomp iomp");
}

// Those that are told apart only by the file that was loaded go by its path.
StringMap libraries_of(const RunFacts& run) {
  StringMap libraries;
  for (const auto& [name, library] : run.section("libraries").items()) {
    const std::string version = text_at(library, {"version"});
    const std::string package = text_at(library, {"package"});
    libraries[name] = package.empty()
                          ? std::string(trim(version + " at " + text_at(library, {"path"})))
                          : fmt::format("{} of {}", version, package.substr(0, package.find(' ')));
  }
  return libraries;
}

// Then the packages' rule has it.
bool came_with_changed_package(const Pair& pair, const std::string& library) {
  return std::ranges::any_of(std::array{&pair.a, &pair.b}, [&](const RunFacts* run) {
    const std::string owner = text_at(run->section("libraries"), {library, "package"});
    const std::string name = owner.substr(0, owner.find(' '));
    const std::string in_a = text_at(pair.a.section("packages"), {name});
    const std::string in_b = text_at(pair.b.section("packages"), {name});
    return in_a != in_b && !name.starts_with("nvidia-") && !name.starts_with("lib") &&
           name != "mkl";
  });
}

double weight_of_library(const Pair& pair, const Changed& change) {
  const auto is_unpackaged = [&](const RunFacts& run) {
    const Json& library = value_at(run.section("libraries"), {change.name});
    return !library.is_null() && text_at(library, {"package"}).empty() &&
           !starts_with_listed(text_at(library, {"path"}), "/usr/lib /lib");
  };
  if (came_with_changed_package(pair, change.name) || change.name.starts_with("libpython")) {
    return 0;
  }
  const bool is_on_one_side = change.a.empty() || change.b.empty();
  const auto version_of = [&](const RunFacts& run) {
    return text_at(run.section("libraries"), {change.name, "version"});
  };
  const bool is_same_release =
      !version_of(pair.a).empty() && version_of(pair.a) == version_of(pair.b);
  const auto owner_of = [&](const RunFacts& run) {
    return text_at(run.section("libraries"), {change.name, "package"});
  };
  // A copy in another folder. A bare "3", as of libblas.so.3, is an interface and not a release.
  if (is_same_release && contains(version_of(pair.a), ".") &&
      owner_of(pair.a) == owner_of(pair.b)) {
    return weight::faint;
  }
  if (is_numerical_library(change.name)) {
    // Sampling can miss a library, and other code loads others.
    return is_on_one_side || is_same_release
               ? weight::open
               : pair.by_parting(weight::good + 0.03, weight::fair, weight::good);
  }
  if (change.name == "libm") {
    return is_on_one_side ? 0 : pair.by_parting(weight::likely, weight::faint, weight::weak);
  }
  if (is_unpackaged(pair.a) || is_unpackaged(pair.b)) {
    return is_on_one_side || is_same_release ? weight::open : weight::fair;
  }
  return 0;
}

// Whether the library that reads variables of this prefix can have been at work.
bool has_reader(const RunFacts& run, std::string_view variable) {
  if (starts_with_listed(variable, "CUDA CUBLAS CUDNN CUFFT NCCL NVTE TRITON FLASH PYTORCH_CUDA") &&
      cards_of(run) && !has_cards(run)) {
    return false;
  }
  for (const auto& [prefixes, packages] : {std::pair{"TORCH PYTORCH ATEN_ PL_ FSDP_", "torch"},
                                           {"TF_", "tensorflow"},
                                           {"JAX_", "jax"},
                                           {"XLA_", "jax tensorflow torch-xla"},
                                           {"KERAS_", "keras"},
                                           {"NPY_", "numpy"},
                                           {"NUMBA_", "numba"},
                                           {"SKLEARN_", "scikit-learn"},
                                           {"TOKENIZERS_", "tokenizers"}}) {
    if (starts_with_listed(variable, prefixes) && run.section("imported").is_array()) {
      return std::ranges::any_of(run.section("imported"), [&](const Json& package) {
        return starts_with_listed(text_at(package, {}), packages);
      });
    }
  }
  return true;
}

double weight_of_variable(const Pair& pair, const std::string& name) {
  if (is_listed(name, thread_variables) || is_listed(name, instruction_set_variables) ||
      is_listed(name, precision_variables) ||
      has_listed_word(name, "log debug verbose verbosity warnings version display")) {
    return 0;
  }
  if (is_listed(name, "LD_LIBRARY_PATH LD_PRELOAD PATH PYTHONPATH VIRTUAL_ENV CONDA_PREFIX")) {
    return weight::weak;  // what they select shows in the libraries and the packages
  }
  if (pair.project.mentions(name)) {
    return weight::good + 0.07;
  }
  if (name == "PYTHONHASHSEED") {
    return weight::fair;
  }
  if (!pair.a.section("env").contains(name) && !pair.b.section("env").contains(name)) {
    return pair.project.is_traced() ? weight::faint : weight::open;
  }
  if (!has_reader(pair.a, name) && !has_reader(pair.b, name)) {
    return 0;
  }
  // These place threads and memory, and leave the sums alone.
  if (starts_with_listed(
          name,
          "MALLOC_ GLIBC_ KMP_ GOMP_ OMP_ UCX_ OMPI_ FI_ GLOO_ CUDA_MODULE_ CUDA_CACHE_ "
          "CUDA_DEVICE_ORDER PYTORCH_CUDA_ALLOC_ XLA_PYTHON_CLIENT_ TF_FORCE_GPU_ALLOW_GROWTH")) {
    return weight::faint;
  }
  return pair.by_parting(weight::fair, weight::open, weight::likely);
}

}  // namespace

Suspicion packages_differ(const Pair& pair) {
  if (!pair.both_have("packages")) {
    return std::nullopt;
  }
  Clues clues;
  for (const Changed& change : changes_between(packages_of(pair.a), packages_of(pair.b))) {
    // An imported list may name a package without its version.
    const bool is_unknown = change.a.starts_with('{') || change.b.starts_with('{');
    const double on_results = is_unknown ? 0 : weight_of_package(pair, change);
    const bool is_imported =
        uses_package(pair.a, change.name) == true || uses_package(pair.b, change.name) == true;
    clues.add(change.name, change.text() + (is_imported ? ", and the job used it" : ""), on_results,
              on_results >= weight::likely ? weight::open : 0);
  }
  if (const Changed python{"Python", text_at(pair.a.section("python"), {"version"}),
                           text_at(pair.b.section("python"), {"version"})};
      !python.a.empty() && !python.b.empty() &&
      minor_release(python.a) != minor_release(python.b)) {
    clues.add(python.name, python.text(), weight::open, weight::weak);
  }
  return clues.accuse(
      "packages", fmt::format("The runs had different packages: {}.", clues.lead()),
      fmt::format("Pin {} to one version in both places, and read the release notes "
                  "for a changed default.",
                  clues.names()));
}

Suspicion packages_clash(const Subject& subject) {
  auto line = subject.own_line({"trying to unpickle estimator", "inconsistentversionwarning",
                                "but source was compiled with"});
  const bool is_clash = line.has_value();
  if (!line && subject.other != nullptr) {
    line = subject.own_line({"argument is deprecated"});
  }
  if (!line) {
    return std::nullopt;
  }
  return Suspect{
      .cause = "packages",
      .on_results = is_clash ? weight::fair : weight::weak,
      .summary = fmt::format("{} ran with other package versions than its {} was made for.",
                             subject.run.label, is_clash ? "model or framework" : "code"),
      .evidence = {subject.quote(*line)},
      .advice = "Install the versions that the message names."};
}

Suspicion libraries_differ(const Pair& pair) {
  if (!pair.both_have("libraries") || pair.a.section("libraries").empty() ||
      pair.b.section("libraries").empty()) {
    return std::nullopt;
  }
  Clues clues;
  for (const Changed& change : changes_between(libraries_of(pair.a), libraries_of(pair.b))) {
    const double on_results = weight_of_library(pair, change);
    clues.add(change.name, change.text(), on_results,
              is_numerical_library(change.name) ? std::min(on_results, weight::fair) : 0);
  }
  return clues.accuse(
      "native-libs", fmt::format("The jobs loaded different native libraries: {}.", clues.lead()),
      "Package versions do not pin these. Use one image or environment for both, and check "
      "LD_LIBRARY_PATH and LD_PRELOAD.");
}

Suspicion variables_differ(const Pair& pair) {
  if (!pair.both_have("env")) {
    return std::nullopt;
  }
  Clues clues;
  for (const Changed& change : changes_between(variables_of(pair.a), variables_of(pair.b))) {
    const double on_results = weight_of_variable(pair, change.name);
    const bool slows = is_listed(change.name,
                                 "CUDA_LAUNCH_BLOCKING TORCHDYNAMO_DISABLE NUMBA_DISABLE_JIT "
                                 "JAX_DISABLE_JIT NCCL_P2P_DISABLE NCCL_IB_DISABLE "
                                 "PYTORCH_NO_CUDA_MEMORY_CACHING TF_DETERMINISTIC_OPS");
    const double otherwise = pair.project.mentions(change.name) ? pair.by_slowdown() : weight::weak;
    clues.add(
        change.name,
        change.text() + (pair.project.mentions(change.name) ? ", and the code names it" : ""),
        on_results,
        std::min(slows ? weight::good : otherwise, on_results > weight::faint ? 1 : on_results));
  }
  return clues.accuse(
      "env-var", fmt::format("The runs had different variables: {}.", clues.lead()),
      fmt::format("Set {} in the job's `env`, so that every place gets the same.", clues.names()));
}

}  // namespace jobctl::explain
