file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
target_sources(warpix_core PRIVATE ${sources})

# Each Data/presets/NAME.txt becomes the constant NAMEPreset, with _ for -.
set(presets "")
foreach(name translation rigid similarity affine bspline accurate-affine accurate-deformable)
  set(path ${PROJECT_SOURCE_DIR}/Data/presets/${name}.txt)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(MAKE_C_IDENTIFIER ${name} identifier)
  string(APPEND presets "constexpr const char* ${identifier}Preset = R\"preset(${text})preset\";\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/PresetTexts.h CONTENT "#pragma once\n\n@presets@" @ONLY)
