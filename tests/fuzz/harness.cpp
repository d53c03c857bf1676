// The entry points that libFuzzer and the sanitizers call.
#include "harness.hpp"

#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "oarlock/plugins.hpp"
#include "oarlock/sdk/text.hpp"

extern "C" void __ubsan_get_current_report_data(const char** kind, const char** message,
                                                const char** file, unsigned* line, unsigned* column,
                                                char** address);

namespace oarlock::fuzz {
namespace {

// Of the processor: libFuzzer's own timeout reads the clock, and so blames inputs for a busy
// machine.
constexpr time_t kHangSeconds = 10;

std::string_view current_input;
std::string last_partner;

void abort_on_hang(int) {
  constexpr std::string_view kMessage = "ERROR: this input hangs\n";
  std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  std::abort();
}

void set_hang_timer(time_t seconds) {
  const itimerval timer{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

// Keeps the first input of each `kind`.
void save_finding(std::string_view kind, std::string_view what) {
  const char* folder = std::getenv("OARLOCK_FUZZ_FINDINGS");
  if (!folder) {
    std::fprintf(stderr, "ERROR: %s\n", std::string(what).c_str());
    std::abort();
  }
  const std::string path = cat(folder, "/report-", std::hash<std::string_view>()(kind) >> 32);
  if (std::filesystem::exists(path)) return;
  std::ofstream(path, std::ios::binary) << current_input;
  std::ofstream(path + ".txt") << what << '\n';
}

size_t mutate_in_place(std::string_view input, uint8_t* out, size_t max_size, unsigned seed) {
  Random random(seed);
  const std::string mutated = mutate(std::string(input), last_partner, random);
  if (mutated.size() > max_size) return 0;
  std::ranges::copy(mutated, out);
  return mutated.size();
}

std::string_view as_text(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace

void report(std::string_view what) {
  // Numbers and quoted names vary from one input to the next.
  std::string kind;
  bool is_quoted = false;
  for (const char letter : what) {
    is_quoted ^= letter == '\'';
    if (!is_quoted && (letter < '0' || letter > '9')) kind += letter;
  }
  save_finding(kind, what);
}

bool attempt(const std::function<void()>& body) {
  try {
    body();
    return true;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kInternal) report(cat("internal error: ", error.what()));
    if (std::getenv("OARLOCK_FUZZ_ERRORS")) std::fprintf(stderr, "refused: %s\n", error.what());
  } catch (const std::bad_alloc&) {
    // The C++ API may say "out of memory" this way too.
  } catch (const std::exception& error) {
    report(cat("foreign exception: ", error.what()));
  }
  return false;
}

const std::filesystem::path& scratch_folder() {
  static const struct Folder {
    Folder() { std::filesystem::create_directories(path); }
    ~Folder() { std::filesystem::remove_all(path); }
    std::filesystem::path path =
        std::filesystem::temp_directory_path() / cat("oarlock-fuzz-", getpid());
  } folder;
  return folder.path;
}

#pragma GCC visibility push(default)
extern "C" {

// A small quarantine and short traces keep the loop quick.
const char* __asan_default_options() {
  return "allocator_may_return_null=1:max_allocation_size_mb=64:quarantine_size_mb=32:"
         "malloc_context_size=8:detect_stack_use_after_return=0";
}

// UBSan reports each place once, and goes on.
void __ubsan_on_report() {
  const char *kind = nullptr, *message = nullptr, *file = nullptr;
  unsigned line = 0, column = 0;
  char* address = nullptr;
  __ubsan_get_current_report_data(&kind, &message, &file, &line, &column, &address);
  const std::string place = cat(file, ':', line, ':', column);
  save_finding(place, cat(place, ": ", message));
}

int LLVMFuzzerInitialize(int*, char***) {
  // libFuzzer counts the coverage of only those libraries that are loaded when it starts.
  for (const PluginInfo& plugin : plugins()) {
    if (plugin.error.empty()) continue;
    // Every input that needs it would be refused, which looks like a clean run.
    std::fprintf(stderr, "ERROR: %s\n", plugin.error.c_str());
    std::abort();
  }
  std::signal(SIGPROF, abort_on_hang);
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  current_input = as_text(data, size);
  set_hang_timer(kHangSeconds);
  attempt([] { test(current_input); });
  set_hang_timer(0);
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  return mutate_in_place(as_text(data, size), data, max_size, seed);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* other,
                                 size_t other_size, uint8_t* out, size_t max_size, unsigned seed) {
  last_partner = as_text(other, other_size);
  return mutate_in_place(as_text(data, size), out, max_size, seed);
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace oarlock::fuzz
