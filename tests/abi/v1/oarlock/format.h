/* Defining file formats. Their callbacks may run on several threads at once. */
#ifndef OARLOCK_FORMAT_H_
#define OARLOCK_FORMAT_H_

#include "oarlock/ir.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct oar_source {
  size_t struct_size;
  const char* path; /* Of the graph file; NULL if the model was given as bytes. */
  oar_string bytes; /* The whole graph file, followed by 64 zero bytes. */
  /* Set if the user gave the weights apart. Otherwise the format looks for them beside `path`. */
  const char* weights_path;
  oar_string weights_bytes;
  int32_t graph_only; /* If set, parameters are only declared. */
} oar_source;

typedef struct oar_sink {
  size_t struct_size;
  const char* path; /* What the user asked for. */
  /* Appends to the file at `path`, which is the sink's or one beside it. Files take their names
   * only once the whole program is written. */
  oar_error* (*append)(struct oar_sink* sink, const char* path, const void* data, size_t size);
  const oar_options* options; /* Those that the user gave for this save. */
} oar_sink;

typedef struct oar_format_def {
  size_t struct_size;
  const char* name;
  const char* doc;
  /* How its graph files' names end, with spaces between: ".pdmodel __model__". The host finds the
   * model in a folder or behind a prefix by them, and picks the writer. */
  const char* suffixes;
  void* data;
  /* How sure it is that a file with these first bytes (up to 64 KiB) is its own, from 0 to 100. The
   * surest format reads the file; if none is above 0, the one whose suffix it has. In a folder,
   * only files with both the suffix and a score count as models. */
  int32_t (*probe)(void* data, oar_string head);
  /* Builds into an empty program. The host puts the file's name before an error. */
  oar_error* (*read)(void* data, const oar_source* source, oar_builder* builder);
  oar_error* (*write)(void* data, const oar_program* program, oar_sink* sink); /* Optional. */
} oar_format_def;

#ifdef __cplusplus
}
#endif

#endif /* OARLOCK_FORMAT_H_ */
