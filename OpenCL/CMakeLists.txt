file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(warpix_core PRIVATE ${sources})
target_compile_definitions(warpix_core PUBLIC CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(warpix_core PUBLIC OpenCL::OpenCL)

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(warpix_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
