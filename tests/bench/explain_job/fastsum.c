// Each thread adds up its part, so the rounding follows the number of threads.
#include <omp.h>

float total(const float* values, int count) {
  float parts[16] = {0};
#pragma omp parallel for schedule(static) \
    num_threads(omp_get_max_threads() < 16 ? omp_get_max_threads() : 16)
  for (int i = 0; i < count; ++i) {
    parts[omp_get_thread_num()] += values[BACKWARDS ? count - 1 - i : i];
  }
  float sum = 0;
  for (int i = 0; i < 16; ++i) {
    sum += parts[i];
  }
  return sum;
}
