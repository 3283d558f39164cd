file(GLOB sources CONFIGURE_DEPENDS Base/*.cpp Image/*.cpp Compute/*.cpp Parameters/*.cpp)
target_sources(warpix_core PRIVATE ${sources})
target_link_libraries(warpix_core PRIVATE TBB::tbb)

# Only its headers are used, so the programs need no further library.
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
target_include_directories(warpix_core SYSTEM PRIVATE ${TOML_INCLUDE_DIR})

add_subdirectory(IO)
