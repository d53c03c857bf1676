// NonMaxSuppression, which no `tensor` operators express, with a kernel for the host.
#include <algorithm>
#include <array>
#include "oarlock/sdk/plugin.hpp"
#include "operators.hpp"

namespace oarlock::onnx {
namespace {

struct Box {
  Box(const float* v, bool is_centred) {
    for (int axis = 0; axis < 2; ++axis) {
      const float a = is_centred ? v[axis] - v[axis + 2] / 2 : v[axis];
      const float b = is_centred ? v[axis] + v[axis + 2] / 2 : v[axis + 2];
      low[axis] = std::min(a, b);
      high[axis] = std::max(a, b);
    }
  }
  float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  float low[2], high[2];
};

float intersection_over_union(const Box& a, const Box& b) {
  float shared = 1;
  for (int axis = 0; axis < 2; ++axis) {
    shared *=
        std::max(0.0F, std::min(a.high[axis], b.high[axis]) - std::max(a.low[axis], b.low[axis]));
  }
  return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

void shape_rule(ShapeQuery& q) {
  for (const size_t index : {0, 1}) {
    const Tensor x = q.operand(index);
    require(x.dtype() == DType::kF32 && x.rank() == 3, "expected f32 of rank 3, got ", x);
  }
  q.set_result(DType::kI64, {kUnknownDim, 3});
}

class Suppression final : public Kernel {
 public:
  explicit Suppression(Op op) : is_centred_(op.bool_attr("center_point_box")) {}

  void run(const Call& call) const override {
    const Tensor boxes = call.operand(0), scores = call.operand(1);
    const int64_t count = boxes.dim(1), classes = scores.dim(1);
    require(boxes.dim(2) == 4 && scores.dim(0) == boxes.dim(0) && scores.dim(2) == count,
            "the boxes ", boxes, " do not fit the scores ", scores);
    const auto setting = [&](size_t index, double fallback) {
      const Tensor given = call.operand(index);
      return given && given.count() > 0 ? given.element<double>(0) : fallback;
    };
    const double most = setting(2, 0), overlap = setting(3, 0), lowest = setting(4, -kInfinity);

    std::vector<std::array<int64_t, 3>> chosen;
    for (int64_t row = 0; count > 0 && row < scores.dim(0) * classes; ++row) {
      call.throw_if_cancelled();
      const int64_t image = row / classes;
      const float* score = scores.data<float>() + row * count;
      std::vector<int64_t> order;
      for (int64_t i = 0; i < count; ++i) {
        if (score[i] > lowest) order.push_back(i);
      }
      std::ranges::stable_sort(order, [&](int64_t a, int64_t b) { return score[a] > score[b]; });
      std::vector<Box> kept;
      for (const int64_t i : order) {
        if (static_cast<double>(kept.size()) >= most) break;
        call.throw_if_cancelled();
        const Box box(boxes.data<float>() + (image * count + i) * 4, is_centred_);
        const auto hides = [&](const Box& other) {
          return intersection_over_union(box, other) > overlap;
        };
        if (std::ranges::any_of(kept, hides)) continue;
        kept.push_back(box);
        chosen.push_back({image, row % classes, i});
      }
    }
    call.set_result(0, Variable::copy_of(DType::kI64, {std::ssize(chosen), 3}, chosen.data()));
  }

 private:
  bool is_centred_;
};

}  // namespace

void add_suppression(Registrar& registrar) {
  constexpr const char* kName = "onnx.NonMaxSuppression";
  registrar.add_op({.name = kName,
                    .signature = "boxes, scores, max_output_boxes_per_class?, iou_threshold?, "
                                 "score_threshold?; center_point_box: int = 0, opset?: int "
                                 "-> ~selected_indices",
                    .doc = "As ONNX defines it.",
                    .shape_rule = shape_rule});
  registrar.add_kernel("reference", kName, [](KernelSetup& setup) {
    return std::make_unique<Suppression>(setup.op());
  });
}

}  // namespace oarlock::onnx
