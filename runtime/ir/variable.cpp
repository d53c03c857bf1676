#include "ir/variable.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "ir/load_memory.hpp"

oar_variable::~oar_variable() {
  if (meter) *meter -= oarlock::sdk::Tensor(&tensor).bytes();
  if (release_owner) release_owner(owner);
}

namespace oarlock::ir {
namespace {

constexpr int64_t kMaxTensorBytes = int64_t{1} << 48;

constexpr size_t kPrefaultBytes = 64 << 10;
constexpr size_t kHugePageBytes = 2 << 20;

// A new tensor is about to be written. Huge pages, or else one call for all its pages, cost less
// than a fault for each.
void prefault(void* memory, size_t bytes) {
  static const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const int advice = bytes >= 2 * kHugePageBytes ? MADV_HUGEPAGE : MADV_POPULATE_WRITE;
  if (!std::align(page, page, memory, bytes)) return;
  bytes = bytes / page * page;
  // Memory that the heap has used before is there already, and walking it would cost as much.
  unsigned char last_page = 0;
  mincore(static_cast<char*>(memory) + bytes - page, page, &last_page);
  if ((last_page & 1) == 0) madvise(memory, bytes, advice);
}

void describe_tensor(oar_variable& variable, DType dtype, Ints shape, void* data,
                     oar_device device) {
  const Dims strides = sdk::dense_strides(shape);
  variable.layout.reserve(2 * shape.size() + 1);  // Never null, also at rank 0.
  variable.layout.assign(shape.begin(), shape.end());
  variable.layout.insert(variable.layout.end(), strides.begin(), strides.end());
  const int64_t* layout = variable.layout.data();
  variable.tensor = {data,          device, static_cast<int32_t>(shape.size()),
                     to_abi(dtype), layout, layout + shape.size()};
}

// Releases the owner on failure too.
Variable new_owning(void* owner, oar_release_fn release) {
  Variable variable = Variable::adopt(new (std::nothrow) oar_variable);
  if (!variable && release) release(owner);
  if (!variable) throw std::bad_alloc();
  variable.abi()->owner = owner;
  variable.abi()->release_owner = release;
  return variable;
}

Variable new_handle(int32_t kind, void* owner = nullptr, oar_release_fn release = nullptr) {
  Variable variable = new_owning(owner, release);
  variable.abi()->kind = kind;
  describe_tensor(*variable.abi(), DType::kHandle, {}, variable.abi(), {OAR_DEVICE_HOST, 0});
  return variable;
}

Variable list_of(std::shared_ptr<ListStore> store, size_t size) {
  Variable list = new_handle(OAR_VARIABLE_LIST);
  list.abi()->elements = {store->slots.data(), size};
  list.abi()->store = std::move(store);
  return list;
}

}  // namespace

void check_dtype(oar_dtype dtype) {
  require(dtype.lanes == 1 && name_of(from_abi(dtype)) != "none",
          "there is no element type with code ", dtype.code, ", ", dtype.bits, " bits and ",
          dtype.lanes, " lanes");
}

size_t byte_size(DType dtype, Ints shape) {
  require(shape.size() <= kMaxRank, "rank ", shape.size(), " is above the limit of ", kMaxRank);
  // Zeros are left out of the product, so that the strides of an empty tensor cannot overflow.
  auto bytes = static_cast<int64_t>(size_of(dtype));
  bool is_empty = false;
  for (const int64_t dim : shape) {
    require(dim >= 0, "the shape ", shape, " has a negative dimension");
    is_empty |= dim == 0;
    if (dim > 0 && (__builtin_mul_overflow(bytes, dim, &bytes) || bytes > kMaxTensorBytes))
      raise(OAR_ERROR_MEMORY, cat("a tensor of type ", dtype, shape, " is too large"));
  }
  return is_empty ? 0 : static_cast<size_t>(bytes);
}

Variable new_tensor(DType dtype, Ints shape) {
  check_dtype(to_abi(dtype));
  const size_t bytes = byte_size(dtype, shape);
  Variable variable = Variable::adopt(new oar_variable);
  oar_variable& made = *variable.abi();
  made.owner = LoadMemory::allocate(bytes);
  made.release_owner = made.owner ? LoadMemory::release : std::free;
  if (!made.owner) {
    // Aligned by hand: blocks from aligned_alloc fragment glibc's heap, which grows run by run.
    made.owner = std::malloc(bytes + kAlignment);
    if (!made.owner)
      raise(OAR_ERROR_MEMORY, cat("out of memory for a tensor of type ", dtype, shape));
    if (bytes >= kPrefaultBytes) prefault(made.owner, bytes);
  }
  made.owns_memory = true;
  void* data = made.owner;
  size_t space = bytes + kAlignment;
  describe_tensor(made, dtype, shape, std::align(kAlignment, bytes, data, space),
                  {OAR_DEVICE_HOST, 0});
  return variable;
}

Variable wrap_tensor(const oar_tensor& tensor, void* owner, oar_release_fn release) {
  Variable variable = new_owning(owner, release);
  const sdk::Tensor view(&tensor);
  check_dtype(tensor.dtype);
  byte_size(view.dtype(), view.dims());
  require(!tensor.strides || view.is_dense(), "a variable's tensor must be dense");
  describe_tensor(*variable.abi(), view.dtype(), view.dims(),
                  view.data<char>() + tensor.byte_offset, tensor.device);
  return variable;
}

Variable new_view(Variable viewed, DType dtype, Ints shape, size_t byte_offset) {
  require(viewed && viewed.is_tensor(), "only a tensor can be viewed");
  check_dtype(to_abi(dtype));
  const sdk::Tensor whole = viewed.tensor();
  require(byte_offset <= whole.bytes() && byte_size(dtype, shape) <= whole.bytes() - byte_offset,
          dtype, shape, " at offset ", byte_offset, " does not fit in ", whole.bytes(), " bytes");
  Variable variable = Variable::adopt(new oar_variable);
  describe_tensor(*variable.abi(), dtype, shape, whole.data<char>() + byte_offset,
                  whole.abi()->device);
  // Views do not chain, or a long loop would build a chain too deep to release.
  variable.abi()->viewed = viewed.abi()->viewed ? viewed.abi()->viewed : std::move(viewed);
  return variable;
}

Variable new_list(std::span<oar_variable* const> elements, size_t spare) {
  auto store =
      std::make_shared<ListStore>(std::vector<Variable>(elements.size() + spare), elements.size());
  for (size_t i = 0; i < elements.size(); ++i) {
    require(elements[i], "a list's element is missing");
    store->slots[i] = Variable::share(elements[i]);
  }
  return list_of(std::move(store), elements.size());
}

Variable new_longer_list(const oar_variable& list, Variable element) {
  require(list.kind == OAR_VARIABLE_LIST && element,
          "only a list can be appended to, and not with nothing");
  const size_t size = list.elements.size();
  std::shared_ptr<ListStore> store = list.store;
  size_t expected = size;
  // Another list could hold this store, which would then never be freed.
  if (!element.is_tensor() || size == store->slots.size() ||
      !store->taken.compare_exchange_strong(expected, size + 1)) {
    store = new_list({Variable::abi_array(list.elements), size}, size + 1).abi()->store;
    ++store->taken;
  }
  store->slots[size] = std::move(element);
  return list_of(std::move(store), size + 1);
}

Variable new_object(const char* type_name, void* object, oar_release_fn release) {
  Variable variable = new_handle(OAR_VARIABLE_OBJECT, object, release);
  variable.abi()->object_type = type_name;
  return variable;
}

bool is_exclusive(const oar_variable& variable) {
  if (variable.references != 1) return false;
  return variable.viewed ? is_exclusive(*variable.viewed.abi()) : variable.owns_memory;
}

}  // namespace oarlock::ir
