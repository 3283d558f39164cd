file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(warpix_core PRIVATE ${sources})
target_link_libraries(warpix_core PRIVATE TBB::tbb)

add_subdirectory(IO)
