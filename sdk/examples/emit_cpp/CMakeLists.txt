cmake_minimum_required(VERSION 3.20)
project(softsign LANGUAGES CXX)

find_package(oarlock REQUIRED)
oarlock_add_plugin(softsign SOURCES softsign.cpp)
