// The matrix product and attention.
#include <algorithm>

#include "kernels.hpp"
#include "scalars.hpp"
#include "walk.hpp"

namespace oarlock::reference {
namespace {

// One of the matrices in an operand's last two axes. An axis of size 1, or none, broadcasts.
template <class T>
class Matrix {
 public:
  // The one that broadcasts to matrix `index` of the result.
  Matrix(const Frame& f, size_t operand, int64_t index, bool transposed = false) {
    const Ints target = f.result().dims();
    Dims dims = f.operand(operand).dims();
    while (dims.size() < target.size()) dims.insert(0, 1);
    const size_t leading = target.size() - 2;
    const Dims strides = broadcast_strides(dims, dims.size());
    data_ = f.in<T>(operand) +
            broadcast_offset(Ints(dims).first(leading), target.first(leading), index) *
                dims[leading] * dims.back();
    row_stride_ = strides[leading + (transposed ? 1 : 0)];
    column_stride_ = strides[leading + (transposed ? 0 : 1)];
  }

  T operator()(int64_t row, int64_t column) const {
    return data_[row * row_stride_ + column * column_stride_];
  }
  // Contiguous unless the matrix is transposed.
  const T* row(int64_t index) const { return data_ + index * row_stride_; }

 private:
  const T* data_;
  int64_t row_stride_;
  int64_t column_stride_;
};

// A task makes a few columns of b contiguous, so that each element is one dot product.
template <class T>
void matmul(const Frame& f) {
  constexpr int64_t kColumnsPerTask = 16;
  const bool transpose_a = f.op().bool_attr("transpose_a");
  const bool transpose_b = f.op().bool_attr("transpose_b");
  const int64_t rows = f.result().dim(-2);
  const int64_t columns = f.result().dim(-1);
  const int64_t depth = f.operand(0).dim(transpose_a ? -2 : -1);
  const int64_t strips = (columns + kColumnsPerTask - 1) / kColumnsPerTask;
  f.parallel(f.result().count() / (rows * columns) * strips, 1, [&](int64_t task, int64_t /*end*/) {
    const int64_t index = task / strips;
    const int64_t first = task % strips * kColumnsPerTask;
    const int64_t width = std::min(kColumnsPerTask, columns - first);
    const Matrix<T> a(f, 0, index, transpose_a);
    const Matrix<T> b(f, 1, index, transpose_b);
    std::vector<T> strip(width * depth);
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t j = 0; j < width; ++j) strip[j * depth + k] = b(k, first + j);
    }
    std::vector<T> gathered(transpose_a ? depth : 0);
    for (int64_t i = 0; i < rows; ++i) {
      for (size_t k = 0; k < gathered.size(); ++k) gathered[k] = a(i, k);
      const T* row = transpose_a ? gathered.data() : a.row(i);
      T* y = f.out<T>() + (index * rows + i) * columns + first;
      for (int64_t j = 0; j < width; ++j) {
        y[j] = static_cast<T>(dot(row, strip.data() + j * depth, depth));
      }
    }
  });
}

template <class T>
void attention(const Frame& f) {
  const double scale = f.op().float_attr("scale");
  const int64_t depth = f.operand(0).dim(-1);
  const int64_t keys = f.operand(1).dim(-2);
  const int64_t queries = f.result().dim(-2);
  const int64_t width = f.result().dim(-1);
  f.parallel(f.result().count() / width, 1, [&](int64_t task, int64_t /*end*/) {
    const int64_t index = task / queries;
    const int64_t query = task % queries;
    const Matrix<T> q(f, 0, index), k(f, 1, index), v(f, 2, index);
    std::vector<double> weights(keys);
    for (int64_t key = 0; key < keys; ++key) {
      weights[key] = scale * dot(q.row(query), k.row(key), depth);
    }
    if (f.operand(3)) {
      const Matrix<T> mask(f, 3, index);
      for (int64_t key = 0; key < keys; ++key) weights[key] += mask(query, key);
    }
    double greatest = -HUGE_VAL;
    double total = 0;
    for (const double weight : weights) greatest = kMax(greatest, weight);
    for (double& weight : weights) total += weight = std::exp(weight - greatest);
    for (double& weight : weights) weight /= total;
    for (int64_t column = 0; column < width; ++column) {
      double sum = 0;
      for (int64_t key = 0; key < keys; ++key) sum += weights[key] * v(key, column);
      f.out<T>()[task * width + column] = static_cast<T>(sum);
    }
  });
}

}  // namespace

void add_matrices(Kernels& kernels) {
  kernels.add_arithmetic("matmul",
                         {matmul<float>, matmul<double>, matmul<int32_t>, matmul<int64_t>});
  kernels.add_arithmetic("attention", {attention<float>, attention<double>});
}

}  // namespace oarlock::reference
