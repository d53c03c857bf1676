// The `oarlock` command's grammar and exit statuses.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <iostream>

#include "commands.hpp"
#include "oarlock/plugins.hpp"
#include "oarlock/sdk/text.hpp"
#include "option_values.hpp"

namespace oarlock::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

class Grammar {
 public:
  Grammar() {
    app_.set_version_flag("--version", cat("oarlock ", version()));
    app_.require_subcommand(0, 1);
    add_run();
    add_inspect();
    add_opt();
    add_viz();
    add_convert();
    add_codegen();
    add_bench();
    add_check();
    add_exec();
    add_json(add_command("plugins", "List the plugins and what they offer", plugins_command));
    add_conform();
    add_new();
    add_paths();
  }

  int parse_and_run(int argc, char** argv) {
    if (argc > 1 && argv[1] == std::string_view("exec")) argc = take_program(argc, argv);
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : kWrongUsage;
    }
    if (chosen_ != nullptr) return chosen_(arguments_);
    std::cerr << app_.help();
    return kWrongUsage;
  }

 private:
  using Command = int (*)(const Arguments&);

  // Keeps what follows -- from CLI11, which would read [a,b] as two words. Gives the count left.
  int take_program(int argc, char** argv) {
    char** const end = argv + argc;
    char** const dashes = std::find(argv, end, std::string_view("--"));
    if (dashes != end) arguments_.program.assign(dashes + 1, end);
    return static_cast<int>(dashes - argv);
  }

  CLI::App& add_command(const char* name, const char* help, Command command) {
    return *app_.add_subcommand(name, help)->callback([this, command] { chosen_ = command; });
  }

  // Each occurrence of the option goes to `take`.
  static void add_repeated(CLI::App& command, const char* name, const char* value, const char* help,
                           const std::function<void(std::string)>& take) {
    command.add_option(name, CLI::callback_t(), help)
        ->type_name(value)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
        ->each(take);
  }

  static void add_file(CLI::App& command, const char* name, std::string& path, const char* help) {
    command.add_option(name, path, help)->type_name("FILE");
  }

  void add_json(CLI::App& command) { command.add_flag("--json", arguments_.json, "Print JSON"); }

  void add_model(CLI::App& command) {
    command.add_option("MODEL", arguments_.model, "A folder, a graph file or a path prefix")
        ->required()
        ->type_name("");
    add_file(command, "--weights", arguments_.weights, "The weights, if not beside the graph");
  }

  void add_device(CLI::App& command) {
    command.add_option("--device", arguments_.session.device, "A backend, as in cpu or cuda:1")
        ->type_name("NAME")
        ->capture_default_str();
    add_options(command);
  }

  void add_options(CLI::App& command) {
    add_repeated(command, "--option", "KEY=VALUE", "An option of a backend or a pass",
                 [this](const std::string& text) { add_option(text, arguments_.session.options); });
  }

  void add_pins(CLI::App& command) {
    add_repeated(command, "--pin", "NAME=1,3,48,192",
                 "Compile for this shape of an input only; a size of ? stays free",
                 [this](const std::string& text) { add_pin(text, arguments_.session.shapes); });
  }

  void add_session(CLI::App& command) {
    add_settings(command);
    add_pins(command);
  }

  // Those that suit any model.
  void add_settings(CLI::App& command) {
    add_device(command);
    add_repeated(command, "--threads", "N", "By default, all that the process may use",
                 [this](const std::string& text) {
                   arguments_.session.threads = parse_count("--threads", text);
                 });
    add_repeated(command, "--memory-limit", "SIZE", "Of working memory: bytes, or as in 512MiB",
                 [this](const std::string& text) {
                   arguments_.session.memory_limit = parse_size("--memory-limit", text);
                 });
    command.add_flag("--strict", arguments_.session.strict,
                     "Refuse to fall back to another backend");
  }

  void add_timeout(CLI::App& command) {
    add_repeated(command, "--timeout", "SECONDS", "Fail if a run takes longer",
                 [this](const std::string& text) {
                   arguments_.run.timeout = parse_seconds("--timeout", text);
                 });
  }

  void add_inputs(CLI::App& command) {
    add_repeated(command, "--input", "NAME=FILE", "A .npy file; a sole input needs no NAME=",
                 [this](const std::string& text) { arguments_.input_files.push_back(text); });
    add_file(command, "--inputs", arguments_.input_archive, "A .npz file of inputs");
  }

  void add_inputs_or_shapes(CLI::App& command) {
    add_inputs(command);
    add_repeated(command, "--shape", "NAME=1,3,48,192",
                 "Make up an input of this shape; without NAME=, every input",
                 [this](const std::string& text) { add_shape(text, arguments_.shapes); });
  }

  void add_run() {
    CLI::App& command = add_command("run", "Run a model on arrays from files", run_command);
    add_model(command);
    add_inputs(command);
    add_file(command, "-o,--output", arguments_.output, "A .npz file, or .npy for a sole output");
    add_session(command);
    add_timeout(command);
    add_json(command);
  }

  void add_inspect() {
    CLI::App& command =
        add_command("inspect", "Show a model's inputs, outputs and operators", inspect_command);
    add_model(command);
    command.add_flag("--placement", arguments_.placement, "Also where each operation would run");
    command.add_flag("--text", arguments_.text, "Also the program as text");
    add_device(command);
    add_pins(command);
    add_json(command);
  }

  void add_opt() {
    CLI::App& command = add_command("opt", "Print a model as text after its passes", opt_command);
    add_model(command);
    command.add_option("--passes", arguments_.passes, "Run only these, in order")
        ->type_name("A,B")
        ->delimiter(',')
        ->allow_extra_args(false);
    command.add_flag("--print-after-each", arguments_.print_after_each,
                     "Print the program after every pass");
    add_file(command, "-o,--output", arguments_.output, "Save it instead; .oir is the text form");
    add_device(command);
    add_pins(command);
  }

  void add_viz() {
    CLI::App& command = add_command("viz", "Draw a model", viz_command);
    add_model(command);
    add_file(command, "-o,--output", arguments_.output,
             "A .svg, .png, .pdf or .dot file; by default DOT is printed");
    command.add_flag("--placement", arguments_.placement,
                     "Draw what would run after the passes, and where");
    command.add_flag("--profile", arguments_.profile,
                     "Also run it, and show each operation's time");
    command.add_flag("--expand", arguments_.expand,
                     "Give every operation and constant its own box");
    add_inputs_or_shapes(command);
    add_session(command);
  }

  void add_convert() {
    CLI::App& command = add_command("convert", "Save a model in another format", convert_command);
    add_model(command);
    command.add_option("OUT", arguments_.output, "Its ending names the format")
        ->required()
        ->type_name("");
  }

  void add_codegen() {
    CLI::App& command =
        add_command("codegen", "Write a model as a standalone C++ project", codegen_command);
    add_model(command);
    command.add_option("-o,--out,--output", arguments_.output, "A new or empty folder")
        ->required()
        ->type_name("DIR");
    add_repeated(command, "--shape", "NAME=1,3,48,192", "An input's shape; repeat it for several",
                 [this](const std::string& text) {
                   std::map<std::string, Shape> one;
                   add_shape(text, one);
                   for (const auto& [name, shape] : one) arguments_.variants[name].push_back(shape);
                 });
    command
        .add_option("--name", arguments_.name,
                    "Starts every name in the code; by default the model's")
        ->type_name("NAME");
    add_inputs(command);
    add_device(command);
  }

  void add_bench() {
    CLI::App& command = add_command("bench", "Time a model", bench_command);
    add_model(command);
    add_inputs_or_shapes(command);
    add_repeated(
        command, "--runs", "N", "By default, as many as fit a second, and at least 5",
        [this](const std::string& text) { arguments_.runs = parse_count("--runs", text); });
    command.add_flag("--profile", arguments_.profile,
                     "Also each operator's time, GFLOP/s and GB/s");
    add_file(command, "--trace", arguments_.trace, "Write one run's trace, which Perfetto opens");
    add_session(command);
    add_timeout(command);
    add_json(command);
  }

  void add_check() {
    CLI::App& command = add_command(
        "check", "Compare with the reference backend and name the operator that differs",
        check_command);
    add_model(command);
    add_inputs_or_shapes(command);
    add_repeated(command, "--tolerance", "SHARE",
                 "Of a tensor's largest magnitude; 0.001, or more on a less precise device",
                 [this](const std::string& text) {
                   arguments_.tolerance = parse_share("--tolerance", text);
                 });
    add_session(command);
    add_timeout(command);
    add_json(command);
  }

  void add_exec() {
    CLI::App& command =
        add_command("exec", "Run a program whose `import paddle` gives oarlock", exec_command);
    command.footer("End with -- COMMAND [ARGUMENT...]");
    add_settings(command);
  }

  void add_conform() {
    CLI::App& command =
        add_command("conform", "Check a plugin against the SDK's contract", conform_command);
    command.add_option("PLUGIN", arguments_.name, "A plugin's file, or a backend as in cuda:1")
        ->required()
        ->type_name("");
    add_file(command, "--model", arguments_.model, "Also list the kernels that this model needs");
    add_file(command, "--weights", arguments_.weights, "The weights, if not beside the graph");
    add_repeated(command, "--only", "PATTERN", "Run just these checks, as in memory or 'tensor.c*'",
                 [this](const std::string& text) { arguments_.only.push_back(text); });
    add_repeated(command, "--timeout", "SECONDS", "After which a case has hung; 120 by default",
                 [this](const std::string& text) {
                   arguments_.case_timeout = std::chrono::seconds(parse_count("--timeout", text));
                 });
    add_options(command);
    add_pins(command);
    add_json(command);
  }

  void add_new() {
    CLI::App& command = add_command("new", "Write the project of a new plugin", new_command);
    command.add_option("KIND", arguments_.kind)
        ->required()
        ->check(CLI::IsMember({"backend", "dialect", "format"}));
    command.add_option("NAME", arguments_.name, "Small letters, digits and underscores")
        ->required()
        ->transform([](const std::string& name) { return CLI::detail::trim_copy(name); })
        ->type_name("");
    command.add_option("-o,--out,--output", arguments_.output, "A new folder; by default NAME")
        ->type_name("FOLDER");
  }

  void add_paths() {
    CLI::App& command = add_command("paths", "Print the folders of the SDK", paths_command);
    command.add_option("FOLDER", arguments_.name, "Only this one, as in cmake or include")
        ->type_name("");
    add_json(command);
  }

  CLI::App app_{"Runs PaddlePaddle models without Paddle.", "oarlock"};
  Arguments arguments_;
  Command chosen_ = nullptr;
};

int fail(int status, const char* message) {
  // Names in it come from files, and must not steer the terminal. Memory may have run out.
  std::fputs("oarlock: ", stderr);
  for (const unsigned char c : std::string_view(message))
    std::fputc((c < 0x20 && c != '\n') || c == 0x7f ? '?' : c, stderr);
  std::fputc('\n', stderr);
  return status;
}

}  // namespace
}  // namespace oarlock::cli

// Python calls this in its own process, when packages define dialects or passes there.
extern "C" [[gnu::visibility("default")]] int oarlock_command(int argc, char** argv) {
  using namespace oarlock::cli;
  try {
    const int status = Grammar().parse_and_run(argc, argv);
    return std::cout.flush() ? status : fail(kFailure, "cannot write to standard output");
  } catch (const UsageError& error) {
    return fail(kWrongUsage, error.what());
  } catch (const std::bad_alloc&) {
    return fail(kFailure, "out of memory");
  } catch (const std::exception& error) {
    return fail(kFailure, error.what());
  }
}

int main(int argc, char** argv) { return oarlock_command(argc, argv); }
