#include <hsa/hsa.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <vector>

#include "oarlock/sdk/error.hpp"
#include "runtime/calls.hpp"

namespace oarlock::gpu::vendor {
namespace {

void check_hsa(hsa_status_t status, const char* call) {
  if (status == HSA_STATUS_SUCCESS) return;
  const char* text = "unknown error";
  hsa_status_string(status, &text);
  sdk::raise(OAR_ERROR_DEVICE, cat(call, ": ", text));
}

// Of each GPU that the process can see, from the layer below HIP.
std::vector<std::string> visible_architectures() {
  // Never shut down: HIP is about to use it.
  check_hsa(hsa_init(), "hsa_init");
  std::vector<hsa_agent_t> agents;
  const auto collect = [](hsa_agent_t agent, void* found) {
    static_cast<decltype(agents)*>(found)->push_back(agent);
    return HSA_STATUS_SUCCESS;
  };
  check_hsa(hsa_iterate_agents(collect, &agents), "hsa_iterate_agents");
  std::vector<std::string> architectures;
  for (const hsa_agent_t agent : agents) {
    hsa_device_type_t type{};
    char name[64] = {};
    check_hsa(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type), "hsa_agent_get_info");
    check_hsa(hsa_agent_get_info(agent, HSA_AGENT_INFO_NAME, name), "hsa_agent_get_info");
    if (type == HSA_DEVICE_TYPE_GPU) architectures.emplace_back(name);
  }
  return architectures;
}

}  // namespace

void require_driver() {
  if (access("/dev/kfd", R_OK | W_OK) != 0) {
    sdk::raise(OAR_ERROR_DEVICE,
               cat("no device: AMD's driver (/dev/kfd) cannot be opened: ", std::strerror(errno)));
  }
  // ROCm 5 aborts in its first call if any GPU lacks code, so this must be found out without it.
  for (const std::string& architecture : visible_architectures()) {
    if (cat(" ", kArchitectures, ",").find(cat(" ", architecture, ",")) == std::string::npos) {
      sdk::unsupported("unsupported architecture: a GPU is ", architecture,
                       ", and this build has code for ", kArchitectures,
                       "; ROCR_VISIBLE_DEVICES can hide it");
    }
  }
}

Properties properties(int index) {
  hipDeviceProp_t found{};
  GPU_CALL(GetDeviceProperties, &found, index);
  return {found.name, found.gcnArchName, found.multiProcessorCount, found.warpSize};
}

void declare_tensors(StreamHandle, const oar_call&) {}

}  // namespace oarlock::gpu::vendor
