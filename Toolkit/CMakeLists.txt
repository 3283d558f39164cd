file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
target_sources(warpix_core PRIVATE ${sources})
