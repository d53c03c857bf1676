// The device, as the ABI's backend record.
#include "runtime/backend.hpp"

#include "runtime/device.hpp"
#include "runtime/host.hpp"

namespace oarlock::gpu {
namespace {

// One session's hold on a device.
struct Opened {
  Device& device;
  bool replays;
};

Device& device_in(void* state) { return static_cast<Opened*>(state)->device; }
Stream& as_stream(void* stream) { return *static_cast<Stream*>(stream); }
std::string graphs_option(const char* backend) { return cat(backend, ".graphs"); }

template <class Body>
oar_error* checked(const Body& body) {
  return sdk::guard([&] {
    require_not_forked();
    body();
  });
}

// For the hooks that cannot fail. A forked child leaves what it has inherited alone.
template <class Body>
void clean_up(const Body& body) {
  if (is_forked_child()) return;
  if (oar_error* failure = sdk::guard(body)) sdk::log(OAR_LOG_WARNING, sdk::Error(failure).what());
}

oar_error* open(void* name, int32_t index, const oar_options* options, void** out_state) {
  return checked([&] {
    const bool replays = sdk::Options(options)[graphs_option(static_cast<char*>(name))].as_bool();
    *out_state = new Opened{Device::open(index), replays};
  });
}

void close(void* state) {
  const std::unique_ptr<Opened> opened(static_cast<Opened*>(state));
  clean_up([&] { opened->device.close(); });
}

void describe(void* state, oar_target* target) {
  if (static_cast<Opened*>(state)->replays) target->flags |= OAR_TARGET_REPLAYS;
  target->device_name = device_in(state).properties().name.c_str();
}

oar_error* copy(void* state, void* stream, void* to, const void* from, size_t bytes,
                int32_t direction) {
  const auto copy_on = [&](Stream& chosen) {
    if (direction == OAR_COPY_TO_DEVICE) return copy_to_device(chosen, to, from, bytes);
    if (direction == OAR_COPY_TO_HOST) return copy_to_host(chosen, to, from, bytes);
    sdk::require(direction == OAR_COPY_ON_DEVICE, "there is no direction of copy ", direction);
    copy_on_device(chosen, to, from, bytes);
  };
  return checked([&] { stream ? copy_on(as_stream(stream)) : device_in(state).run_now(copy_on); });
}

void add_memory_hooks(oar_backend_def& def) {
  def.allocate = [](void* state, size_t bytes, void** out_memory) {
    return checked(
        [&] { *out_memory = device_in(state).pool().allocate(Pool::size_class(bytes)); });
  };
  def.deallocate = [](void* state, void* memory) {
    clean_up([&] { device_in(state).pool().deallocate(memory); });
  };
  def.deallocate_shared = [](void* state, void* memory) {
    clean_up([&] { device_in(state).pool().deallocate_shared(memory); });
  };
  def.release_memory = [](void* state) { clean_up([&] { device_in(state).release_memory(); }); };
  def.copy = copy;
}

void add_stream_hooks(oar_backend_def& def) {
  def.stream_new = [](void* state, void** out_stream) {
    return checked([&] { *out_stream = device_in(state).take_stream().release(); });
  };
  def.stream_free = [](void* state, void* stream) {
    clean_up([&] { device_in(state).give_back(std::unique_ptr<Stream>(&as_stream(stream))); });
  };
  def.stream_wait = [](void*, void* stream) { return checked([&] { as_stream(stream).wait(); }); };
  def.stream_follow_default = [](void* state, void* stream) {
    return checked([&] {
      stream ? as_stream(stream).follow_default()
             : device_in(state).run_now(&Stream::follow_default);
    });
  };
}

void add_graph_hooks(oar_backend_def& def) {
  def.capture_begin = [](void*, void* stream) {
    return checked([&] { as_stream(stream).begin_capture(); });
  };
  def.capture_end = [](void*, void* stream, void** out_graph) {
    return checked([&] { *out_graph = new Graph(as_stream(stream).end_capture()); });
  };
  def.graph_launch = [](void*, void* stream, void* graph) {
    return checked([&] { as_stream(stream).launch(*static_cast<Graph*>(graph)); });
  };
  def.graph_free = [](void* state, void* graph) {
    clean_up([&] {
      Device& device = device_in(state);
      // HIP does not promise to keep a graph until its launch has ended.
      if (device.backlog().is_open(static_cast<Graph*>(graph)->last_launch)) {
        const DeviceScope scope(device.index());
        device.backlog().drain();
      }
      delete static_cast<Graph*>(graph);
    });
  };
}

}  // namespace

Device& device_of(const sdk::KernelSetup& setup) { return device_in(setup.backend_state()); }

void add_backend(sdk::Registrar& registrar, const char* name) {
  oar_backend_def def{.name = name,
                      .doc = vendor::kDoc,
                      .device_type = vendor::kDeviceType,
                      .data = const_cast<char*>(name),
                      .open = open,
                      .close = close,
                      .describe = describe};
  add_memory_hooks(def);
  add_stream_hooks(def);
  add_graph_hooks(def);
  registrar.add_backend(def);
  registrar.add_option({.name = graphs_option(name).c_str(),
                        .doc = "Replays the launches of a repeated shape as one captured graph.",
                        .kind = OAR_ATTR_BOOL,
                        .default_value = "true"});
}

}  // namespace oarlock::gpu
