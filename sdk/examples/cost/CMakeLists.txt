cmake_minimum_required(VERSION 3.20)
project(cost LANGUAGES CXX)

find_package(oarlock REQUIRED)
oarlock_add_plugin(cost)
