add_library(warpix_app_support OBJECT CompatibleProgram.cpp Flags.cpp Process.cpp)
target_link_libraries(warpix_app_support PUBLIC warpix_core ${CMAKE_DL_LIBS})

add_executable(elastix Elastix.cpp)
target_link_libraries(elastix PRIVATE warpix_app_support)

add_executable(transformix Transformix.cpp)
target_link_libraries(transformix PRIVATE warpix_app_support)

find_package(CLI11 REQUIRED)
add_executable(warpix BatchCommand.cpp Carrier.cpp ComponentTable.cpp Warpix.cpp)
target_link_libraries(warpix PRIVATE warpix_app_support CLI11::CLI11)
# CLI11 is slow to optimise and runs once.
set_source_files_properties(Warpix.cpp PROPERTIES COMPILE_OPTIONS -O0)

foreach(program elastix transformix warpix)
  add_dependencies(${program} warpix_formats warpix_compiler)
endforeach()
add_custom_target(warpix_programs DEPENDS elastix transformix warpix)
