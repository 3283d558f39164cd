# For each A/B.cl, writes the header A/B.cl.h with a class for each of its kernels: see Common/Compute/Launch.h.
# A list of parameters that several kernels share is a macro whose name ends in _ARGUMENTS.

set(word "[A-Za-z0-9_]+")

# Appends the kernel's class to `classes`, and for a joint kernel (Common/Compute/Joint.cl) its lists to `lists`.
function(warpix_describe_kernel kernel parameters)
  string(SUBSTRING ${kernel} 0 1 initial)
  string(SUBSTRING ${kernel} 1 -1 rest)
  string(TOUPPER ${initial} initial)
  # An alias, so that kernels in several files may share a name if they share their parameters.
  set(class "using ${initial}${rest} = DeviceKernel<\"${kernel}\"")
  set(index 0)
  set(taking "")
  string(REPLACE "," ";" parameters "${parameters}")
  foreach(parameter IN LISTS parameters)
    string(REGEX MATCH "(${word})[ *]+(${word}) *$" found "${parameter}")
    set(types ${CMAKE_MATCH_1})
    set(name ${CMAKE_MATCH_2})
    if(name STREQUAL "slab")
      math(EXPR rows "${index} + 2")
      string(APPEND class ",\n    JointFrom<${index}>")
      string(APPEND lists "#define PARAMETERS_OF_${kernel}${taking}\n#define ROWS_OF_${kernel} ${rows}\n")
      break()
    elseif(parameter MATCHES "__global|__constant")
      set(types Buffer)
      string(APPEND taking " OWN_BUFFER(${index}, ${name})")
    elseif(parameter MATCHES "__local")
      set(types opencl::LocalMemory)
    elseif(parameter MATCHES "[*]")  # a macro chooses the address space
      set(types Buffer opencl::LocalMemory)
      string(REGEX MATCH "${word}" space "${parameter}")
      string(APPEND taking " OWN_${space}(${index}, ${name})")
    elseif(types MATCHES "^(int|long|float)$")
      string(APPEND taking " OWN_VALUE(${types}, ${name})")
    else()
      string(TOLOWER ${name} own)
      string(REGEX REPLACE "^given" "" own ${own})
      string(APPEND taking " OWN_STRUCT(${types}, ${own}, ${name})")
      set(types math::${types})
    endif()
    foreach(type IN LISTS types)
      string(APPEND class ",\n    NamedParameter<${index}, \"${name}\", ${type}>")
    endforeach()
    math(EXPR index "${index} + 1")
  endforeach()
  set(classes "${classes}${class}>;\n\n" PARENT_SCOPE)
  set(lists "${lists}" PARENT_SCOPE)
endfunction()

function(warpix_write_kernel_headers folder)
  foreach(file IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${file})
    file(READ ${PROJECT_SOURCE_DIR}/${file} text)
    string(REGEX REPLACE "//[^\n]*|\\\\\n" "" text_${file} "${text}")
    string(REGEX MATCHALL "#define ${word}_ARGUMENTS[^\n]*" macros "${text_${file}}")
    foreach(macro IN LISTS macros)
      string(REGEX MATCH "#define (${word})(.*)" found "${macro}")
      set(macro_${CMAKE_MATCH_1} "${CMAKE_MATCH_2}")
    endforeach()
  endforeach()

  set(lists "")
  foreach(file IN LISTS ARGN)
    string(REGEX MATCHALL "#include \"[^\"]*\"\n" includes "${text_${file}}")
    list(FILTER includes EXCLUDE REGEX "generated/")
    string(JOIN "" includes ${includes})
    string(REPLACE ".cl\"" ".cl.h\"" includes "${includes}")
    string(REGEX MATCHALL "__kernel[^{;]*" signatures "${text_${file}}")
    set(classes "")
    foreach(signature IN LISTS signatures)
      while(signature MATCHES "${word}_ARGUMENTS")
        string(REPLACE ${CMAKE_MATCH_0} "${macro_${CMAKE_MATCH_0}}" signature "${signature}")
      endwhile()
      string(REPLACE "\n" " " signature "${signature}")
      string(REGEX MATCH "void (${word})[(](.*)[)]" found "${signature}")
      warpix_describe_kernel(${CMAKE_MATCH_1} "${CMAKE_MATCH_2}")
    endforeach()
    file(CONFIGURE OUTPUT ${folder}/${file}.h @ONLY CONTENT [[
// Generated from @file@.
#pragma once

#include "Common/Compute/Launch.h"
@includes@
namespace warpix::kernels {

@classes@}  // namespace warpix::kernels
]])
  endforeach()
  file(CONFIGURE OUTPUT ${folder}/JointParameters.cl @ONLY CONTENT "@lists@")
endfunction()
