# The unit tests under WARPIX_WITHOUT_ITK, for the script aarch64.
find_package(GTest REQUIRED)

set(testing ${PROJECT_SOURCE_DIR}/Testing)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${testing}/Support/*.cpp ${testing}/Unit/*.cpp)
# Nearly all of these need ITK, another program or an OpenCL device.
list(FILTER sources EXCLUDE REGEX
     "/Unit/(Jobs|OpenCL|Toolkit)/|/(Compilers|Devices|ElastixParity|HeaderTags|ImageFile|ImageParts)Test.cpp$")
add_executable(warpix_unit_tests ${sources} WithoutItk.cpp)
target_link_libraries(warpix_unit_tests PRIVATE warpix_core GTest::gmock GTest::gtest_main)
target_precompile_headers(warpix_unit_tests PRIVATE ${precompiled_headers} <random> <gmock/gmock.h>)

# As in Testing/CMakeLists.txt.
target_compile_options(warpix_unit_tests PRIVATE -O0)
list(FILTER sources INCLUDE REGEX "/Support/Reference")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
