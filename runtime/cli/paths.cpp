// `oarlock paths`: where build systems find the SDK.

#include "paths.hpp"

#include "commands.hpp"
#include "oarlock/sdk/text.hpp"
#include "reports.hpp"

namespace oarlock::cli {

namespace fs = std::filesystem;

fs::path install_prefix() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

int paths_command(const Arguments& arguments) {
  const fs::path prefix = install_prefix();
  PathsReport report{{{"prefix", prefix},
                      {"include", prefix / "include"},
                      {"lib", prefix / "lib"},
                      {"cmake", prefix / "lib/cmake/oarlock"},
                      {"pkgconfig", prefix / "lib/pkgconfig"},
                      {"plugins", prefix / "lib/oarlock/plugins"},
                      {"examples", prefix / "share/oarlock/examples"}}};
  if (!arguments.name.empty()) {
    std::erase_if(report.folders, [&](const auto& each) { return each.first != arguments.name; });
    if (report.folders.empty()) {
      throw UsageError(
          cat("there is no folder '", arguments.name, "'; `oarlock paths` lists them"));
    }
  }
  if (arguments.name.empty() || arguments.json) {
    print(report, arguments.json);
  } else {
    print_text(report.folders[0].second + '\n');
  }
  return 0;
}

}  // namespace oarlock::cli
