// Runs a grid on the host, one block at a time and one thread at a time. A thread runs until it
// ends or must wait for others. Only a thread that waits keeps a stack of its own.
#pragma once

#include <cstddef>
#include <cstdint>

namespace oarlock::gpu::emulator {

// A compiled kernel.
struct Entry {
  const char* name;
  // Runs the current thread, and each further one that `start_next_thread` gives.
  void (*run_threads)(const void* parameters, void* shared);
  void (*clear_padding)(void* parameters);
  size_t parameter_bytes;
  size_t shared_bytes;
};

// Of the thread that is running. One kernel runs at a time in a process.
struct Position {
  int thread;
  int block[3];
  int grid[3];
  int warp_size;
};

#pragma GCC visibility push(default)
extern Position position;

bool start_next_thread();
void wait_for_block();
// Waits for the warp, and gives the word of `lane`.
uint32_t exchange(uint32_t word, int lane);
#pragma GCC visibility pop

struct Launch {
  const Entry* entry;
  int grid[3];
  int threads;
  int warp_size;
  // Takes blocks and threads from the last to the first. A missing barrier fails in one order.
  bool backwards;
};

// False if threads are left waiting for others that never come.
bool run_grid(const Launch& launch, const void* parameters);

}  // namespace oarlock::gpu::emulator
