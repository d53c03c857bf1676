#include "plugin/formats.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <functional>
#include <set>

#include "ir/parser.hpp"
#include "ir/printer.hpp"
#include "ir/verifier.hpp"
#include "oarlock/export.h"
#include "oarlock/format_limits.h"
#include "oarlock/sdk/user_files.hpp"
#include "plugin/files.hpp"
#include "plugin/host.hpp"
#include "plugin/parameters.hpp"
#include "plugin/registry.hpp"

namespace oarlock::plugin {
namespace {

namespace fs = std::filesystem;
using namespace ir;
using namespace std::string_view_literals;

constexpr size_t kHeadBytes = 64 << 10;
constexpr int kMaxReadAttempts = 16;
constexpr size_t kPaddingBytes = 64;
constexpr size_t kMaxGraphBytes = size_t{8} << 30;

std::vector<const FormatRecord*> formats() {
  static const FormatRecord& text_form = *new FormatRecord{
      "oir",
      {".oir"},
      {.probe = [](void*,
                   oar_string head) { return looks_like_text_form(from_abi(head)) ? 50 : 0; },
       .read =
           [](void*, const oar_source* source, Builder* builder) {
             return guard([&] { parse_program(from_abi(source->bytes), *builder); });
           },
       .write =
           [](void*, const Program* program, oar_sink* sink) {
             return guard([&] {
               const std::string text = print_program(*program, Elements::kAll);
               check(sink->append(sink, sink->path, text.data(), text.size()));
             });
           }}};
  std::vector<const FormatRecord*> all = all_formats();
  all.push_back(&text_form);
  return all;
}

// A suffix that starts with a slash is a whole name, which is only ever read.
bool has_suffix(const FormatRecord& format, const fs::path& path, bool whole_names = true) {
  const std::string name = cat(whole_names ? "/" : "", path.native());
  return std::ranges::any_of(format.suffixes,
                             [&](const std::string& suffix) { return name.ends_with(suffix); });
}

int32_t score(const FormatRecord& format, std::string_view head) {
  return format.def.read && format.def.probe ? format.def.probe(format.def.data, to_abi(head)) : 0;
}

std::string list_suffixes(bool of_writers) {
  std::set<std::string> suffixes;
  for (const FormatRecord* format : formats()) {
    if (of_writers ? !format->def.write : !format->def.read) continue;
    std::ranges::copy_if(format->suffixes, std::inserter(suffixes, suffixes.end()),
                         [](const std::string& suffix) { return !suffix.starts_with('/'); });
  }
  return cat("the loaded plugins ", of_writers ? "write " : "read ", comma_separated(suffixes),
             note_on_skipped_plugins());
}

// Files that have a reader's suffix. Those that the reader also recognises win over the others.
fs::path choose_graph_file(const fs::path& model, const std::set<fs::path>& candidates) {
  std::vector<std::string> named;
  std::vector<std::string> recognised;
  const std::vector<const FormatRecord*> all = formats();
  for (const fs::path& file : candidates) {
    const auto format = std::ranges::find_if(all, [&](const FormatRecord* record) {
      return record->def.read && has_suffix(*record, file);
    });
    if (format == all.end() || !fs::is_regular_file(file)) continue;
    named.push_back(file);
    if (score(**format, read_file(file, kHeadBytes)) > 0) recognised.push_back(file);
  }
  const std::vector<std::string>& best = recognised.empty() ? named : recognised;
  require(best.size() <= 1, model.string(), " could mean any of ", comma_separated(best),
          "; name one of them");
  return best.empty() ? "" : best[0];
}

// A model's archive may still be packed, or may have made a folder of its own.
std::string advice_on(const fs::path& model, std::set<fs::path> near) {
  for (const char* ending : {".tar", ".tar.gz", ".zip"}) near.insert(model.native() + ending);
  for (const fs::path& path : near) {
    if (fs::is_directory(path)) return cat("name the model's own folder, such as ", path.string());
    const bool is_archive =
        std::set<fs::path>{".tar", ".gz", ".tgz", ".zip"}.contains(path.extension());
    if (is_archive && fs::exists(path)) return cat("unpack the archive ", path.string(), " first");
  }
  return list_suffixes(false);
}

fs::path find_graph_file(const fs::path& model) {
  require(!model.empty() && model.native().find('\0') == std::string::npos,
          "the model's path is empty or holds a NUL");
  if (fs::is_regular_file(model)) return model;
  std::set<fs::path> candidates;
  const bool is_folder = fs::is_directory(model);
  if (!is_folder && !model.has_filename()) return find_graph_file(model.parent_path());
  require(is_folder || !fs::exists(model), model.string(), " is neither a file nor a folder");
  if (is_folder) {
    for (const fs::directory_entry& entry : fs::directory_iterator(model)) {
      // Hidden files are such litter as macOS's "._model.json".
      if (!entry.path().filename().native().starts_with('.')) candidates.insert(entry.path());
    }
  }
  fs::path found = choose_graph_file(model, candidates);
  if (!found.empty()) return found;
  const std::set<fs::path> entries = std::exchange(candidates, {});
  for (const FormatRecord* format : formats()) {
    for (const std::string& suffix : format->suffixes) candidates.insert(model.native() + suffix);
  }
  found = choose_graph_file(model, candidates);
  if (!found.empty()) return found;
  raise(OAR_ERROR_NOT_FOUND,
        cat(model.string(),
            is_folder ? ": the folder holds no model; "
                      : ": there is no such file, folder or prefix of a model; ",
            advice_on(model, entries)));
}

const FormatRecord& choose_reader(std::string_view head, const fs::path& path) {
  const FormatRecord* surest = nullptr;
  int32_t best = 0;
  for (const FormatRecord* format : formats()) {
    if (const int32_t sureness = score(*format, head); sureness > best) {
      best = sureness;
      surest = format;
    }
  }
  if (const char* mistake = download_mistake(head); mistake && best < 100) fail(mistake);
  if (surest) return *surest;
  for (const FormatRecord* format : formats()) {
    if (format->def.read && has_suffix(*format, path)) return *format;
  }
  unsupported("this is not a model in a known format; ", list_suffixes(false));
}

void check_size(const FormatRecord& format, size_t bytes) {
  const auto* limits = static_cast<const oar_format_limits*>(
      find_interface(format.name, OAR_FORMAT_LIMITS_INTERFACE, OAR_FORMAT_LIMITS_MAJOR));
  const size_t limit = limits ? limits->max_graph_bytes : kMaxGraphBytes;
  require(bytes <= limit, "the graph is larger than the limit of ", limit >> 20, " MiB");
}

std::unique_ptr<Program> read(const FormatRecord& format, std::string graph, oar_source source) {
  source.bytes.size = graph.size();
  source.bytes.data = graph.append(kPaddingBytes, '\0').data();
  auto program = std::make_unique<Program>();
  ParameterEnvironment environment;
  Builder builder(*program, environment);
  check(format.def.read(format.def.data, &source, &builder));
  verify(*program);
  program->format = format.name;
  program->body->walk([&](const Operation& op) {
    if (!op.record && program->source.empty()) program->source = from_abi(source.bytes);
  });
  return program;
}

std::unique_ptr<Program> read_files(const fs::path& path, const fs::path& weights) {
  const fs::path graph = current_graph_file(path);
  const FormatRecord& format = choose_reader(read_file(graph, kHeadBytes), path);
  const size_t size = fs::file_size(graph);
  check_size(format, size);
  return read(format, read_file(graph, size, kPaddingBytes),
              {sizeof(oar_source), path.c_str(), {}, weights.empty() ? nullptr : weights.c_str()});
}

// Changes when a save replaces the model. Empty if the file moved just now.
std::string graph_identity(const fs::path& path) {
  const fs::path file = current_graph_file(path);
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0) return "";
  return cat(file.native(), ' ', status.st_ino, ' ', status.st_mtim.tv_sec, ' ',
             status.st_mtim.tv_nsec);
}

const FormatRecord& choose_writer(const fs::path& path) {
  for (const FormatRecord* format : formats()) {
    if (format->def.write && has_suffix(*format, path.filename(), false)) return *format;
  }
  unsupported("the name's ending gives no format; ", list_suffixes(true));
}

using Append = std::function<void(const char* file, std::string_view bytes)>;

void write(const Program& program, const fs::path& path, const oar_options* options,
           const Append& append) {
  const FormatRecord& format = choose_writer(path);
  auto take = [&, total = size_t{0}](const char* file, const void* data, size_t size) mutable {
    if (file == path) check_size(format, total += size);  // Or it would never be read back.
    append(file, {static_cast<const char*>(data), size});
  };
  struct Sink : oar_sink, decltype(take) {};
  const auto forward = [](oar_sink* sink, const char* file, const void* data, size_t size) {
    return guard([&] { (*static_cast<Sink*>(sink))(file, data, size); });
  };
  Sink sink{{sizeof(oar_sink), path.c_str(), forward, options}, take};
  check(format.def.write(format.def.data, &program, &sink));
}

}  // namespace

