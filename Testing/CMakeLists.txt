find_package(GTest REQUIRED)
include(GoogleTest)

# Tests spend their time in the library, so they are compiled for build speed.
add_compile_options(-O0)

file(GLOB support CONFIGURE_DEPENDS Support/*.cpp)
add_library(warpix_test_support OBJECT ${support})
target_link_libraries(warpix_test_support PUBLIC warpix_core GTest::gmock)

file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS Unit/*.cpp)
add_executable(warpix_unit_tests ${unit_tests})
target_link_libraries(warpix_unit_tests PRIVATE warpix_test_support GTest::gtest_main)
gtest_discover_tests(warpix_unit_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
