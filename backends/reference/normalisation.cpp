// Softmax and the norms, in double precision.
#include "kernels.hpp"
#include "scalars.hpp"
#include "walk.hpp"

namespace oarlock::reference {
namespace {

template <class T>
void softmax(const Frame& f) {
  const bool log = f.op().bool_attr("log");
  const Lanes lanes(f.operand(0), f.op().int_attr("axis"));
  const T* x = f.in<T>(0);
  T* y = f.out<T>();
  for (int64_t lane = 0; lane < lanes.count(); ++lane) {
    double greatest = -HUGE_VAL;
    double total = 0;
    for (int64_t i = 0; i < lanes.length(); ++i) {
      greatest = kMax(greatest, double{x[lanes.at(lane, i)]});
    }
    for (int64_t i = 0; i < lanes.length(); ++i) total += std::exp(x[lanes.at(lane, i)] - greatest);
    const double log_total = std::log(total);
    for (int64_t i = 0; i < lanes.length(); ++i) {
      const double shifted = x[lanes.at(lane, i)] - greatest;
      y[lanes.at(lane, i)] = static_cast<T>(log ? shifted - log_total : std::exp(shifted) / total);
    }
  }
}

// Reads x as [batch, pixels, channels], and normalises each group of channels over all pixels.
template <class T>
void normalise(const Frame& f, int64_t batch, int64_t channels, int64_t groups) {
  const int64_t pixels = f.result().count() / batch / channels;
  const int64_t width = channels / groups;
  const auto count = static_cast<double>(pixels * width);
  const double epsilon = f.op().float_attr("epsilon");
  const T* x = f.in<T>(0);
  const T* scale = f.in<T>(1);
  const T* bias = f.in<T>(2);
  T* y = f.out<T>();
  for (int64_t image = 0; image < batch; ++image) {
    for (int64_t group = 0; group < groups; ++group) {
      const auto for_each = [&](auto visit) {
        for (int64_t pixel = image * pixels; pixel < (image + 1) * pixels; ++pixel) {
          for (int64_t c = group * width; c < (group + 1) * width; ++c)
            visit(pixel * channels + c, c);
        }
      };
      double sum = 0;
      for_each([&](int64_t at, int64_t /*channel*/) { sum += x[at]; });
      const double mean = sum / count;
      double squares = 0;
      for_each(
          [&](int64_t at, int64_t /*channel*/) { squares += (x[at] - mean) * (x[at] - mean); });
      const double deviation = std::sqrt(squares / count + epsilon);
      for_each([&](int64_t at, int64_t channel) {
        const double standard = (x[at] - mean) / deviation;
        y[at] =
            static_cast<T>(standard * (scale ? scale[channel] : 1) + (bias ? bias[channel] : 0));
      });
    }
  }
}

template <class T>
void layer_norm(const Frame& f) {
  const Ints dims = f.result().dims();
  const int64_t axis = f.op().int_attr("axis");
  normalise<T>(f, element_count(dims.first(axis)), element_count(dims.subspan(axis)), 1);
}

template <class T>
void group_norm(const Frame& f) {
  normalise<T>(f, f.result().dim(0), f.result().dim(-1), f.op().int_attr("groups"));
}

}  // namespace

void add_normalisation(Kernels& kernels) {
  kernels.add_arithmetic("softmax", {softmax<float>, softmax<double>});
  kernels.add_arithmetic("layer_norm", {layer_norm<float>, layer_norm<double>});
  kernels.add_arithmetic("group_norm", {group_norm<float>, group_norm<double>});
}

}  // namespace oarlock::reference
