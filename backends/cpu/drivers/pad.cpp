// tensor.pad, one line of the innermost padded axis at a time.
#include "drivers/pad.hpp"

#include <cstring>

#include "drivers/loop_nest.hpp"
#include "micro/copy.hpp"
#include "micro/isa.hpp"

namespace oarlock::cpu {
namespace {

enum class Mode { kConstant, kReflect, kEdge, kWrap };

constexpr int64_t kOutside = -1;

// The index that stands in for one outside [0, size).
int64_t source_index(Mode mode, int64_t index, int64_t size) {
  if (index >= 0 && index < size) return index;
  if (mode == Mode::kConstant) return kOutside;
  if (mode == Mode::kEdge || size == 1) return index < 0 ? 0 : size - 1;
  const int64_t period = mode == Mode::kWrap ? size : 2 * (size - 1);
  const int64_t phase = (index % period + period) % period;
  return phase < size ? phase : period - phase;
}

class PadKernel : public sdk::Kernel {
 public:
  explicit PadKernel(const Pad& op) {
    const std::string_view mode = op.mode;
    mode_ = mode == "reflect" ? Mode::kReflect
            : mode == "edge"  ? Mode::kEdge
            : mode == "wrap"  ? Mode::kWrap
                              : Mode::kConstant;
  }

  void run(const sdk::Call& call) const override {
    const sdk::Tensor x = call.operand(0), y = call.result();
    const int64_t* starts = call.operand(1).data<int64_t>();
    const int64_t* ends = starts + x.rank();
    const auto size = static_cast<int64_t>(size_of(x.dtype()));
    if (x.rank() == 0) {
      std::memcpy(y.data(), x.data(), size);
      return;
    }
    size_t axis = x.rank() - 1;
    while (axis > 0 && starts[axis] == 0 && ends[axis] == 0) --axis;
    const auto [lines, length, cell] = AxisSplit::around(y.dims(), axis);
    const int64_t source_length = x.dims()[axis];
    const int64_t inside_begin = std::clamp<int64_t>(starts[axis], 0, length);
    const int64_t inside_end = std::clamp(starts[axis] + source_length, inside_begin, length);
    const int64_t cell_bytes = cell * size;

    alignas(16) const char zero[16] = {};
    const void* value = call.operand(2) ? call.operand(2).data() : zero;
    const auto fill = [&](char* to, int64_t cells) {
      kernels_.copy({value, 0, 0, to, 0, 1, 1, cells * cell, size});
    };
    const auto pad_cells = [&](const char* from, char* to, int64_t begin, int64_t end) {
      if (mode_ == Mode::kConstant) return fill(to + begin * cell_bytes, end - begin);
      for (int64_t i = begin; i < end; ++i) {
        const int64_t source = source_index(mode_, i - starts[axis], source_length);
        std::memcpy(to + i * cell_bytes, from + source * cell_bytes, cell_bytes);
      }
    };
    for_ranges(call, lines, length * cell, [&](int64_t begin, int64_t end, size_t) {
      for (int64_t line = begin; line < end; ++line) {
        char* to = y.data<char>() + line * length * cell_bytes;
        const int64_t source = source_line(line, x.dims().first(axis), y.dims(), starts);
        if (source == kOutside) {
          fill(to, length);
          continue;
        }
        const char* from = x.data<char>() + source * source_length * cell_bytes;
        pad_cells(from, to, 0, inside_begin);
        if (inside_end > inside_begin) {
          std::memcpy(to + inside_begin * cell_bytes,
                      from + (inside_begin - starts[axis]) * cell_bytes,
                      (inside_end - inside_begin) * cell_bytes);
        }
        pad_cells(from, to, inside_end, length);
      }
    });
  }

 private:
  int64_t source_line(int64_t line, Ints outer_dims, Ints padded_dims,
                      const int64_t* starts) const {
    int64_t source = 0, stride = 1;
    for (size_t axis = outer_dims.size(); axis-- > 0;) {
      const int64_t index =
          source_index(mode_, line % padded_dims[axis] - starts[axis], outer_dims[axis]);
      if (index == kOutside) return kOutside;
      source += index * stride;
      stride *= outer_dims[axis];
      line /= padded_dims[axis];
    }
    return source;
  }

  const CopyKernels& kernels_ = kernels<CopyKernels>();
  Mode mode_;
};

}  // namespace

std::unique_ptr<sdk::Kernel> make_kernel(const Pad& op) { return std::make_unique<PadKernel>(op); }

}  // namespace oarlock::cpu
