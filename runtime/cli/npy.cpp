#include "npy.hpp"

#include <algorithm>
#include <charconv>
#include <functional>

#include "little_endian.hpp"
#include "oarlock/sdk/text.hpp"

namespace oarlock::cli {
namespace {

constexpr uint64_t kMaxHeaderBytes = 10000;  // As in numpy.load.
// NumPy's letter for each of DLPack's codes. It has no bfloat16, whose bits are written as uint16.
constexpr std::string_view kKinds = "iuf?ucb";

// The header is a Python dict. Gives the text from this key's value on.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t start = header.find_first_not_of(" ", header.find(':', header.find(key)) + 1);
  if (header.find(key) == header.npos || start == 0 || start == header.npos) {
    reject(cat("the header has no ", key));
  }
  return header.substr(start);
}

// The text between the value's opening character and `closing`.
std::string_view enclosed(std::string_view value, char closing) {
  const size_t end = value.find(closing, 1);
  if (end == value.npos) reject("the header is corrupt");
  return value.substr(1, end - 1);
}

DType parse_dtype(std::string_view text) {
  const size_t code = text.size() < 3 ? kKinds.npos : kKinds.find(text[1]);
  for (const NamedDType& known : kDTypes) {
    if (to_abi(known.dtype).code == code && text.substr(2) == cat(size_of(known.dtype))) {
      return known.dtype;
    }
  }
  reject(cat("its dtype, ", text, ", is not a number that a tensor can hold"));
}

Shape parse_shape(std::string_view text) {
  Shape shape;
  // Python 2 wrote an L after long integers.
  for (size_t at = 0; (at = text.find_first_not_of(" ,L", at)) != text.npos;) {
    int64_t size = -1;
    at = std::from_chars(text.data() + at, text.data() + text.size(), size).ptr - text.data();
    if (size < 0) reject(cat("the shape in its header, (", text, "), is corrupt"));
    shape.push_back(size);
  }
  return shape;
}

void swap_bytes(std::span<char> data, DType dtype) {
  const size_t width = size_of(dtype) / (to_abi(dtype).code == OAR_COMPLEX ? 2 : 1);
  for (size_t at = 0; at < data.size(); at += width) std::ranges::reverse(data.subspan(at, width));
}

}  // namespace

Tensor parse_npy(std::string bytes) {
  if (!bytes.starts_with(kNpyMagic)) reject("it is not a .npy file, as numpy.save writes them");
  const auto owner = std::make_shared<std::string>(std::move(bytes));
  ByteReader reader(*owner, kNpyMagic.size());
  const uint64_t major = reader.number(2) & 0xff;
  if (major < 1 || major > 3) reject(cat("version ", major, " of .npy is unknown"));
  const std::string_view header = reader.take(reader.number(major == 1 ? 2 : 4));
  if (header.size() > kMaxHeaderBytes)
    reject(cat("its header is above the limit of ", kMaxHeaderBytes, " bytes"));

  const std::string_view descr = value_of(header, "descr");
  if (descr[0] == '[') reject("it holds records, not numbers");
  const std::string_view dtype_text = enclosed(descr, descr[0]);
  const DType dtype = parse_dtype(dtype_text);
  const Shape shape = parse_shape(enclosed(value_of(header, "shape"), ')'));
  const bool fortran = value_of(header, "fortran_order").starts_with("True");

  Shape strides(shape.size());
  auto size = static_cast<int64_t>(size_of(dtype));
  for (size_t step = 0; step < shape.size(); ++step) {
    const size_t axis = fortran ? step : shape.size() - 1 - step;
    strides[axis] = size / static_cast<int64_t>(size_of(dtype));
    if (__builtin_mul_overflow(size, shape[axis], &size)) reject("its shape is too large");
  }
  const std::span data = std::span(*owner).subspan(reader.position());
  if (std::ssize(data) != size) {
    reject(cat(std::ssize(data) < size ? "it is truncated: " : "", dtype, Ints(shape), " needs ",
               size, " bytes and it holds ", data.size()));
  }
  if (dtype_text[0] == '>') swap_bytes(data, dtype);
  // NumPy takes any byte but 0 for true, and kernels only 1.
  if (dtype == DType::kBool) std::ranges::replace_if(data, std::identity(), 1);
  return Tensor::borrow(data.data(), dtype, shape, strides, owner).contiguous();
}

std::string format_npy(const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  std::string header = cat("{'descr': '<", kKinds[to_abi(dtype).code], size_of(dtype),
                           "', 'fortran_order': False, 'shape': (");
  for (const int64_t size : tensor.shape()) header += cat(size, ", ");
  header += "), }";
  // The elements start on a multiple of 64 bytes.
  header.append(63 - (kNpyMagic.size() + 4 + header.size()) % 64, ' ');
  header += '\n';

  std::string bytes(kNpyMagic);
  append_number(bytes, 1, 2);
  append_number(bytes, header.size(), 2);
  bytes += header;
  bytes += std::string_view(tensor.contiguous().data<char>(), tensor.bytes());
  return bytes;
}

}  // namespace oarlock::cli
