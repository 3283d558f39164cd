# Compiles every *.cl and *Math.h file below the given folders into the target as text, named by
# its path from the project root. embeddedSources() is the way to read them.
# A kernel may also include the C++ headers listed under ENUMS, and then gets their enums alone.

if(CMAKE_SCRIPT_MODE_FILE)
  set(entries "")
  foreach(name IN LISTS NAMES)
    if(name MATCHES "^generated/")
      file(READ ${BUILD}/${name} text)
    else()
      file(READ ${ROOT}/${name} text)
    endif()
    if(NOT name MATCHES "([.]cl|Math[.]h)$")
      string(REGEX MATCHALL "enum class [A-Za-z]+ {[^}]*}" text "${text}")
      string(REGEX REPLACE "enum class ([A-Za-z]+) ({[^}]*});?" "typedef enum \\2 \\1;\n" text "${text}")
      string(REGEX REPLACE "^include/" "" name ${name})
    endif()
    string(APPEND entries "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(WRITE ${OUTPUT} "#include \"OpenCL/ProgramSource.h\"

const std::map<std::string_view, std::string_view>& warpix::opencl::embeddedSources() {
  static const std::map<std::string_view, std::string_view> sources{
${entries}  };
  return sources;
}
")
  return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/KernelHeaders.cmake)

function(warpix_embed_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "FOLDERS;ENUMS")
  set(files ${given_ENUMS})
  foreach(folder IN LISTS given_FOLDERS)
    file(GLOB_RECURSE found CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.cl ${folder}/*Math.h)
    list(APPEND files ${found})
  endforeach()
  set(output ${PROJECT_BINARY_DIR}/generated/EmbeddedSources.cpp)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR}
            "-DNAMES=${files};generated/JointParameters.cl" -DOUTPUT=${output} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${files} ${PROJECT_BINARY_DIR}/generated/JointParameters.cl ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMENT "Embedding kernel sources"
    VERBATIM)
  target_sources(${target} PRIVATE ${output})

  list(FILTER files INCLUDE REGEX "[.]cl$")
  warpix_write_kernel_headers(${PROJECT_BINARY_DIR}/generated ${files})
  target_include_directories(${target} PUBLIC ${PROJECT_BINARY_DIR}/generated)
endfunction()
