cmake_minimum_required(VERSION 3.20)
project(c99 LANGUAGES C)

find_package(oarlock REQUIRED)
oarlock_add_plugin(c99 SOURCES backend.c)
