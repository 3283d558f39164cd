# The package is laid out in package/ of the build folder as it is in a wheel, but for the programs.
if(WARPIX_PYTHON)
  set(Python_EXECUTABLE ${WARPIX_PYTHON})
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/package/warpix)
file(GLOB sources CONFIGURE_DEPENDS Native/*.cpp)
# It shares no state with other modules, since a wheel may have a C++ runtime of its own.
nanobind_add_module(_core NB_DOMAIN warpix NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
target_compile_options(_core PRIVATE -O1)
target_compile_options(nanobind-static PRIVATE -w)
target_link_libraries(_core PRIVATE warpix_core)
add_dependencies(_core warpix_formats warpix_compiler)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS warpix/*.py warpix/*.pyi warpix/py.typed warpix/batch warpix/elastix)
foreach(file IN LISTS files ITEMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/warpix_formats.so
                          ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/warpix_compiler)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS _core warpix_formats warpix_compiler DESTINATION warpix COMPONENT wheel)
  # A folder of their own, since `elastix` is also the name of a subpackage. The run path leads to warpix_formats.so.
  set_target_properties(warpix elastix transformix PROPERTIES INSTALL_RPATH "$ORIGIN/..")
  install(TARGETS warpix elastix transformix DESTINATION warpix/bin COMPONENT wheel)
  install(FILES _warpix_programs.py DESTINATION . COMPONENT wheel)
  # nanobind's hash map has its notice only in its headers. wheel/notices.py collects all others.
  file(GLOB licence ${NB_DIR}-*.dist-info/licenses/LICENSE)
  install(FILES ${licence} ${NB_DIR}/ext/robin_map/include/tsl/robin_growth_policy.h
          DESTINATION ${SKBUILD_METADATA_DIR}/licenses/nanobind COMPONENT wheel)
endif()
