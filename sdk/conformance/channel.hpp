// What the child that runs the checks tells its parent. It names each case before it starts, so
// that the parent can blame a crash or a hang on it.
#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace oarlock::conformance {

// Beside each are its fields.
enum class Event : char {
  kCheck = 'a',   // Backend, name.
  kCase,          // Label.
  kPassed,        //
  kDeclined,      //
  kFinding,       // Problem.
  kKernel,        // "backend/operator", which the plugin registers.
  kKernelTested,  // "backend/operator".
  kModelPlaced,   // Backend.
  kKernelNeeded,  // Backend, operator.
  kBadSettings,   // Message.
  kFinished,
};

struct Message {
  Event event;
  std::array<std::string, 2> fields;
};

// The child's end of a pipe.
class Reporter {
 public:
  explicit Reporter(int pipe) : pipe_(pipe) {}
  void send(Event event, std::string_view first = {}, std::string_view second = {}) const;
  // Ends a case. It has passed if there is no problem.
  void verdict(const std::string& problem) const {
    send(problem.empty() ? Event::kPassed : Event::kFinding, problem);
  }

 private:
  int pipe_;
};

// The parent's end.
class Listener {
 public:
  Listener(int pipe, std::chrono::seconds timeout) : pipe_(pipe), timeout_(timeout) {}
  // Gives nothing once the child has ended, or has been silent for too long.
  std::optional<Message> receive();
  bool timed_out() const { return timed_out_; }

 private:
  std::optional<std::string> next_field();

  int pipe_;
  std::chrono::seconds timeout_;
  std::string pending_;
  bool timed_out_ = false;
};

}  // namespace oarlock::conformance
