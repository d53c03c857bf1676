// `oarlock conform`: the front end of sdk/conformance.

#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "conformance/conformance.hpp"
#include "oarlock/sdk/text.hpp"
#include "reports.hpp"

namespace oarlock::cli {
namespace {

using conformance::CheckResult;
using conformance::Report;

constexpr size_t kFindingsShown = 3;

std::string text_of(const CheckResult& check) {
  const size_t failed = check.findings.size();
  if (failed == 0 && check.passed == 0) return {};
  std::string text =
      cat(failed > 0 ? "FAIL  " : "ok    ", check.backend, check.backend.empty() ? "" : " ",
          check.name, ": ", check.passed, " passed");
  if (failed > 0) text += cat(", ", failed, " failed");
  if (check.declined > 0) text += cat(", ", check.declined, " declined");
  text += '\n';
  for (const auto& [example, problem] :
       std::span(check.findings).first(std::min(failed, kFindingsShown))) {
    if (!example.empty()) text += cat("      ", example, "\n");
    text += cat("        ", problem, "\n");
  }
  return text;
}

std::string text_of(const Report& report) {
  std::string text;
  size_t passed = 0, failed = 0;
  for (const CheckResult& check : report.checks) {
    text += text_of(check);
    passed += check.passed;
    failed += check.findings.size();
  }
  for (const std::string& kernel : report.untested_kernels) {
    text += cat("No case ran the kernel ", kernel, ".\n");
  }
  for (const auto& [backend, operators] : report.needed_kernels) {
    text += operators.empty() ? cat("The model runs wholly on ", backend, ".\n")
                              : cat("The model still needs these kernels of ", backend, ":\n");
    for (const auto& [op, count] : operators) text += cat("  ", op, " (", count, ")\n");
  }
  return cat(text, passed, " passed, ", failed, " failed\n");
}

std::string json_of(const Report& report) {
  using Json = nlohmann::ordered_json;
  Json checks = Json::array();
  for (const CheckResult& check : report.checks) {
    Json findings = Json::array();
    for (const auto& [example, problem] : check.findings) {
      findings.push_back({{"case", example}, {"problem", problem}});
    }
    checks.push_back({{"backend", check.backend},
                      {"name", check.name},
                      {"passed", check.passed},
                      {"declined", check.declined},
                      {"findings", findings}});
  }
  const Json json{{"passes", report.passes()},
                  {"checks", checks},
                  {"untested_kernels", report.untested_kernels},
                  {"needed_kernels", report.needed_kernels}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

int conform_command(const Arguments& arguments) {
  const Report report = conformance::conform({.plugin = arguments.name,
                                              .options = arguments.session.options,
                                              .only = arguments.only,
                                              .timeout = arguments.case_timeout,
                                              .model = arguments.model,
                                              .weights = arguments.weights,
                                              .shapes = arguments.session.shapes});
  print_text(arguments.json ? json_of(report) : text_of(report));
  return report.passes() ? 0 : 1;
}

}  // namespace oarlock::cli
