// For code in this process that works as a plugin does, through the C ABI: language bindings, and
// applications with a dialect of their own.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "oarlock/plugin.h"
#include "oarlock/program.hpp"

namespace oarlock {

// What a plugin's `oar_plugin_query` is given.
OARLOCK_API const oar_host& plugin_host();

// Registers all or nothing, and throws the reason for nothing. It replaces what an earlier call
// registered under this name: sessions that exist keep the old records, and new ones get the new.
OARLOCK_API void register_plugin(const std::string& name,
                                 const std::function<oar_error*(oar_registrar*)>& register_all);

// An error for a callback to return. Where it would become an oarlock::Error, `raise` is called
// instead with the whole message, and what that throws reaches the application.
OARLOCK_API oar_error* error_with_cause(ErrorCode code, std::string_view message,
                                        std::function<void(std::string_view message)> raise);
// Takes an error of the C ABI, and throws it as this API does.
[[noreturn]] OARLOCK_API void throw_error(oar_error* error);

// Throws if a value is used where it is not visible, a region lacks its end, and the like.
OARLOCK_API void verify_program(const oar_program* program);

// A private copy of a program, to read and edit through the C ABI. Its handles live as long as it.
class OARLOCK_API Draft {
 public:
  Draft();  // Of an empty program.
  explicit Draft(const Program& program);
  ~Draft();

  oar_builder* builder() const;
  // Verifies the draft and gives a copy of it.
  Program finish() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace oarlock
