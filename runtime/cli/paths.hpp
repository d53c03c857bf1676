// The folders of this install.
#pragma once

#include <filesystem>

namespace oarlock::cli {

// Holds bin/, lib/, include/ and share/. In a wheel it is the package's folder.
std::filesystem::path install_prefix();

}  // namespace oarlock::cli
