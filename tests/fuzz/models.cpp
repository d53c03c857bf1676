#include "models.hpp"

#include <algorithm>
#include <cstring>

#include "harness.hpp"
#include "mutators.hpp"
#include "oarlock/sdk/half.hpp"
#include "oarlock/sdk/text.hpp"
#include "oarlock/session.hpp"

namespace oarlock::fuzz {
namespace {

// Little memory keeps every honest operation short, so that a slow one is a finding.
constexpr size_t kMemoryLimit = 1 << 20;
constexpr int64_t kMaxElements = 1 << 14;
constexpr std::chrono::milliseconds kTimeout(50);
constexpr int64_t kUsualSize = 2;

template <class T>
void store(std::byte* element, T value) {
  std::memcpy(element, &value, sizeof value);
}

void store_number(std::byte* element, DType dtype, int64_t integer, double real) {
  switch (dtype) {
    case DType::kBool:
      return store(element, integer % 2 == 0);
    case DType::kF32:
      return store(element, static_cast<float>(real));
    case DType::kF64:
      return store(element, real);
    case DType::kF16:
      return store(element, float_to_f16(static_cast<float>(real)));
    case DType::kBF16:
      return store(element, float_to_bf16(static_cast<float>(real)));
    default:
      std::memcpy(element, &integer, std::min(size_of(dtype), sizeof integer));
  }
}

// Without `hostile`, it has sizes and values that most operators accept. Its memory is exactly as
// large as its elements, so ASan sees a read just past them.
Tensor make_up(const TensorInfo& info, Random* hostile) {
  const bool is_offsets = info.name.ends_with(".lod");
  Shape shape = info.shape;
  int64_t count = 1;
  for (int64_t& size : shape) {
    if (size < 0)
      size = hostile && hostile->one_in(3) ? hostile->below(9) : kUsualSize + is_offsets;
    if (size > kMaxElements || (count *= size) > kMaxElements)
      throw Error(ErrorCode::kOutOfMemory, "too large to make up");
  }
  const size_t width = size_of(info.dtype);
  const auto bytes = std::make_shared<std::vector<std::byte>>(std::max<size_t>(count * width, 1));
  const size_t rarity = hostile ? 1 + hostile->below(count + 1) : 0;
  for (int64_t i = 0; i < count; ++i) {
    int64_t integer = is_offsets ? i : (i + 1) % 2;
    double real = 0.25 * static_cast<double>(1 + i * 5 % 7);
    if (hostile && hostile->one_in(rarity)) {
      integer = edge_integer(*hostile, integer);
      real = edge_real(*hostile);
    }
    store_number(bytes->data() + i * width, info.dtype, integer, real);
  }
  return Tensor::borrow(bytes->data(), info.dtype, shape, {}, bytes);
}

void run(const Session& session, Random* hostile) {
  std::vector<Tensor> inputs;
  for (const TensorInfo& info : session.inputs()) inputs.push_back(make_up(info, hostile));
  session.run(inputs, {.timeout = kTimeout});
}

void compile_and_run(const Program& program, Random& random) {
  SessionOptions options{.threads = 1, .memory_limit = kMemoryLimit};
  if (random.one_in(4)) options.device = "reference";
  if (random.one_in(4)) options.options["passes"] = "off";
  const Session session(program, options);
  attempt([&] { run(session, nullptr); });
  attempt([&] { run(session, &random); });
}

void save_and_load(const Program& program, std::string_view suffix) {
  const std::filesystem::path path = scratch_folder() / cat("saved", suffix);
  program.save(path);
  try {
    load_program(path);
  } catch (const Error& error) {
    // As docs/onnx.md says, the writer uses some operators on sequences that the reader lacks.
    const bool is_known = suffix == ".onnx" && error.code() == ErrorCode::kUnsupported &&
                          std::string_view(error.what()).find("Sequence") != std::string_view::npos;
    if (error.code() != ErrorCode::kOutOfMemory && !is_known)
      report(cat("what was saved does not load: ", error.what()));
  }
}

}  // namespace

void make_up_parameters(Program& program) {
  for (const TensorInfo& info : program.parameters()) {
    // No weights file would fit it.
    if (std::ranges::count(info.shape, -1) > 0)
      throw Error(ErrorCode::kInvalid, "a parameter has an unknown dimension");
    attempt([&] { program.set_parameter(info.name, make_up(info, nullptr)); });
  }
}

void exercise(const Program& program, std::string_view input,
              const std::vector<std::string_view>& suffixes) {
  Random random(std::hash<std::string_view>()(input));
  if (random.one_in(4)) attempt([&] { program.text(); });
  if (!suffixes.empty() && random.one_in(4))
    attempt([&] { save_and_load(program, random.pick(suffixes)); });
  attempt([&] { compile_and_run(program, random); });
}

}  // namespace oarlock::fuzz
