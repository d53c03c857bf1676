// The host's function table, and errors on both sides of it: exceptions here, objects in the ABI.
#pragma once

#include <exception>
#include <new>
#include <string>
#include <utility>

#include "oarlock/plugin.h"
#include "oarlock/sdk/text.hpp"

namespace oarlock::sdk {

// Set by OARLOCK_PLUGIN. Hidden, so that each plugin has its own.
[[gnu::visibility("hidden")]] inline const oar_host* host = nullptr;

class Error : public std::exception {
 public:
  explicit Error(oar_error* owned) : error_(owned) {}
  Error(int32_t code, std::string_view message)
      : error_(host->base->error_new(code, to_abi(message), nullptr, nullptr)) {}
  Error(const Error& other) : Error(other.code(), other.what()) {}
  Error(Error&& other) noexcept : error_(other.release()) {}
  Error& operator=(const Error&) = delete;
  ~Error() override {
    if (error_) host->base->error_free(error_);
  }

  int32_t code() const { return host->base->error_code(error_); }
  const char* what() const noexcept override { return host->base->error_message(error_); }
  // For a catch block that knows more: add it, then `throw;`.
  void add_context(std::string_view context) {
    error_ = host->base->error_add_context(error_, to_abi(context));
  }
  oar_error* release() { return std::exchange(error_, nullptr); }

 private:
  oar_error* error_;
};

[[noreturn, gnu::cold, gnu::noinline]] inline void raise(int32_t code, const std::string& message) {
  throw Error(code, message);
}

// The host puts the operator or file before the message.
template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  raise(OAR_ERROR_INVALID, cat(parts...));
}

template <class... Parts>
[[noreturn]] void unsupported(const Parts&... parts) {
  raise(OAR_ERROR_UNSUPPORTED, cat(parts...));
}

// The parts are joined only on failure.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    fail(parts...);
  }
}

inline void check(oar_error* error) {
  if (error) [[unlikely]] {
    throw Error(error);
  }
}

// Only inside a catch block.
[[gnu::cold, gnu::noinline]] inline oar_error* current_error() noexcept {
  try {
    throw;
  } catch (Error& error) {
    return error.release();
  } catch (const std::bad_alloc&) {
    return Error(OAR_ERROR_MEMORY, "out of memory").release();
  } catch (const std::exception& error) {
    return Error(OAR_ERROR_INTERNAL, error.what()).release();
  } catch (...) {
    return Error(OAR_ERROR_INTERNAL, "unknown exception").release();
  }
}

// Runs `body` for a caller across the ABI.
template <class Body>
oar_error* guard(Body&& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (...) {
    return current_error();
  }
}

template <class... Parts>
void log(int32_t level, const Parts&... parts) {
  host->base->log(level, to_abi(std::string_view(cat(parts...))));
}

}  // namespace oarlock::sdk
