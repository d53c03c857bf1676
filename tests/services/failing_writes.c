/* Preloaded into a process, fails one of the calls that make a file, as a full disk does. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

/* So many calls work and the next fails, which makes this negative. */
int writes_until_failure = -1;

__attribute__((constructor)) static void read_environment(void) {
  const char* count = getenv("WRITES_UNTIL_FAILURE");
  if (count) writes_until_failure = atoi(count);
}

static int fails(void) {
  if (writes_until_failure < 0 || writes_until_failure-- > 0) return 0;
  errno = ENOSPC;
  return 1;
}

static int fails_for(int descriptor) { return descriptor > STDERR_FILENO && fails(); }

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

FILE* fopen(const char* path, const char* mode) {
  return mode[0] == 'w' && fails() ? NULL : REAL(fopen)(path, mode);
}

size_t fwrite(const void* data, size_t size, size_t count, FILE* file) {
  return fails_for(fileno(file)) ? 0 : REAL(fwrite)(data, size, count, file);
}

int fflush(FILE* file) { return file && fails_for(fileno(file)) ? EOF : REAL(fflush)(file); }

ssize_t write(int descriptor, const void* data, size_t size) {
  return fails_for(descriptor) ? -1 : REAL(write)(descriptor, data, size);
}

ssize_t writev(int descriptor, const struct iovec* parts, int count) {
  return fails_for(descriptor) ? -1 : REAL(writev)(descriptor, parts, count);
}

ssize_t sendfile(int to, int from, off_t* offset, size_t size) {
  return fails() ? -1 : REAL(sendfile)(to, from, offset, size);
}

int fsync(int descriptor) { return fails() ? -1 : REAL(fsync)(descriptor); }

int rename(const char* from, const char* to) { return fails() ? -1 : REAL(rename)(from, to); }
