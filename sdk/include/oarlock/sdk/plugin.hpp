// The C++ layer over the ABI. A plugin is one function that registers what it offers:
//
//   OARLOCK_PLUGIN("example", "1.0", registrar) {
//     registrar.add_dialect({.name = "example"});
//     registrar.add_op({.name = "example.square", .signature = "x",
//                       .lower = [](Builder& b, Op op) -> Values {
//                         return {b("tensor.mul", {op.operand(0), op.operand(0)})};
//                       }});
//   }
//
// The C headers document each field. Callbacks report failure by throwing.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "oarlock/sdk/builder.hpp"
#include "oarlock/sdk/gradient_query.hpp"
#include "oarlock/sdk/kernel.hpp"
#include "oarlock/sdk/shape_query.hpp"

namespace oarlock::sdk {

inline constexpr uint32_t kPure = OAR_TRAIT_PURE;
inline constexpr uint32_t kElementwise = OAR_TRAIT_ELEMENTWISE;
inline constexpr uint32_t kCommutative = OAR_TRAIT_COMMUTATIVE;
inline constexpr uint32_t kRandom = OAR_TRAIT_RANDOM;
inline constexpr uint32_t kIsolated = OAR_TRAIT_ISOLATED;
inline constexpr uint32_t kCompiledRegions = OAR_TRAIT_COMPILED_REGIONS | OAR_TRAIT_ISOLATED;

using ShapeRule = std::function<void(ShapeQuery&)>;
// Gives the values that replace the operation's results. Giving none leaves the operation alone,
// unless the lowering has erased it itself.
using Lowering = std::function<Values(Builder&, Op)>;
using GradientRule = std::function<void(Builder&, GradientQuery&)>;
// Gives null to decline the operation.
using KernelFactory = std::function<std::unique_ptr<Kernel>(KernelSetup&)>;

struct DialectDef {
  const char* name;
  const char* doc = "";
  uint32_t version = 1;
  uint32_t flags = 0;
};

struct OpDef {
  std::string_view name;
  std::string_view signature;
  std::string_view doc;
  uint32_t traits = kPure;
  ShapeRule shape_rule;
  Lowering lower;
  Lowering simplify;
  GradientRule gradient;
  std::string_view samples;
};

struct ParametricDef {
  const char* name;
  const char* doc = "";
  std::function<void(std::span<const Attr> parameters)> verify;
};

struct PassDef {
  const char* name;
  const char* doc = "";
  int32_t stage = OAR_STAGE_TENSOR;
  int32_t order = 0;
  const char* backend = nullptr;
  uint32_t flags = 0;
  std::function<void(Builder&)> run;
};

class Sink {
 public:
  explicit Sink(oar_sink* abi) : abi_(abi) {}
  oar_sink* abi() const { return abi_; }
  const char* path() const { return abi_->path; }
  Options options() const { return abi_->options; }
  void append(const std::string& path, std::string_view bytes) {
    check(abi_->append(abi_, path.c_str(), bytes.data(), bytes.size()));
  }

 private:
  oar_sink* abi_;
};

struct FormatDef {
  const char* name;
  const char* doc = "";
  const char* suffixes = "";
  int32_t (*probe)(std::string_view head) noexcept = nullptr;
  std::function<void(const oar_source&, Builder&)> read;
  std::function<void(Program, Sink&)> write;
};

class Registrar {
 public:
  explicit Registrar(oar_registrar* abi) : abi_(abi) {}

  void require(const char* feature) { check(host->registry->require(abi_, feature)); }

  void add_dialect(const DialectDef& def) {
    const oar_dialect_def abi{sizeof abi, def.name, def.doc, def.version, def.flags};
    check(host->registry->add_dialect(abi_, &abi));
  }

  [[gnu::noinline]] void add_op(OpDef def) {
    const std::string name(def.name), signature(def.signature), doc(def.doc), samples(def.samples);
    OpDef* kept = keep(std::move(def));
    oar_op_def abi{sizeof abi,      name.c_str(), signature.c_str(), doc.c_str(), kept->traits,
                   samples.c_str(), kept};
    if (kept->shape_rule) {
      abi.shape_rule = [](void* data, oar_shape_query* query) {
        return guard([&] {
          ShapeQuery wrapped(query);
          static_cast<OpDef*>(data)->shape_rule(wrapped);
        });
      };
    }
    if (kept->lower) abi.lower = rewrite<&OpDef::lower>;
    if (kept->simplify) abi.simplify = rewrite<&OpDef::simplify>;
    if (kept->gradient) {
      abi.gradient = [](void* data, oar_gradient_query* query) {
        return guard([&] {
          Builder builder(query->builder);
          GradientQuery wrapped(query);
          static_cast<OpDef*>(data)->gradient(builder, wrapped);
        });
      };
    }
    check(host->registry->add_op(abi_, &abi));
  }

  void add_type(ParametricDef def) { add_parametric(std::move(def), host->registry->add_type); }
  void add_attribute(ParametricDef def) {
    add_parametric(std::move(def), host->registry->add_attribute);
  }

  void add_pass(PassDef def) {
    oar_pass_def abi{sizeof abi, def.name, def.doc, def.stage, def.order, def.backend, def.flags};
    abi.data = keep(std::move(def));
    abi.run = [](void* data, oar_builder* builder) {
      return guard([&] {
        Builder wrapped(builder);
        static_cast<PassDef*>(data)->run(wrapped);
      });
    };
    check(host->registry->add_pass(abi_, &abi));
  }

