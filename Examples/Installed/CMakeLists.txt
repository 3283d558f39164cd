# A project of its own. Copy this folder anywhere, and build it against an installed warpix:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(register_pair CXX)

find_package(warpix 0.1 REQUIRED)

add_executable(register_pair RegisterPair.cpp)
target_link_libraries(register_pair PRIVATE warpix::warpix)
