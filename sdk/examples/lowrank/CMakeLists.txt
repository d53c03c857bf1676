cmake_minimum_required(VERSION 3.20)
project(lowrank LANGUAGES CXX)

set(COST_INCLUDE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/../cost CACHE PATH "Holds cost_interface.h")

find_package(oarlock REQUIRED)
oarlock_add_plugin(lowrank)
target_include_directories(lowrank_plugin PRIVATE ${COST_INCLUDE_DIR})