  void add_format(FormatDef def) {
    oar_format_def abi{sizeof abi, def.name, def.doc, def.suffixes};
    if (def.probe) {
      abi.probe = [](void* data, oar_string head) {
        return static_cast<FormatDef*>(data)->probe(from_abi(head));
      };
    }
    if (def.read) {
      abi.read = [](void* data, const oar_source* source, oar_builder* builder) {
        return guard([&] {
          Builder wrapped(builder);
          static_cast<FormatDef*>(data)->read(*source, wrapped);
        });
      };
    }
    if (def.write) {
      abi.write = [](void* data, const oar_program* program, oar_sink* sink) {
        return guard([&] {
          Sink wrapped(sink);
          static_cast<FormatDef*>(data)->write(program, wrapped);
        });
      };
    }
    abi.data = keep(std::move(def));
    check(host->registry->add_format(abi_, &abi));
  }

  // These two fill in `struct_size`.
  void add_backend(oar_backend_def def) {
    def.struct_size = sizeof def;
    check(host->registry->add_backend(abi_, &def));
  }
  void add_option(oar_option_def def) {
    def.struct_size = sizeof def;
    check(host->registry->add_option(abi_, &def));
  }

  void announce_backend(const char* name, const char* doc, const char* library) {
    check(host->registry->announce_backend(abi_, name, doc, library));
  }

  [[gnu::noinline]] void add_kernel(const char* backend, const std::string& op,
                                    KernelFactory factory, uint32_t op_version = 1) {
    oar_kernel_def abi{sizeof abi, backend, op.c_str(), op_version, keep(std::move(factory))};
    abi.create = [](void* data, oar_kernel_setup* setup) {
      return guard([&] {
        KernelSetup wrapped(setup);
        std::unique_ptr<Kernel> kernel = (*static_cast<KernelFactory*>(data))(wrapped);
        setup->declined = kernel == nullptr;
        if (kernel) setup->label = kernel->label.c_str();
        setup->state = kernel.release();
      });
    };
    abi.destroy = [](void* state) { delete static_cast<Kernel*>(state); };
    abi.prepare = [](const void* state, oar_preparation* preparation) {
      return guard([&] {
        Preparation wrapped(preparation);
        static_cast<const Kernel*>(state)->prepare(wrapped);
      });
    };
    abi.run = [](const void* state, const oar_call* call) {
      return guard([&] { static_cast<const Kernel*>(state)->run(Call(call)); });
    };
    abi.view = alias<&Kernel::view>;
    abi.embed = alias<&Kernel::embed>;
    check(host->registry->add_kernel(abi_, &abi));
  }

  // `table` must live for ever.
  void add_interface(const char* dialect, const char* name, uint32_t major, const void* table) {
    check(host->registry->add_interface(abi_, dialect, name, major, table));
  }

 private:
  // A plugin is never unloaded, and its records may be called while the process exits. The chain
  // keeps them reachable for leak checkers.
  template <class Record>
  static Record* keep(Record record) {
    struct Link {
      Record record;
      Link* previous;
    };
    static Link* last = nullptr;
    last = new Link{std::move(record), last};
    return &last->record;
  }

  void add_parametric(ParametricDef def, decltype(oar_registry_api::add_type) add) {
    oar_parametric_def abi{sizeof abi, def.name, def.doc};
    if (def.verify) {
      abi.verify = [](void* data, const oar_attr* const* parameters, size_t count) {
        return guard([&] {
          static_cast<ParametricDef*>(data)->verify(wrap_array<Attr>(parameters, count));
        });
      };
    }
    abi.data = keep(std::move(def));
    check(add(abi_, &abi));
  }

  template <Lowering OpDef::* kMember>
  static oar_error* rewrite(void* data, oar_builder* builder, oar_op* op) {
    return guard([&] {
      Builder wrapped(builder);
      const Values values = (static_cast<OpDef*>(data)->*kMember)(wrapped, op);
      if (!values.empty()) wrapped.replace(op, values);
    });
  }

  template <bool (Kernel::*kMember)(AliasQuery&) const>
  static int32_t alias(const void* state, oar_alias_query* query) {
    try {
      AliasQuery wrapped(query);
      return (static_cast<const Kernel*>(state)->*kMember)(wrapped);
    } catch (...) {
      return 0;  // The kernel then runs, and can report what is wrong.
    }
  }

  oar_registrar* abi_;
};

// Null if absent. Not while registering.
template <class Table>
const Table* find_interface(const char* dialect, const char* name, uint32_t major) {
  return static_cast<const Table*>(host->registry->find_interface(dialect, name, major));
}

}  // namespace oarlock::sdk

// Defines the plugin's one exported symbol. The body of its registration function follows.
#define OARLOCK_PLUGIN(name, version, registrar)                                   \
  static void oarlock_register_plugin(::oarlock::sdk::Registrar& registrar);       \
  const oar_plugin* oar_plugin_query(const oar_host* host) {                       \
    ::oarlock::sdk::host = host;                                                   \
    static const oar_plugin plugin{                                                \
        OAR_PLUGIN_HEADER, name, version, [](oar_registrar* abi) {                 \
          ::oarlock::sdk::Registrar wrapped(abi);                                  \
          return ::oarlock::sdk::guard([&] { oarlock_register_plugin(wrapped); }); \
        }};                                                                        \
    return &plugin;                                                                \
  }                                                                                \
  static void oarlock_register_plugin(::oarlock::sdk::Registrar& registrar)
