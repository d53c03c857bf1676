// Prints the GFLOP/s of float32 multiply-adds that one core reaches in the widest vectors it was
// compiled for: the best of many short trials.

#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

typedef float Vector __attribute__((vector_size(VECTOR_BYTES)));

// Enough independent sums to hide an FMA's latency, and few enough for 16 registers.
enum { kSums = 12, kSteps = 2000000, kTrials = 50 };

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static volatile float unknown = 0.5F;

static double trial(void) {
  const Vector half = (Vector){0} + unknown;
  Vector sums[kSums];
  for (int i = 0; i < kSums; ++i) sums[i] = half * (float)i;
  const double start = seconds();
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (int i = 0; i < kSums; ++i) sums[i] = sums[i] * half + half;
  }
  for (int i = 0; i < kSums; ++i) unknown = sums[i][0] / 2;
  return 2.0 * VECTOR_BYTES / sizeof(float) * kSums * kSteps / (seconds() - start) / 1e9;
}

int main(void) {
  double best = 0;
  for (int i = 0; i < kTrials; ++i) {
    const double rate = trial();
    if (rate > best) best = rate;
  }
  printf("%.1f\n", best);
  return 0;
}
