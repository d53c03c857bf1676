find_package(simdjson REQUIRED)
oarlock_add_plugin(pir_json LIBRARIES simdjson::simdjson)
