find_package(GTest REQUIRED)
include(GoogleTest)

add_executable(warpix_kernel_times Benchmarks/KernelTimes.cpp)
target_link_libraries(warpix_kernel_times PRIVATE warpix_core)
add_executable(warpix_warm_jobs Benchmarks/WarmJobs.cpp)
target_link_libraries(warpix_warm_jobs PRIVATE warpix_core)

# Tests spend their time in the library, so they are compiled for build speed, but for the references.
add_compile_options(-O0)
set_source_files_properties(Support/ReferenceImage.cpp Support/ReferenceMetric.cpp Support/ReferenceDenseMetric.cpp
                            Support/ReferenceGraphMetric.cpp
                            PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

file(GLOB support CONFIGURE_DEPENDS Support/*.cpp)
add_library(warpix_test_support OBJECT ${support})
target_link_libraries(warpix_test_support PUBLIC warpix_core GTest::gmock)
target_precompile_headers(warpix_test_support PUBLIC ${precompiled_headers} <random> <gmock/gmock.h>)

# Preloaded, it makes OpenCL and file calls go wrong.
add_library(warpix_test_faults MODULE Faults/Faults.cpp)
set_target_properties(warpix_test_faults PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_include_directories(warpix_test_faults PRIVATE ${PROJECT_SOURCE_DIR} ${OpenCL_INCLUDE_DIRS})
target_compile_definitions(warpix_test_faults PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(warpix_test_faults PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(warpix_test_faults PRIVATE -fno-sanitize=all)
target_link_options(warpix_test_faults PRIVATE -fno-sanitize=all)

# CTest keeps compiled kernels in the build tree, not in the user's cache.
set(cache ${PROJECT_BINARY_DIR}/cache)
file(MAKE_DIRECTORY ${cache}/pocl)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/CTestCustom.cmake CONTENT [[
set(ENV{WARPIX_CACHE_DIR} "@cache@/warpix")
set(ENV{POCL_CACHE_DIR} "@cache@/pocl")
# Or PoCL compiles each kernel again for each size of its groups, which slows the first run.
set(ENV{POCL_WORK_GROUP_SPECIALIZATION} 0)
]] @ONLY)

function(warpix_add_tests target folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${target} ${sources})
  target_link_libraries(${target} PRIVATE warpix_test_support GTest::gtest_main)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT 900)
endfunction()

foreach(module test_filter_command test_image_files test_itk_files test_report test_transform_command)
  add_test(NAME SimpleITK.${module} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/Interop/run ${PROJECT_BINARY_DIR} ${module})
  set_tests_properties(SimpleITK.${module} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
endforeach()

warpix_add_tests(warpix_unit_tests Unit)
warpix_add_tests(warpix_regression_tests Regression)
add_dependencies(warpix_unit_tests warpix_programs)
set_source_files_properties(Regression/TermAgreementTest.cpp PROPERTIES COMPILE_DEFINITIONS
                            WARPIX_TESTING_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
add_dependencies(warpix_regression_tests warpix_test_faults warpix_programs)

warpix_add_tests(warpix_itk_tests Itk)
target_link_libraries(warpix_itk_tests PRIVATE warpix::itk)
# ITK has an Eigen of its own, which must not meet the precompiled one.
set_target_properties(warpix_itk_tests PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
