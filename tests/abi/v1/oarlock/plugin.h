/* The whole C ABI. A plugin is a shared library that exports `oar_plugin_query` and nothing else.
 */
#ifndef OARLOCK_PLUGIN_H_
#define OARLOCK_PLUGIN_H_

#include "oarlock/backend.h"
#include "oarlock/base.h"
#include "oarlock/dialect.h"
#include "oarlock/format.h"
#include "oarlock/ir.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Collects what one plugin offers. It all takes effect together, or not at all. */
typedef struct oar_registrar oar_registrar;

typedef struct oar_option_def {
  size_t struct_size;
  const char* name; /* Starts with its backend or pass: "cpu.winograd". */
  const char* doc;
  int32_t kind;              /* OAR_ATTR_BOOL, _INT, _FLOAT or _STRING. */
  const char* default_value; /* As a user would type it. */
} oar_option_def;

/* The host copies each record and its strings. `data`, interface tables and functions must stay
 * valid for ever: a plugin is never unloaded. A record may name a dialect, operator or backend of
 * another plugin; if that one is missing, the record lies idle. */
typedef struct oar_registry_api {
  size_t struct_size;
  oar_error* (*add_dialect)(oar_registrar* registrar, const oar_dialect_def* def);
  oar_error* (*add_op)(oar_registrar* registrar, const oar_op_def* def);
  oar_error* (*add_pass)(oar_registrar* registrar, const oar_pass_def* def);
  oar_error* (*add_backend)(oar_registrar* registrar, const oar_backend_def* def);
  oar_error* (*add_kernel)(oar_registrar* registrar, const oar_kernel_def* def);
  oar_error* (*add_format)(oar_registrar* registrar, const oar_format_def* def);
  oar_error* (*add_option)(oar_registrar* registrar, const oar_option_def* def);
  /* Attaches a table of functions, which starts with its size, to any plugin's dialect or format.
   */
  oar_error* (*add_interface)(oar_registrar* registrar, const char* dialect, const char* name,
                              uint32_t major, const void* table);
  /* The plugin is skipped unless "dialect:NAME", "backend:NAME" or "format:NAME" is there. With
   * "abi:1.2" the host must have at least that version. */
  oar_error* (*require)(oar_registrar* registrar, const char* feature);
  /* NULL if absent. From any thread, but not while registering: files load in any order. */
  const void* (*find_interface)(const char* dialect, const char* name, uint32_t major);
  /* 0 if absent. Not while registering either. */
  uint32_t (*dialect_version)(const char* dialect);
  oar_error* (*add_type)(oar_registrar* registrar, const oar_parametric_def* def);
  oar_error* (*add_attribute)(oar_registrar* registrar, const oar_parametric_def* def);
  /* For a backend that is large or needs a vendor's libraries: the host loads the plugin `library`,
   * which adds it, only when a user chooses `name`. The path is relative to this plugin's folder.
   */
  oar_error* (*announce_backend)(oar_registrar* registrar, const char* name, const char* doc,
                                 const char* library);
} oar_registry_api;

/* Lives as long as the process. */
typedef struct oar_host {
  size_t struct_size;
  uint32_t abi_major;
  uint32_t abi_minor;
  const oar_base_api* base;
  const oar_ir_api* ir;
  const oar_registry_api* registry;
} oar_host;

/* Whether a struct from the other side of the ABI is new enough to have this field. */
#define OAR_HAS_FIELD(type, pointer, field) \
  ((pointer)->struct_size >= offsetof(type, field) + sizeof((pointer)->field))

typedef struct oar_plugin {
  size_t struct_size;
  uint32_t abi_major;
  uint32_t abi_minor;
  const char* name;
  const char* version;
  /* Called once. Must not start a thread or touch a device. */
  oar_error* (*register_all)(oar_registrar* registrar);
} oar_plugin;

/* Starts an initialiser: `static const oar_plugin plugin = {OAR_PLUGIN_HEADER, "name", ...};` */
#define OAR_PLUGIN_HEADER sizeof(oar_plugin), OAR_ABI_MAJOR, OAR_ABI_MINOR

/* Returns a record that stays valid for ever. Calls nothing of `host` yet: its version may differ.
 */
__attribute__((visibility("default"))) const oar_plugin* oar_plugin_query(const oar_host* host);

#ifdef __cplusplus
}
#endif

#endif /* OARLOCK_PLUGIN_H_ */
