#include <algorithm>

#include "oarlock/paddle/types.hpp"
#include "record.hpp"
#include "weights_file.hpp"

namespace oarlock::pdiparams {

using namespace sdk;

void write_weights(Program program, Sink& sink) {
  std::vector<std::string_view> names;
  for (size_t i = 0; i < program.parameter_count(); ++i) names.push_back(program.parameter_name(i));
  std::ranges::sort(names);

  const std::string path = combined_path_for(sink.path());
  for (const std::string_view name : names) {
    const auto [type, stored] = program.parameter(name);
    require(stored && type.is_tensor(), "the parameter '", name, "' holds no tensor");
    const std::string_view bytes(stored.tensor().data<char>(), stored.tensor().bytes());
    RecordHeader header{.dtype = type.dtype(),
                        .dims = type.dims(),
                        .lod_levels = static_cast<uint64_t>(paddle::lod_levels_of(type))};
    const uint64_t size = header.element_bytes();
    require(size <= bytes.size(), "the parameter '", name, "' has too few bytes for ", type);
    header.lod = bytes.substr(size);
    sink.append(path, format_header(header));
    sink.append(path, bytes.substr(0, size));
  }
}

Variable format_record(Tensor tensor) {
  const std::string header = format_header({.dtype = tensor.dtype(), .dims = tensor.dims()});
  const Variable record =
      Variable::allocate(DType::kU8, {static_cast<int64_t>(header.size() + tensor.bytes())});
  std::copy_n(tensor.data<char>(), tensor.bytes(),
              std::ranges::copy(header, record.tensor().data<char>()).out);
  return record;
}

}  // namespace oarlock::pdiparams
