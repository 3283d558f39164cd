# The target warpix_sanitized_all: copies of the programs and the tests in sanitized/, whose library runs under
# the address and undefined-behaviour sanitizers. Only the library is compiled again.

find_package(CLI11 REQUIRED)
find_package(GTest REQUIRED)
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)

get_target_property(sources warpix_core SOURCES)
list(FILTER sources EXCLUDE REGEX "TARGET_OBJECTS|/generated/")
add_library(warpix_core_sanitized OBJECT EXCLUDE_FROM_ALL ${sources})
foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS)
  set_property(TARGET warpix_core_sanitized PROPERTY ${property} $<TARGET_PROPERTY:warpix_core,${property}>)
endforeach()
target_include_directories(warpix_core_sanitized PRIVATE ${PROJECT_BINARY_DIR}/generated)
# The optimiser takes many times as long on instrumented code.
target_compile_options(warpix_core_sanitized PRIVATE -O0 -g1 -w ${sanitizers} -D_GLIBCXX_ASSERTIONS)
# Else Eigen would allocate in a way of its own here, and wrongly free what the tests have allocated.
target_compile_definitions(warpix_core_sanitized PRIVATE EIGEN_MALLOC_ALREADY_ALIGNED=1)
target_precompile_headers(warpix_core_sanitized PRIVATE ${precompiled_headers})
set_target_properties(warpix_core_sanitized PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
warpix_compile_by_folder(warpix_core_sanitized)

set(folder ${PROJECT_BINARY_DIR}/sanitized)
file(MAKE_DIRECTORY ${folder})
add_custom_target(warpix_sanitized_all COMMAND sh -c "cp ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/*.so ${folder}" VERBATIM)
foreach(program elastix transformix warpix warpix_unit_tests warpix_regression_tests)
  # The instrumented objects come first, so the linker takes nothing of theirs from the ordinary library.
  add_executable(${program}_sanitized EXCLUDE_FROM_ALL
                 $<TARGET_OBJECTS:warpix_core_sanitized> $<TARGET_OBJECTS:${program}>)
  get_target_property(libraries ${program} LINK_LIBRARIES)
  target_link_libraries(${program}_sanitized PRIVATE ${libraries})
  target_link_options(${program}_sanitized PRIVATE ${sanitizers})
  set_target_properties(${program}_sanitized PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
  # With this as its OUTPUT_NAME, Ninja would build it whenever the ordinary program is asked for.
  add_custom_command(TARGET ${program}_sanitized POST_BUILD
                     COMMAND ln -f $<TARGET_FILE:${program}_sanitized> ${folder}/${program})
  add_dependencies(${program}_sanitized ${program})
  add_dependencies(warpix_sanitized_all ${program}_sanitized)
endforeach()
