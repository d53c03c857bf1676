// A folder that is written whole or not at all, and never over a file that somebody else wrote.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace oarlock::api {

class GeneratedFolder {
 public:
  // Fails if the folder holds anything but what an earlier commit left there.
  explicit GeneratedFolder(const std::filesystem::path& folder);
  GeneratedFolder(const GeneratedFolder&) = delete;
  ~GeneratedFolder();

  void write(const std::filesystem::path& relative, std::string_view contents);
  void commit();

 private:
  void require_only_generated_files() const;

  std::filesystem::path folder_;
  std::filesystem::path staging_;  // Empty until the first file.
  std::string manifest_;
};

}  // namespace oarlock::api
