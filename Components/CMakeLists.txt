file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
target_sources(warpix_core PRIVATE ${sources})

add_subdirectory(Report)

# Each Data/presets/NAME.txt becomes the constant NAMEPreset.
set(presets "")
foreach(name rigid affine bspline)
  set(path ${PROJECT_SOURCE_DIR}/Data/presets/${name}.txt)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(APPEND presets "constexpr const char* ${name}Preset = R\"preset(${text})preset\";\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/PresetTexts.h CONTENT "#pragma once\n\n@presets@" @ONLY)
set_source_files_properties(Registrations/Presets.cpp TARGET_DIRECTORY warpix_core
                            PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated)
