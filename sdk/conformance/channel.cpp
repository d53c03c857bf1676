#include "channel.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

namespace oarlock::conformance {

// A message is three fields, each ended by a NUL. The first is the event.
void Reporter::send(Event event, std::string_view first, std::string_view second) const {
  std::string bytes{static_cast<char>(event), '\0'};
  for (const std::string_view field : {first, second}) {
    bytes.append(field.substr(0, field.find('\0'))).push_back('\0');
  }
  for (std::string_view left = bytes; !left.empty();) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(pipe_, left.data(), left.size()));
    if (written < 0) _exit(1);
    left.remove_prefix(written);
  }
}

std::optional<Message> Listener::receive() {
  const auto event = next_field();
  const auto first = event ? next_field() : std::nullopt;
  const auto second = first ? next_field() : std::nullopt;
  if (!second) return std::nullopt;
  return Message{static_cast<Event>((*event)[0]), {*first, *second}};
}

std::optional<std::string> Listener::next_field() {
  const auto milliseconds = static_cast<int>(std::min<int64_t>(timeout_.count() * 1000, INT_MAX));
  while (pending_.find('\0') == std::string::npos) {
    pollfd readable{pipe_, POLLIN};
    timed_out_ = TEMP_FAILURE_RETRY(poll(&readable, 1, milliseconds)) == 0;
    char chunk[4096];
    const ssize_t size = timed_out_ ? 0 : TEMP_FAILURE_RETRY(read(pipe_, chunk, sizeof chunk));
    if (size <= 0) return std::nullopt;
    pending_.append(chunk, size);
  }
  std::string field = pending_.c_str();
  pending_.erase(0, field.size() + 1);
  return field;
}

}  // namespace oarlock::conformance
