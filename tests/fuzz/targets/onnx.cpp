#include <sys/inotify.h>
#include <unistd.h>

#include <array>

#include "harness.hpp"
#include "models.hpp"
#include "mutators.hpp"

namespace oarlock::fuzz {
namespace {

namespace fs = std::filesystem;

// A model's folder with external data, and links to a file beside it that nothing may open.
class Folder {
 public:
  Folder() : path_(scratch_folder() / "model"), watch_(inotify_init1(IN_NONBLOCK)) {
    const fs::path outside = scratch_folder() / "model_outside";
    fs::create_directories(path_ / "data");
    for (const fs::path& file : {path_ / "data/w", outside}) write_file(file, std::string(64, 1));
    fs::create_symlink(outside, path_ / "link");
    fs::create_directory_symlink("..", path_ / "up");
    if (inotify_add_watch(watch_, outside.c_str(), IN_OPEN) < 0) report("cannot watch a file");
  }

  void test(std::string_view input) const {
    write_file(path_ / "m.onnx", input);
    attempt([&] { exercise(load_program(path_ / "m.onnx"), input, {".oar"}); });
    std::array<char, 4096> events{};
    if (read(watch_, events.data(), events.size()) > 0) report("it reads outside its folder");
  }

 private:
  fs::path path_;
  int watch_;
};

}  // namespace

void test(std::string_view input) {
  static const Folder folder;
  // Files are slow, and only external data needs them.
  if (input.find("location") != input.npos) return folder.test(input);
  exercise(load_program(as_bytes(input)), input, {".onnx", ".oir"});
}

std::string mutate(std::string input, std::string_view other, Random& random) {
  return mutate_protobuf(std::move(input), other, random);
}

}  // namespace oarlock::fuzz
