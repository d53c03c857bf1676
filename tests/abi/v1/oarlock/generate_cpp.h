/* How `oarlock codegen` reaches the plugin that generates a project. */
#ifndef OARLOCK_GENERATE_CPP_H_
#define OARLOCK_GENERATE_CPP_H_

#include "oarlock/compile.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The generator adds an `oar_generate_cpp` to the dialect "builtin". */
#define OAR_GENERATE_CPP_INTERFACE "GenerateCpp"
#define OAR_GENERATE_CPP_MAJOR 1

typedef struct oar_input_sample {
  oar_string name;
  oar_variable* tensor; /* In host memory. */
} oar_input_sample;

typedef struct oar_generate_request {
  size_t struct_size;
  /* Its shapes may name an input several times, and the empty name stands for every input. */
  const oar_compile_request* model;
  oar_string name;
  const oar_input_sample* samples; /* For the self-test. */
  size_t sample_count;
  /* Called once for each file, and only when nothing else can fail. The path is relative. */
  oar_error* (*write)(const struct oar_generate_request* request, oar_string path,
                      oar_string contents);
} oar_generate_request;

typedef struct oar_generate_cpp {
  size_t struct_size;
  /* May run on several threads at once. */
  oar_error* (*generate)(const oar_generate_request* request);
} oar_generate_cpp;

#ifdef __cplusplus
}
#endif

#endif /* OARLOCK_GENERATE_CPP_H_ */
