cmake_minimum_required(VERSION 3.20)
project(sim LANGUAGES CXX)

find_package(oarlock REQUIRED)
find_package(Threads REQUIRED)
oarlock_add_plugin(sim LIBRARIES Threads::Threads)
