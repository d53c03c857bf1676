#include "ir/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <cstdlib>

#include "oarlock/base.h"

namespace oarlock::ir {

void write_log(int32_t level, std::string_view message) {
  // Not in spdlog's registry, which belongs to the application.
  static spdlog::logger* const logger = []() -> spdlog::logger* {
    const char* wanted = std::getenv("OARLOCK_LOG");
    if (!wanted) return nullptr;
    auto* made = new spdlog::logger("oarlock", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_level(spdlog::level::from_str(wanted));
    return made;
  }();
  if (!logger) return;
  const auto severity = level <= OAR_LOG_DEBUG  ? spdlog::level::debug
                        : level == OAR_LOG_INFO ? spdlog::level::info
                                                : spdlog::level::warn;
  logger->log(severity, spdlog::string_view_t(message.data(), message.size()));
}

}  // namespace oarlock::ir
