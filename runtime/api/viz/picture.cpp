// Rendering with Graphviz.
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "oarlock/sdk/text.hpp"
#include "oarlock/viz.hpp"

namespace oarlock::viz {
namespace {

[[noreturn]] void fail_with(std::string_view what, int code) {
  throw Error(ErrorCode::kIo, cat(what, ": ", std::generic_category().message(code)));
}

// Unlike a pipe, it never makes either side wait.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view contents = {})
      : descriptor_(memfd_create("viz", MFD_CLOEXEC)) {
    if (descriptor_ < 0) fail_with("cannot make a file for Graphviz", errno);
    if (pwrite(descriptor_, contents.data(), contents.size(), 0) != std::ssize(contents)) {
      close(descriptor_);
      fail_with("cannot write a file for Graphviz", ENOSPC);
    }
  }
  MemoryFile(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  std::string contents() const {
    std::string bytes(lseek(descriptor_, 0, SEEK_END), '\0');
    if (pread(descriptor_, bytes.data(), bytes.size(), 0) != std::ssize(bytes))
      fail_with("cannot read what Graphviz wrote", EIO);
    return bytes;
  }

 private:
  int descriptor_;
};

std::string render(const std::string& dot, std::string_view format) {
  const MemoryFile input(dot), output, messages;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, messages.descriptor(), STDERR_FILENO);
  std::string program = "dot", option = cat("-T", format);
  char* const arguments[] = {program.data(), option.data(), nullptr};
  pid_t child = 0;
  const int code = posix_spawnp(&child, program.c_str(), &actions, nullptr, arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0)
    fail_with("cannot run Graphviz's dot; install graphviz, or save a .dot file", code);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0) throw Error(ErrorCode::kIo, cat("Graphviz's dot failed: ", messages.contents()));
  return output.contents();
}

}  // namespace

std::string Picture::svg() const { return render(dot(), "svg"); }

void Picture::save(const std::filesystem::path& path) const {
  const std::string ending = path.extension();
  if (ending == ".dot") return write_file(path, dot());
  if (ending != ".svg" && ending != ".png" && ending != ".pdf") {
    throw Error(ErrorCode::kInvalid,
                cat(path.string(), ": a picture's file ends in .dot, .svg, .png or .pdf"));
  }
  write_file(path, render(dot(), ending.substr(1)));
}

}  // namespace oarlock::viz
