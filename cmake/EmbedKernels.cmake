# Compiles every *.cl and *Math.h file below the given folders into the target as text, named by
# its path from the project root. OpenCL/EmbeddedSources.h is the way to read them.

if(CMAKE_SCRIPT_MODE_FILE)
  set(entries "")
  foreach(name IN LISTS NAMES)
    file(READ ${ROOT}/${name} text)
    string(APPEND entries "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(WRITE ${OUTPUT} "#include \"OpenCL/EmbeddedSources.h\"

const std::map<std::string_view, std::string_view>& warpix::opencl::embeddedSources() {
  static const std::map<std::string_view, std::string_view> sources{
${entries}  };
  return sources;
}
")
  return()
endif()

function(warpix_embed_kernels target)
  set(files "")
  foreach(folder IN LISTS ARGN)
    file(GLOB_RECURSE found CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.cl ${folder}/*Math.h)
    list(APPEND files ${found})
  endforeach()
  set(output ${PROJECT_BINARY_DIR}/generated/EmbeddedSources.cpp)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DNAMES=${files}" -DOUTPUT=${output}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMENT "Embedding kernel sources"
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
