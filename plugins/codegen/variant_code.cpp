#include "variant_code.hpp"

#include <forward_list>

#include "text.hpp"

namespace oarlock::codegen {
namespace {

const oar_emit_cpp* find_emitter(std::string_view owner) {
  return sdk::find_interface<oar_emit_cpp>(std::string(owner).c_str(), OAR_EMIT_CPP_INTERFACE,
                                           OAR_EMIT_CPP_MAJOR);
}

std::string_view dialect_of(sdk::Op op) { return op.name().substr(0, op.name().find('.')); }

std::string describe(sdk::Op op) {
  return op.location().empty() ? std::string(op.name()) : cat(op.name(), " (", op.location(), ")");
}

std::string stem_of(sdk::Op op) {
  std::string stem = identifier_part(op.location());
  if (stem.empty()) stem = identifier_part(op.name());
  return stem.empty() || stem[0] <= '9' ? "layer" + stem : stem;
}

// Without a plan there are no steps to ask about, but the error should still be as full as it can.
void refuse_foreign_ops(sdk::Block block, SharedCode& shared) {
  for (const sdk::Op op : block.ops()) {
    if (!find_emitter(dialect_of(op)) && !shared.refused().contains(std::string(op.name()))) {
      shared.refuse(op, ", whose dialect has no EmitCpp");
    }
    for (size_t i = 0; i < op.region_count(); ++i) refuse_foreign_ops(op.region(i), shared);
  }
}

class Writer {
 public:
  explicit Writer(SharedCode& shared) : shared_(shared) {}

  std::string write(const oar_planned_block& body) {
    write_steps(body);
    for (size_t i = 0; i < body.result_count; ++i) {
      const oar_planned_tensor& result = body.results[i];
      if (result.home == OAR_HOME_OUTPUT && result.port == i) continue;
      const std::string from = name_tensor(result);
      add_statement(
          cat("copy(", from, ", ", name_tensor({result.tensor, OAR_HOME_OUTPUT, i}), ");"));
    }
    return cat(tensors_, "\n", steps_, "\n  void run() {\n", statements_, "  }\n");
  }

 private:
  struct Query : oar_emit_query {
    Writer& writer;
    bool has_named_layer = false;
    std::forward_list<std::string> answers;

    oar_string answer(std::string text) { return to_abi(answers.emplace_front(std::move(text))); }
  };

  template <class Body>
  static oar_error* serve(oar_emit_query* abi, const Body& body) {
    return sdk::guard([&] { body(*static_cast<Query*>(abi), static_cast<Query*>(abi)->writer); });
  }

  Query query_for(const oar_planned_step& step) {
    oar_emit_query abi{sizeof abi, &step};
    abi.name_tensor = [](oar_emit_query* self, const oar_planned_tensor* tensor, oar_string* out) {
      return serve(self, [&](Query& query, Writer& writer) {
        *out = query.answer(writer.name_tensor(*tensor));
      });
    };
    abi.add_constant = [](oar_emit_query* self, const void* data, size_t size, oar_string* out) {
      return serve(self, [&](Query& query, Writer& writer) {
        *out = query.answer(cat(
            "weights(", writer.shared_.add_weights({static_cast<const char*>(data), size}), ")"));
      });
    };
    abi.add_file = [](oar_emit_query* self, oar_string path, oar_string contents) {
      return serve(self, [&](Query&, Writer& writer) {
        writer.shared_.add_file(from_abi(path), from_abi(contents));
      });
    };
    abi.add_line = [](oar_emit_query* self, int32_t place, oar_string text) {
      return serve(self, [&](Query& query, Writer& writer) {
        writer.add_line(query, place, from_abi(text));
      });
    };
    abi.call_kernel = [](oar_emit_query* self, oar_string expression, size_t operand_count) {
      return serve(self, [&](Query& query, Writer& writer) {
        writer.call_kernel(*query.step, from_abi(expression), operand_count);
      });
    };
    abi.emit_region = [](oar_emit_query* self, size_t region) {
      return serve(self, [&](Query& query, Writer& writer) {
        sdk::require(region < query.step->region_count, "there is no region ", region);
        writer.write_steps(*query.step->regions[region]);
      });
    };
    return {abi, *this};
  }

  void write_steps(const oar_planned_block& block) {
    for (const oar_planned_step* step : std::span(block.steps, block.step_count)) {
      const sdk::Op op = step->op;
      if (ask(step->backend, *step) || ask(dialect_of(op), *step)) continue;
      const bool has_dtype = op.operand(0) && op.operand(0).type().is_tensor();
      shared_.refuse(op, has_dtype ? cat(" on ", op.operand(0).dtype()) : "");
      for (size_t i = 0; i < step->region_count; ++i) write_steps(*step->regions[i]);
    }
  }

