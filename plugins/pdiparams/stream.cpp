#include "stream.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "oarlock/sdk/error.hpp"

namespace oarlock::pdiparams {
namespace {

[[noreturn]] void raise_system_error(int number) {
  sdk::raise(number == ENOENT ? OAR_ERROR_NOT_FOUND : OAR_ERROR_IO,
             std::generic_category().message(number));
}

}  // namespace

Stream Stream::open(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) raise_system_error(errno);
  struct stat status{};
  if (::fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor);
    sdk::raise(OAR_ERROR_IO, "it is not a regular file");
  }
  return {descriptor, nullptr, static_cast<uint64_t>(status.st_size)};
}

Stream::~Stream() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void Stream::expect(uint64_t size) const {
  sdk::require(size <= remaining(), "the file is truncated: it ends after ", size_,
               " bytes, inside a part of ", size, " bytes that starts at ", position_);
}

void Stream::read(void* out, uint64_t size) {
  expect(size);
  copy(static_cast<char*>(out), size);
  position_ += size;
}

std::string Stream::read(uint64_t size) {
  expect(size);
  std::string bytes = peek(size);
  position_ += size;
  return bytes;
}

std::string Stream::peek(uint64_t size) const {
  std::string bytes(std::min(size, remaining()), '\0');
  copy(bytes.data(), bytes.size());
  return bytes;
}

void Stream::copy(char* out, uint64_t size) const {
  if (descriptor_ < 0) {
    std::copy_n(memory_ + position_, size, out);
    return;
  }
  if (size > window_.size()) return copy_from_file(out, size);
  if (position_ + size > window_end_) {
    const uint64_t ahead = std::min<uint64_t>(window_.size(), remaining());
    window_end_ = 0;
    copy_from_file(window_.data(), ahead);
    window_start_ = position_;
    window_end_ = position_ + ahead;
  }
  std::copy_n(window_.data() + (position_ - window_start_), size, out);
}

void Stream::copy_from_file(char* out, uint64_t size) const {
  for (uint64_t done = 0; done < size;) {
    const ssize_t count =
        ::pread(descriptor_, out + done, size - done, static_cast<off_t>(position_ + done));
    if (count < 0 && errno != EINTR) raise_system_error(errno);
    sdk::require(count != 0, "the file was truncated while it was read");
    done += std::max<ssize_t>(count, 0);
  }
}

}  // namespace oarlock::pdiparams
