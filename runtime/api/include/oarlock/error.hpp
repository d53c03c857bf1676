// The exception that every function of the application API throws.
#pragma once

#include <stdexcept>
#include <string>

#define OARLOCK_API __attribute__((visibility("default")))

namespace oarlock {

enum class ErrorCode {
  kInvalid = 1,  // The model, an input or an argument is wrong.
  kNotFound,     // A file, plugin or name does not exist.
  kUnsupported,  // Valid, but nothing that is loaded can do it.
  kOutOfMemory,
  kCancelled,
  kIo,
  kDevice,
  kInternal,
};

class OARLOCK_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : runtime_error(message), code_(code) {}
  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace oarlock
