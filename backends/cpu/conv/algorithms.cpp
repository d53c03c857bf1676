#include "conv/depthwise_layer.hpp"

namespace oarlock::cpu::conv {

std::span<const Algorithm> all_algorithms() {
  static constexpr Algorithm kAll[] = {
      make_subpixel_layer,      make_transposed_layer,    make_sliding_layer<3, 1>,
      make_sliding_layer<5, 1>, make_sliding_layer<3, 2>, make_sliding_layer<5, 2>,
      make_sliding_layer<7, 1>, make_depthwise_layer,     make_narrow_layer,
      make_fourier_layer,       make_winograd_layer,      make_grouped_layer,
      make_stem_layer};
  return kAll;
}

}  // namespace oarlock::cpu::conv