  bool ask(std::string_view owner, const oar_planned_step& step) {
    const oar_emit_cpp* emitter = find_emitter(owner);
    if (!emitter) return false;
    Query query = query_for(step);
    if (oar_error* error = emitter->emit(emitter->data, &query)) {
      throw sdk::Error(sdk::host->base->error_add_context(error, to_abi(describe(step.op))));
    }
    return query.declined == 0;
  }

  void add_line(Query& query, int32_t place, std::string_view text) {
    if (place != OAR_EMIT_STATEMENT) return shared_.add_line(place, text);
    if (!std::exchange(query.has_named_layer, true)) {
      add_statement(cat("enter(", sdk::cpp_literal(describe(query.step->op)), ");"));
    }
    add_statement(text);
  }

  void add_statement(std::string_view text) {
    if (text.starts_with('}') && depth_ > 0) --depth_;
    statements_ += cat(std::string(4 + 2 * depth_, ' '), text, "\n");
    if (text.ends_with('{')) ++depth_;
  }

  std::string list_tensors(std::span<const oar_planned_tensor> tensors) {
    std::string names;
    for (const oar_planned_tensor& tensor : tensors) {
      names += cat(names.empty() ? "" : ", ", name_tensor(tensor));
    }
    return names;
  }

  void call_kernel(const oar_planned_step& step, std::string_view expression,
                   size_t operand_count) {
    sdk::require(operand_count <= step.operand_count, "there is no operand ", operand_count - 1);
    const sdk::Op op = step.op;
    const std::string kernel = shared_.add_kernel(expression, stem_of(op));
    const std::string operands = list_tensors({step.operands, operand_count});
    const std::string results = list_tensors({step.results, step.result_count});
    const std::string name = cat(stem_of(op), "_", step_count_++);
    steps_ += cat("  Step& ", name, " = step(", sdk::cpp_literal(describe(op)), ",\n      kernels.",
                  kernel, ", {", operands, "}, {", results, "});\n");
    add_statement(cat(name, ".run();  // (", operands, ") -> ", results));
  }

  // Gives the offset of its first element, which strides need not make the lowest.
  size_t store_constant(sdk::Tensor tensor) {
    const auto size = static_cast<int64_t>(size_of(tensor.dtype()));
    int64_t lowest = 0, highest = 0;
    for (size_t axis = 0; axis < tensor.rank(); ++axis) {
      const int64_t reach = (tensor.dims()[axis] - 1) * tensor.strides()[axis] * size;
      (reach < 0 ? lowest : highest) += reach;
    }
    if (tensor.count() == 0) return 0;
    return shared_.add_weights(
               {tensor.data<char>() + lowest, static_cast<size_t>(highest - lowest + size)}) -
           lowest;
  }

  // The letters that start its name, and the call that makes it, up to the dtype.
  std::pair<const char*, std::string> locate(const oar_planned_tensor& planned) {
    switch (planned.home) {
      case OAR_HOME_CONSTANT:
        return {"c", cat("constant(", store_constant(&planned.tensor), ", ")};
      case OAR_HOME_ARENA:
        return {"t", cat("in_arena(", planned.offset, ", ")};
      case OAR_HOME_INPUT:
        return {"in", cat("in_input(", planned.port, ", ", planned.offset, ", ")};
      case OAR_HOME_OUTPUT:
        return {"out", cat("in_output(", planned.port, ", ", planned.offset, ", ")};
      default:
        return {"s", "shape_only("};
    }
  }

  std::string name_tensor(const oar_planned_tensor& planned) {
    const sdk::Tensor tensor(&planned.tensor);
    if (!tensor) return "none";
    auto [prefix, call] = locate(planned);
    call += cat(sdk::cpp_literal(tensor.dtype()), ", ", sdk::cpp_literal(tensor.dims()));
    if (!sdk::equal(tensor.strides(), sdk::dense_strides(tensor.dims()))) {
      call += cat(", ", sdk::cpp_literal(tensor.strides()));
    }
    const auto [entry, is_new] = tensor_names_.emplace(call, cat(prefix, tensor_names_.size()));
    if (is_new) tensors_ += cat("  const Tensor& ", entry->second, " = ", call, ");\n");
    return entry->second;
  }

  SharedCode& shared_;
  std::map<std::string, std::string> tensor_names_;
  std::string tensors_, steps_, statements_;
  size_t step_count_ = 0;
  size_t depth_ = 0;
};

}  // namespace

std::string write_variant(const Variant& variant, SharedCode& shared) {
  const oar_compiled_info& info = variant.info();
  if (info.body) return Writer(shared).write(*info.body);
  for (const oar_op* op : std::span(info.unplanned, info.unplanned_count)) {
    shared.refuse(op, ", through which a shape depends on data");
  }
  refuse_foreign_ops(sdk::Program(info.program).body(), shared);
  return "";
}

}  // namespace oarlock::codegen
