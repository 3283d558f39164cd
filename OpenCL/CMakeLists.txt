file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(warpix_core PRIVATE ${sources})
target_compile_definitions(warpix_core PUBLIC CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(warpix_core PUBLIC OpenCL::OpenCL)

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(warpix_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

# The one public header of this folder, where the others cannot be reached.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/OpenCL)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/OpenCLSetup.h ${PROJECT_BINARY_DIR}/include/OpenCL/OpenCLSetup.h SYMBOLIC)
target_include_directories(warpix_public INTERFACE ${PROJECT_BINARY_DIR}/include)
