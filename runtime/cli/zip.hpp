// The part of the zip format that .npz files use: stored and deflated members, with Zip64.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace oarlock::cli {

inline constexpr std::string_view kZipMagic = "PK";

struct ZipMember {
  std::string name;
  std::string contents;
};

std::vector<ZipMember> parse_zip(std::string_view bytes);
std::string format_zip(const std::vector<ZipMember>& members);

}  // namespace oarlock::cli
