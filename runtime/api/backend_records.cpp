#include "oarlock/backend_records.hpp"

#include "api/bridge.hpp"
#include "oarlock/plugins.hpp"
#include "plugin/host.hpp"
#include "plugin/registry.hpp"

namespace oarlock {

BackendRecords backend_records(const std::string& name) {
  static const oar_host host{sizeof host,     OAR_ABI_MAJOR,   OAR_ABI_MINOR,
                             sdk::host->base, &plugin::ir_api, &plugin::registry_api};
  load_backend(name);
  for (const plugin::BackendRecord* backend : plugin::all_backends()) {
    if (backend->name != name) continue;
    BackendRecords records{&host, const_cast<oar_backend_def*>(&backend->def)};
    for (const ir::OpRecord* op : ir::all_ops()) {
      for (const plugin::KernelRecord* kernel : plugin::find_kernels(name, op->name)) {
        records.kernels.emplace_back(op->name, const_cast<oar_kernel_def*>(&kernel->def));
      }
    }
    return records;
  }
  throw Error(ErrorCode::kNotFound, cat("there is no backend '", name, "'"));
}

}  // namespace oarlock
