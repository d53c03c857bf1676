// Running passes outside a session.
#include "api/bridge.hpp"
#include "api/fork_delay.hpp"
#include "exec/compiler.hpp"
#include "ir/lowering.hpp"
#include "oarlock/pass_trace.hpp"

namespace oarlock {
namespace {

class ObservedCompiler : public exec::Compiler {
 public:
  ObservedCompiler(const SessionOptions& options, const PassObserver& observer)
      : Compiler(options.device, options.options), observer_(observer) {}

  void after_pass(std::string_view name, const ir::Program& program) override {
    if (observer_) observer_(name, api::wrap(program.clone()));
  }

 private:
  const PassObserver& observer_;
};

// Without `passes`, those that a session would run.
Program compile(const Program& program, const std::vector<std::string>* passes,
                const SessionOptions& options, const PassObserver& observer) {
  return api::translate_errors([&] {
    const api::ForkDelay delay;
    ObservedCompiler compiler(options, observer);
    std::unique_ptr<ir::Program> copy = api::copy_of(program);
    ir::Builder builder(*copy, compiler);
    ir::pin_input_shapes(builder, options.shapes);
    if (!passes) return api::wrap(compiler.optimize(std::move(copy)));
    // Passes trust types, and those in a file have not been checked yet.
    builder.refresh(*copy->body);
    for (const std::string& name : *passes) compiler.run_pass(name, builder);
    return api::wrap(std::move(copy));
  });
}

}  // namespace

Program optimize(const Program& program, const SessionOptions& options) {
  return compile(program, nullptr, options, {});
}

Program run_passes(const Program& program, const std::vector<std::string>& passes,
                   const SessionOptions& options) {
  return compile(program, &passes, options, {});
}

Program trace_passes(const Program& program, const std::vector<std::string>& passes,
                     const SessionOptions& options, const PassObserver& observer) {
  return compile(program, passes.empty() ? nullptr : &passes, options, observer);
}

}  // namespace oarlock
