// Replaces the process's allocator with one that counts blocks, and fails on request.
#pragma once

#include <cstdint>

// This many of the calling thread's allocations work, and the next fails. With `lasting`, all the
// later ones fail too.
void fail_allocation_after(int64_t count, bool lasting);
// Gives whether one failed.
bool stop_failing_allocations();

// Always 0 under ASan, which finds leaks by itself.
int64_t live_blocks();
