file(GLOB sources CONFIGURE_DEPENDS Base/*.cpp Image/*.cpp Compute/*.cpp Parameters/*.cpp)
list(FILTER sources EXCLUDE REGEX "/ItkInverse.cpp$")  # see IO/CMakeLists.txt
target_sources(warpix_core PRIVATE ${sources})
target_link_libraries(warpix_core PRIVATE TBB::tbb)

# Only their headers are used, so the programs need no further library.
foreach(header rapidjson/encodedstream.h toml++/toml.h)
  string(REGEX MATCH "^[a-z]+" name ${header})
  string(TOUPPER ${name}_INCLUDE_DIR folder)
  find_path(${folder} ${header} REQUIRED)
  target_include_directories(warpix_core SYSTEM PRIVATE ${${folder}})
endforeach()

# A program, of which several compile side by side: see Compilers.h.
add_executable(warpix_compiler Compute/Compiler/Main.cpp)
target_link_libraries(warpix_compiler PRIVATE warpix_core)

add_subdirectory(IO)
