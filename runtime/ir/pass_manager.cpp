#include "ir/pass_manager.hpp"

#include <algorithm>
#include <chrono>
#include <set>
#include <tuple>

#include "ir/lowering.hpp"
#include "ir/patterns.hpp"
#include "ir/verifier.hpp"

namespace oarlock::ir {
namespace {

template <class Body>
void run_logged(std::string_view name, Builder& builder, const Body& body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  builder.point = {builder.program.body, nullptr};
  builder.location = {};
  const auto spent = std::chrono::steady_clock::now() - start;
  sdk::log(OAR_LOG_DEBUG, name, " took ", spent / std::chrono::microseconds(1), " us");
  builder.environment.after_pass(name, builder.program);
}

void run_pass(const PassRecord& pass, Builder& builder) {
  with_context([&] { return cat("pass ", pass.name); },
               [&] {
                 run_logged(pass.name, builder, [&] {
                   const size_t edits_before = builder.edit_count;
                   check(pass.def.run(pass.def.data, &builder));
                   if (builder.edit_count == edits_before) return;
                   verify(builder.program);
                   builder.refresh(*builder.program.body);
                 });
               });
}

void lower(Builder& builder) {
  run_logged("lower", builder, [&] {
    builder.erase_dead(*builder.program.body);
    lower_block(builder, *builder.program.body);
    builder.erase_dead(*builder.program.body);
    verify(builder.program);
  });
}

}  // namespace

PassManager::PassManager(std::vector<const PassRecord*> available, std::string_view backend,
                         std::string_view selection)
    : available_(std::move(available)) {
  std::ranges::sort(available_, {}, [](const PassRecord* pass) {
    return std::tie(pass->def.stage, pass->def.order, pass->name);
  });
  bool defaults_run = true;
  std::map<const PassRecord*, bool> named;
  while (!selection.empty()) {
    const std::string_view item = selection.substr(0, selection.find_first_of(", "));
    selection.remove_prefix(std::min(item.size() + 1, selection.size()));
    if (item == "on" || item == "off") {
      defaults_run = item == "on";
    } else if (!item.empty()) {
      require(item[0] == '+' || item[0] == '-',
              "the option 'passes' takes on, off, +NAME and -NAME, not '", item, "'");
      const PassRecord& pass = find(item.substr(1));
      require(item[0] == '-' || pass.backend.empty() || pass.backend == backend, "the pass ",
              pass.name, " is for the backend ", pass.backend, ", not ", backend);
      named[&pass] = item[0] == '+';
    }
  }
  for (const PassRecord* pass : available_) {
    if (!pass->backend.empty() && pass->backend != backend) continue;
    const uint32_t flags = pass->def.flags;
    const bool by_default =
        !(flags & OAR_PASS_OPT_IN) && (defaults_run || (flags & OAR_PASS_REQUIRED));
    if (named.contains(pass) ? named[pass] : by_default) selected_.push_back(pass);
  }
}

const PassRecord& PassManager::find(std::string_view name) const {
  std::set<std::string_view> names;
  for (const PassRecord* pass : available_) {
    if (pass->name == name) return *pass;
    names.insert(pass->name);
  }
  raise(OAR_ERROR_NOT_FOUND, cat("there is no pass '", name, "'; the loaded plugins have ",
                                 names.empty() ? "none" : comma_separated(names)));
}

void PassManager::run_pipeline(Builder& builder) const {
  bind_parameters_and_inputs(builder);
  auto pass = selected_.begin();
  for (; pass != selected_.end() && (*pass)->def.stage == OAR_STAGE_SOURCE; ++pass)
    run_pass(**pass, builder);
  lower(builder);
  for (; pass != selected_.end(); ++pass) run_pass(**pass, builder);
  builder.erase_dead(*builder.program.body);
}

void PassManager::run(std::string_view name, Builder& builder) const {
  if (name == "lower") {
    bind_parameters_and_inputs(builder);
    lower(builder);
  } else if (name == "decompose") {
    const oar_rewrite_fn pattern = [](void*, Builder* placed, Operation* op) {
      return guard([&] { decompose(*placed, *op); });
    };
    run_logged(name, builder, [&] { apply_patterns(builder, pattern, nullptr); });
  } else {
    run_pass(find(name), builder);
  }
}

}  // namespace oarlock::ir
