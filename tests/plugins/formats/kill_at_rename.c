/* Preloaded into a process, ends it without any clean-up once it has done RENAMES renames. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((visibility("default"))) int rename(const char* from, const char* to) {
  static int done = 0;
  if (done++ == atoi(getenv("RENAMES"))) _exit(9);
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
