# A folder's files instantiate the same templates, which are most of the compiler's work, so they are compiled
# as one. They must therefore not define the same name.
option(WARPIX_COMPILE_BY_FOLDER "Shortens a whole build, and lengthens that after a small edit" ON)

function(warpix_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${WARPIX_COMPILE_BY_FOLDER} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "TARGET_OBJECTS|/generated/")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE name)
    cmake_path(REMOVE_FILENAME name)
    string(MAKE_C_IDENTIFIER ${name} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
