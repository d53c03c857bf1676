// The reports for programs. Keys may be added; those that are here keep their meaning.

#include <nlohmann/json.hpp>

#include "elements.hpp"
#include "oarlock/sdk/text.hpp"
#include "reports.hpp"

namespace oarlock::cli {
namespace {

using Json = nlohmann::ordered_json;

// A name in a model need not be UTF-8, and JSON must be.
std::string dump(const Json& json, int indent = 2) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json encode(const TensorInfo& info) {
  Json shape = Json::array();
  for (const int64_t size : info.shape) shape.push_back(size < 0 ? Json() : Json(size));
  return {{"name", info.name}, {"dtype", cat(info.dtype)}, {"shape", shape}};
}

Json encode(const Placement& placed) {
  return {{"op", placed.op},
          {"location", placed.location},
          {"backend", placed.backend},
          {"kernel", placed.kernel},
          {"is_fallback", placed.is_fallback}};
}

Json encode(const ProfileRow& row) {
  Json json = encode(row.placement);
  json.update({{"shapes", row.shapes},
               {"calls", row.calls},
               {"ms", row.ms},
               {"flops", row.flops},
               {"bytes", row.bytes},
               {"gflop_per_s", row.gflops_per_second()},
               {"gb_per_s", row.gigabytes_per_second()}});
  return json;
}

Json encode(const Comparison& output) {
  return {{"name", output.name}, {"difference", output.difference}, {"matches", output.matches}};
}

Json encode(const PluginInfo& plugin) {
  return {
      {"name", plugin.name},       {"version", plugin.version},   {"path", plugin.path.string()},
      {"error", plugin.error},     {"dialects", plugin.dialects}, {"formats", plugin.formats},
      {"passes", plugin.passes},   {"backends", plugin.backends}, {"interfaces", plugin.interfaces},
      {"options", plugin.options}, {"kernels", plugin.kernels}};
}

template <class Record>
Json encode(const std::vector<Record>& records) {
  Json list = Json::array();
  for (const Record& record : records) list.push_back(encode(record));
  return list;
}

struct ElementJson {
  Json operator()(std::complex<double> value) const { return {value.real(), value.imag()}; }
  Json operator()(auto value) const { return value; }
};

}  // namespace

std::string to_json(const RunReport& report) {
  Json outputs = encode(describe(report.outputs));
  for (size_t i = 0; report.with_values && i < outputs.size(); ++i) {
    const Tensor& tensor = report.outputs[i].second;
    Json& values = outputs[i]["values"] = Json::array();
    for (int64_t index = 0, size = tensor.size(); index < size; ++index) {
      values.push_back(std::visit(ElementJson(), element_at(tensor, index)));
    }
  }
  return dump({{"outputs", outputs}}, -1);
}

std::string to_json(const InspectReport& report) {
  Json json{{"inputs", encode(report.inputs)},
            {"outputs", encode(report.outputs)},
            {"parameter_count", report.parameter_count},
            {"parameter_bytes", report.parameter_bytes},
            {"operators", report.operators},
            {"unknown_operators", report.unknown_operators}};
  if (report.placement) json["placement"] = encode(*report.placement);
  if (report.text) json["text"] = *report.text;
  return dump(json);
}

std::string to_json(const BenchReport& report) {
  Json json{{"inputs", encode(report.inputs)},
            {"device", report.device},
            {"threads", report.threads},
            {"runs", report.runs},
            {"load_ms", report.load_ms},
            {"first_run_ms", report.first_run_ms},
            {"min_ms", report.min_ms},
            {"median_ms", report.median_ms},
            {"p99_ms", report.p99_ms},
            {"working_bytes", report.working_bytes},
            {"peak_resident_bytes", report.peak_resident_bytes}};
  if (report.profile) {
    json["operations"] = encode(report.profile->operations);
    json["kernels"] = encode(report.profile->kernels);
  }
  return dump(json);
}

std::string to_json(const CheckReport& report) {
  Json json{{"tolerance", report.tolerance},
            {"outputs", encode(report.outputs)},
            {"first_to_differ", nullptr}};
  if (report.culprit) {
    json["first_to_differ"] = {{"index", report.culprit->index},
                               {"op", report.culprit->operation.name},
                               {"location", report.culprit->operation.location},
                               {"difference", report.culprit->difference}};
  }
  return dump(json);
}

std::string to_json(const PathsReport& report) {
  Json json;
  for (const auto& [name, folder] : report.folders) json[name] = folder;
  return dump(json);
}

std::string to_json(const PluginsReport& report) { return dump({{"plugins", encode(report)}}); }

std::string to_trace(const std::vector<ProfileEvent>& events) {
  const auto microseconds = [](int64_t ns) { return static_cast<double>(ns) / 1e3; };
  Json slices = Json::array();
  for (const ProfileEvent& event : events) {
    Json details = encode(event.placement);
    details.update({{"shapes", event.shapes}, {"flops", event.flops}, {"bytes", event.bytes}});
    slices.push_back({{"name", event.placement.op},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", 1},
                      {"ts", microseconds(event.start_ns - events.front().start_ns)},
                      {"dur", microseconds(event.duration_ns)},
                      {"args", details}});
  }
  return dump({{"traceEvents", slices}}, -1);
}

}  // namespace oarlock::cli
