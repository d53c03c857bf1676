#include "exec/kernel_call.hpp"

#include <algorithm>

#include "exec/placement.hpp"
#include "ir/variable.hpp"

namespace oarlock::exec {
namespace {

constexpr size_t kMaxScratchBytes = size_t{1} << 48;

struct RunQuery : oar_shape_query {
  std::span<oar_tensor> results;
  Pool& pool;
};

struct Preparation : oar_preparation {
  Pool& pool;
};

// Kernels rely on what the program's types promise.
void check_result(const Operation& op, size_t index, DType dtype, Ints shape) {
  require(index < op.results.size(), "there is no result ", index);
  const Type& type = *op.results[index]->type;
  require(type.admits(dtype, shape), "gives ", dtype, AsShape{shape}, " where the model has ",
          type.text);
}

oar_error* set_shape(oar_shape_query* abi, size_t index, oar_dtype dtype, oar_ints dims) {
  return guard([&] {
    const RunQuery& query = *static_cast<RunQuery*>(abi);
    check_result(*query.op, index, from_abi(dtype), from_abi(dims));
    make_dense(query.results[index], from_abi(dtype), from_abi(dims), query.pool);
  });
}

}  // namespace

void make_dense(oar_tensor& tensor, DType dtype, Ints shape, Pool& pool) {
  byte_size(dtype, shape);
  const size_t rank = shape.size();
  auto* layout = static_cast<int64_t*>(pool.allocate(2 * rank * sizeof(int64_t)));
  int64_t stride = 1;
  for (size_t axis = rank; axis-- > 0; stride *= shape[axis]) {
    layout[axis] = shape[axis];
    layout[rank + axis] = stride;
  }
  tensor = {nullptr, {OAR_DEVICE_HOST, 0}, static_cast<int32_t>(rank), to_abi(dtype),
            layout,  layout + rank};
}

void infer_results(const Operation& op, std::span<const oar_tensor> operands,
                   std::span<oar_tensor> results, Pool& pool) {
  RunQuery query{
      {sizeof(oar_shape_query), &op, operands.data(), operands.size(), nullptr, set_shape,
       [](oar_shape_query* abi, size_t index, const Type* type) {
         return set_shape(abi, index, type->info.dtype, type->info.dims);
       },
       [](oar_shape_query*, size_t, oar_ints) -> oar_error* { return nullptr; }},
      results,
      pool};
  check(op.record->def.shape_rule(op.record->def.data, &query));
  for (const oar_tensor& result : results)
    require(result.dtype.bits != 0, "the shape rule left out a result");
}

bool all_are_empty(std::span<const oar_tensor> results) {
  return !results.empty() && std::ranges::all_of(results, [](const oar_tensor& result) {
    return std::ranges::count(sdk::Tensor(&result).dims(), 0) > 0;
  });
}

Prepared prepare(const Kernel& kernel, std::span<const oar_tensor> operands,
                 std::span<const oar_tensor> results, size_t thread_count, Pool& pool) {
  if (!kernel.def.prepare) return {};
  const auto reserve = [](oar_preparation* abi, size_t bytes, oar_release_fn destroy, void** out) {
    return guard([&] { *out = static_cast<Preparation*>(abi)->pool.allocate(bytes, destroy); });
  };
  Preparation preparation{{sizeof(oar_preparation), operands.data(), operands.size(),
                           results.data(), results.size(), thread_count, reserve},
                          pool};
  check(kernel.def.prepare(kernel.state, &preparation));
  if (preparation.scratch_bytes > kMaxScratchBytes)
    raise(OAR_ERROR_MEMORY, "it needs too much scratch memory");
  return {preparation.plan, preparation.scratch_bytes, preparation.flops};
}

KernelCall::KernelCall(const Operation& op, const Kernel& kernel,
                       std::span<const oar_tensor> operand_tensors,
                       std::span<const oar_tensor> result_tensors, Team* team)
    : oar_call{sizeof(oar_call), operand_tensors.data(), operand_tensors.size(),
               result_tensors.data(), result_tensors.size()},
      op_(op),
      kernel_(kernel),
      team_(team) {
  thread_count = team ? team->size() : 1;
  parallel_for = [](const oar_call* call, size_t count, oar_task_fn task, void* data) {
    if (of(call).team_) return of(call).team_->parallel_for(count, task, data);
    for (size_t index = 0; index < count; ++index) task(data, index, 0);
  };
  is_cancelled = [](const oar_call* call) -> int32_t { return of(call).cancellation_is_asked(); };
  allocate_result = [](const oar_call* call, size_t index, oar_dtype dtype, oar_ints shape,
                       const oar_tensor** out) {
    return guard([&] {
      *out = of(call)
                 .accept_result(index, of(call).new_result(from_abi(dtype), from_abi(shape)))
                 .tensor()
                 .abi();
    });
  };
  set_result = [](const oar_call* call, size_t index, oar_variable* variable) {
    return guard([&] { of(call).accept_result(index, Variable::share(variable)); });
  };
  keep_operand = [](const oar_call* call, size_t index, oar_variable** out) {
    return guard([&] { *out = of(call).kept_operand(index).release(); });
  };
  run_region = [](const oar_call* call, size_t region, oar_variable* const* arguments,
                  size_t argument_count, oar_variable** out_results, size_t count) {
    return guard([&] {
      require(region < of(call).op_.regions.size(), "there is no region ", region);
      std::vector<Variable> yielded = of(call).call_region(region, {arguments, argument_count});
      require(yielded.size() == count, "its region yields ", yielded.size(), " values, not ",
              count);
      for (Variable& variable : yielded) *out_results++ = variable.release();
    });
  };
}

const Variable& KernelCall::accept_result(size_t index, Variable variable) const {
  require(index < made.size() && variable, "the kernel cannot make result ", index);
  const sdk::Tensor tensor = variable.tensor();
  check_result(op_, index, tensor.dtype(), tensor.dims());
  require(!variable.is_tensor() || tensor.abi()->device.type == kernel_.backend.device().type,
          "result ", index, " is not in its backend's memory");
  return made[index] = std::move(variable);
}

Variable KernelCall::kept_operand(size_t index) const {
  require(index < operand_count && op_.operands[index], "there is no operand ", index);
  if (Variable variable = variable_of(index)) return variable;
  const sdk::Tensor tensor(operands + index);
  require(tensor.data() && tensor.is_dense() && tensor.abi()->device.type == OAR_DEVICE_HOST,
          "operand ", index, " cannot be kept: it is not a dense tensor in host memory");
  return Variable::copy_of(tensor.dtype(), tensor.dims(), tensor.data());
}

void KernelCall::run(const Prepared& prepared, void* scratch_memory) {
  plan = prepared.plan;
  scratch = scratch_memory;
  check(kernel_.def.run(kernel_.state, this));
  for (const Variable& result : made) require(result.abi(), "the kernel left out a result");
}

void run_now(KernelCall& call, const Kernel& kernel, Pool& pool) {
  const std::span results(call.results, call.result_count);
  if (all_are_empty(results)) return;
  const Prepared prepared = prepare(kernel, {call.operands, call.operand_count}, results, 1, pool);
  Variable scratch;
  if (prepared.scratch_bytes > 0)
    scratch = new_tensor(DType::kU8, Dims{static_cast<int64_t>(prepared.scratch_bytes)});
  call.run(prepared, scratch ? scratch.tensor().data() : nullptr);
}

std::vector<Variable> evaluate(const Operation& op, const Backends& backends) {
  std::vector<oar_tensor> operands;
  for (const Value* operand : op.operands) {
    require(!operand || operand->constant, op.describe(), " has an operand that is not a constant");
    operands.push_back(operand ? *operand->constant.tensor().abi() : oar_tensor{});
  }
  const std::unique_ptr<Kernel> kernel =
      op.record ? Kernel::create(backends.on_host(), op) : nullptr;
  if (!kernel) unsupported("no host backend has a kernel for ", op.describe());

  Pool pool;
  std::vector<Variable> variables(op.results.size());
  std::vector<oar_tensor> results(op.results.size());
  KernelCall call(op, *kernel, operands, results, nullptr);
  with_context([&] { return op.describe(); },
               [&] {
                 if (has_dynamic_results(op)) {
                   call.made = variables;
                 } else {
                   infer_results(op, operands, results, pool);
                   for (size_t i = 0; i < results.size(); ++i) {
                     variables[i] =
                         new_tensor(from_abi(results[i].dtype), sdk::Tensor(&results[i]).dims());
                     results[i].data = variables[i].tensor().data();
                   }
                 }
                 run_now(call, *kernel, pool);
               });
  return variables;
}

}  // namespace oarlock::exec
