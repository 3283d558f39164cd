# Each example is a program that checks its own result, and so a test.
file(GLOB examples CONFIGURE_DEPENDS *.cpp)

# So is the manual's.
set(page ${PROJECT_SOURCE_DIR}/docs/cpp.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} text)
string(REGEX MATCH "<!-- program -->\n```cpp\n([^`]*)" block "${text}")
file(CONFIGURE OUTPUT InMemory.cpp CONTENT "@CMAKE_MATCH_1@" @ONLY)
list(APPEND examples ${CMAKE_CURRENT_BINARY_DIR}/InMemory.cpp)

foreach(source IN LISTS examples)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_compile_options(example_${name} PRIVATE -O0)
  target_link_libraries(example_${name} PRIVATE warpix::warpix)
  add_test(NAME Example.${name} COMMAND example_${name})
endforeach()
target_link_libraries(example_ItkPipeline PRIVATE warpix::itk)
# Lets clang-tidy read ITK.
target_compile_options(example_ItkPipeline PRIVATE -include ${PROJECT_SOURCE_DIR}/Common/IO/Itk.h)
