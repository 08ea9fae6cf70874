#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

// Arithmetic that gives the same bits on every CPU and GPU. It uses only what IEEE 754 rounds
// correctly: + - * / sqrt and fma. Compile it with -ffp-contract=off, or --fmad=false.

#ifdef __CUDACC__
#define JOBCTL_ANY_DEVICE __host__ __device__ __forceinline__
#else
// Always inlined, or the linker could pick a copy that was compiled for AVX-512.
#define JOBCTL_ANY_DEVICE [[gnu::always_inline]] inline
#endif

namespace jobctl::trainer {

// Every use of randomness has its own stream, so that adding one never shifts another.
enum class Stream : uint64_t { weights = 1, order, dropout, synthetic, holdout };

// Output number `counter` of the SplitMix64 generator that `key` seeds. It is also a new key.
JOBCTL_ANY_DEVICE uint64_t random_bits(uint64_t key, uint64_t counter) {
  uint64_t bits = key + (counter + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

JOBCTL_ANY_DEVICE uint64_t stream_key(uint64_t seed, Stream stream) {
  return random_bits(random_bits(seed, 0), static_cast<uint64_t>(stream));
}

// In [0, 1).
JOBCTL_ANY_DEVICE float random_uniform(uint64_t key, uint64_t counter) {
  return static_cast<float>(static_cast<int32_t>(random_bits(key, counter) >> 40U)) * 0x1p-24F;
}

// `example` is its index in the training set, `layer` an index into Model::layers.
JOBCTL_ANY_DEVICE uint64_t dropout_key(uint64_t step_key, uint32_t example, uint32_t layer) {
  return random_bits(random_bits(step_key, example), layer);
}

// Dropout multiplies a value, and its gradient, by this.
JOBCTL_ANY_DEVICE float dropout_factor(uint64_t key, uint32_t element, float rate) {
  return random_uniform(key, element) < rate ? 0.0F : 1.0F / (1.0F - rate);
}

// NaN passes through, so that the loss shows it. The gradient passes where the result is > 0.
JOBCTL_ANY_DEVICE float relu(float x) {
  return x < 0.0F ? 0.0F : x;
}

JOBCTL_ANY_DEVICE float float_from_bits(int32_t bits) {
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

JOBCTL_ANY_DEVICE int32_t bits_of_float(float value) {
  int32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

// ln 2 in two parts; a small integer times the first is exact.
constexpr float ln2_high = 0x1.62e4p-1F;  // NOLINT(modernize-use-std-numbers)
constexpr float ln2_low = 0x1.7f7d1cp-20F;

// e^x for x <= 0. Below -30 it is 0: such probabilities only breed subnormal gradients, which
// are a hundred times slower on some CPUs.
JOBCTL_ANY_DEVICE float portable_exp(float x) {
  if (!(x >= -30.0F)) {
    return x < 0.0F ? 0.0F : x;
  }
  const auto twos = static_cast<int32_t>(x / (ln2_high + ln2_low) - 0.5F);
  const auto whole = static_cast<float>(twos);
  const float rest = fmaf(-whole, ln2_low, fmaf(-whole, ln2_high, x));
  float series = 1.0F / 5040;
  series = fmaf(series, rest, 1.0F / 720);
  series = fmaf(series, rest, 1.0F / 120);
  series = fmaf(series, rest, 1.0F / 24);
  series = fmaf(series, rest, 1.0F / 6);
  series = fmaf(series, rest, 0.5F);
  series = fmaf(series, rest, 1.0F);
  series = fmaf(series, rest, 1.0F);
  return series * float_from_bits((twos + 127) * 0x800000);
}

// ln x for finite x >= 1, by the series of 2 atanh((m - 1) / (m + 1)). NaN passes through.
JOBCTL_ANY_DEVICE float portable_log(float x) {
  if (!(x >= 1.0F)) {
    return x;
  }
  constexpr int32_t root_of_half = 0x3f3504f3;
  const int32_t twos = (bits_of_float(x) - root_of_half) / 0x800000;
  const float mantissa = float_from_bits(bits_of_float(x) - twos * 0x800000);
  const float ratio = (mantissa - 1.0F) / (mantissa + 1.0F);
  const float square = ratio * ratio;
  float series = 2.0F / 9;
  series = fmaf(series, square, 2.0F / 7);
  series = fmaf(series, square, 2.0F / 5);
  series = fmaf(series, square, 2.0F / 3);
  const auto whole = static_cast<float>(twos);
  const float small = fmaf(series * square, ratio, whole * ln2_low);
  return fmaf(whole, ln2_high, fmaf(2.0F, ratio, small));
}

struct Prediction {
  float loss;
  int32_t label;  // the first of the largest logits
};

// Cross-entropy of one example. `gradient`, unless null, gets that of loss / batch_size; it may
// be `logits` itself.
JOBCTL_ANY_DEVICE Prediction softmax_loss(const float* logits, int classes, int label,
                                          int batch_size, float* gradient) {
  int best = 0;
  for (int c = 1; c < classes; ++c) {
    best = logits[c] > logits[best] ? c : best;
  }
  const float largest = logits[best];
  float sum = 0.0F;
  for (int c = 0; c < classes; ++c) {
    sum += portable_exp(logits[c] - largest);
  }
  const float loss = portable_log(sum) - (logits[label] - largest);
  for (int c = 0; gradient != nullptr && c < classes; ++c) {
    const float probability = portable_exp(logits[c] - largest) / sum;
    gradient[c] = (probability - (c == label ? 1.0F : 0.0F)) / static_cast<float>(batch_size);
  }
  return {loss, best};
}

enum class Optimizer : int32_t { sgd, adamw };

// The optimiser's constants for one step, worked out on the host.
struct Update {
  Optimizer optimizer;
  float step_size;     // the learning rate; for AdamW over 1 - beta1^t
  float momentum;      // or beta1
  float weight_decay;  // SGD: the coefficient; AdamW: the factor 1 - lr * coefficient
  float beta2;
  float variance_scale;  // 1 / sqrt(1 - beta2^t)
  float epsilon;
};

// A moment that decays for ever would turn subnormal. This also turns -0 into +0, which is what
// lets a kernel skip or add terms that are zero.
JOBCTL_ANY_DEVICE float flush_tiny(float x) {
  return fabsf(x) < 1e-30F ? 0.0F : x;
}

JOBCTL_ANY_DEVICE void sgd_update(const Update& update, float gradient, float& weight,
                                  float& velocity) {
  gradient = fmaf(update.weight_decay, weight, gradient);
  velocity = flush_tiny(fmaf(update.momentum, velocity, gradient));
  weight = fmaf(-update.step_size, velocity, weight);
}

JOBCTL_ANY_DEVICE void adamw_update(const Update& update, float gradient, float& weight,
                                    float& mean, float& variance) {
  mean = flush_tiny(fmaf(update.momentum, mean, (1.0F - update.momentum) * gradient));
  variance = flush_tiny(fmaf(update.beta2, variance, (1.0F - update.beta2) * gradient * gradient));
  const float spread = fmaf(sqrtf(variance), update.variance_scale, update.epsilon);
  weight = fmaf(-update.step_size, mean / spread, weight * update.weight_decay);
}

// What the first layer sees of a stored value; `mean` and `scale` are its channel's.
JOBCTL_ANY_DEVICE float standardize(float stored, float mean, float scale) {
  return (stored - mean) * scale;
}

}  // namespace jobctl::trainer
