find_package(simdjson REQUIRED)
find_package(nlohmann_json REQUIRED)
oarlock_add_plugin(pir_json LIBRARIES simdjson::simdjson nlohmann_json::nlohmann_json)
