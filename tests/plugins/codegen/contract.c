/* Checks what a generated header promises, through its C functions. MODEL is their prefix, and the
 * argument is the file of the self-test's samples. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define JOIN(a, b) a##_##b
#define NAME(a, b) JOIN(a, b)
#define API(name) NAME(MODEL, name)
#define CHECK(condition) \
  if (!(condition)) fprintf(stderr, "failed: %s; %s\n", #condition, API(last_error)()), exit(1)

enum { kThreads = 3, kGuard = 4096, kPattern = 0xff /* As a float, NaN. */ };

static size_t allocations;

void* __libc_malloc(size_t bytes);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* memory, size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);

void* malloc(size_t bytes) { return ++allocations, __libc_malloc(bytes); }
void* calloc(size_t count, size_t size) { return ++allocations, __libc_calloc(count, size); }
void* realloc(void* memory, size_t bytes) { return ++allocations, __libc_realloc(memory, bytes); }
void* aligned_alloc(size_t alignment, size_t bytes) {
  return ++allocations, __libc_memalign(alignment, bytes);
}
int posix_memalign(void** out, size_t alignment, size_t bytes) {
  return (*out = aligned_alloc(alignment, bytes)) ? 0 : ENOMEM;
}

/* A legal order that no pool would choose. */
static void backwards(void* context, size_t count, void (*task)(void*, size_t, size_t),
                      void* data) {
  (void)context;
  while (count-- > 0) task(data, count, count % kThreads);
}

static void* read_sample(FILE* samples, const API(port) * port) {
  void* memory = malloc(port->bytes + 1);
  CHECK(fread(memory, 1, port->bytes, samples) == port->bytes);
  CHECK(fseek(samples, (long)(-port->bytes % 64), SEEK_CUR) == 0);
  return memory;
}

static void check_variant(MODEL* plain, MODEL* threaded, int variant, FILE* samples) {
  const API(port)* ports = API(outputs)(variant);
  const void* inputs[API(input_count) + 1] = {0};
  void *first[API(output_count)], *second[API(output_count)];
  for (int i = 0; i < API(input_count); ++i)
    inputs[i] = read_sample(samples, API(inputs)(variant) + i);
  for (int i = 0; i < API(output_count); ++i) {
    first[i] = memset(read_sample(samples, ports + i), 0, ports[i].bytes);
    second[i] = memset(malloc(ports[i].bytes + 1), kPattern, ports[i].bytes);
  }
  const size_t before = allocations;
  CHECK(API(run_arrays)(plain, inputs, first, variant) == 0);
  CHECK(API(run_arrays)(threaded, inputs, second, variant) == 0);
  CHECK(allocations == before);
  for (int i = 0; i < API(output_count); ++i)
    CHECK(memcmp(first[i], second[i], ports[i].bytes) == 0);
}

int main(int argc, char** argv) {
  FILE* samples = argc == 2 ? fopen(argv[1], "rb") : NULL;
  CHECK(samples);
  const size_t before = allocations;
  MODEL* plain = API(create)(NULL);
  CHECK(plain && allocations > before);

  API(options) options = {.threads = kThreads, .external_arena = true};
  CHECK(!API(create)(&options) && strstr(API(last_error)(), "parallel_for"));
  options.parallel_for = backwards;
  MODEL* threaded = API(create)(&options);
  const size_t bytes = API(arena_bytes)(threaded);
  unsigned char* arena = memset(aligned_alloc(64, bytes + kGuard), kPattern, bytes + kGuard);
  CHECK(API(set_arena)(threaded, arena + 4, bytes) != 0 && strstr(API(last_error)(), "aligned"));
  CHECK(bytes == 0 || API(set_arena)(threaded, arena, bytes - 1) != 0);
  CHECK(API(set_arena)(threaded, arena, bytes) == 0);

  for (int i = 0; i < API(variant_count); ++i) check_variant(plain, threaded, i, samples);
  for (size_t i = 0; i < kGuard; ++i) CHECK(arena[bytes + i] == kPattern);
  CHECK(API(run_arrays)(plain, NULL, NULL, 0) != 0 && strstr(API(last_error)(), "null"));
  CHECK(API(run_arrays)(plain, NULL, NULL, -1) != 0 && strstr(API(last_error)(), "no variant"));
  CHECK(!API(inputs)(API(variant_count)));
  API(destroy)(plain);
  API(destroy)(threaded);
  return 0;
}