std::unique_ptr<Program> read_program(const fs::path& model, const fs::path& weights) {
  const fs::path path = find_graph_file(expand_home(model));
  const auto read_one_version = [&] {
    // A save in between would pair one version's graph with the other's weights.
    for (int attempt = 0; attempt < kMaxReadAttempts; ++attempt) {
      const std::string identity = graph_identity(path);
      if (identity.empty()) continue;
      try {
        auto program = read_files(path, expand_home(weights));
        if (graph_identity(path) == identity) return program;
      } catch (const std::exception&) {
        if (graph_identity(path) == identity) throw;
      }
    }
    raise(OAR_ERROR_IO, "the model keeps being replaced while it is read");
  };
  return with_context([&] { return path.string(); }, read_one_version);
}

std::unique_ptr<Program> read_program_bytes(std::string_view graph, std::string_view weights,
                                            bool graph_only) {
  const oar_source source{.struct_size = sizeof(oar_source),
                          .weights_bytes = to_abi(weights),
                          .graph_only = graph_only};
  const auto read_bytes = [&] {
    const FormatRecord& format = choose_reader(graph.substr(0, kHeadBytes), {});
    check_size(format, graph.size());
    return read(format, std::string(graph), source);
  };
  return with_context([] { return "the model's bytes"sv; }, read_bytes);
}

const char* export_passes(const fs::path& path) {
  const FormatRecord* format =
      with_context([&] { return path.string(); }, [&] { return &choose_writer(path); });
  const void* table = find_interface(format->name, OAR_EXPORT_INTERFACE, OAR_EXPORT_MAJOR);
  return table ? at_host_size(static_cast<const oar_export*>(table)).passes : nullptr;
}

void write_program(const Program& program, const fs::path& path, const oar_options* options) {
  const fs::path target = expand_home(path);
  AtomicFiles files;
  const auto append = [&](const char* file, std::string_view bytes) { files.append(file, bytes); };
  with_context([&] { return target.string(); }, [&] { write(program, target, options, append); });
  files.commit(target);
}

std::string write_graph_bytes(const Program& program, std::string_view suffix) {
  const fs::path path = cat("graph", suffix);
  if (!program.source.empty() && choose_writer(path).name == program.format) return program.source;
  std::string graph;
  write(program, path, nullptr, [&](const char* file, std::string_view bytes) {
    if (file == path) graph += bytes;
  });
  return graph;
}

}  // namespace oarlock::plugin
