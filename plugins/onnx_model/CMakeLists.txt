find_package(Protobuf REQUIRED)
protobuf_generate_cpp(wire_sources wire_headers model.proto)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
oarlock_add_plugin(onnx_model SOURCES ${sources} ${wire_sources} LIBRARIES protobuf::libprotobuf-lite)
target_include_directories(onnx_model_plugin SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# Each process loads the plugin and few run it for long, so it is built small.
target_compile_options(onnx_model_plugin PRIVATE -Os)
