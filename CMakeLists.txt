cmake_minimum_required(VERSION 3.25)
project(warpix VERSION 0.1.0 LANGUAGES C CXX)

option(WARPIX_BUILD_TESTS "Build the test programs" ${PROJECT_IS_TOP_LEVEL})
option(WARPIX_WITHOUT_ITK "Build no programs, and only those unit tests that need no ITK" OFF)
mark_as_advanced(WARPIX_WITHOUT_ITK)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
elseif(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  add_compile_options(-O2)  # and the project around this one keeps its own flags
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)  # or GCC 14 and later read each source twice
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Wide vectors are only passed between inlined functions, so their calling convention is moot.
add_compile_options(-Wall -Wextra -Wshadow -Wno-psabi -ffp-contract=fast -fno-math-errno)
add_link_options(-Wl,--as-needed)

find_package(Eigen3 REQUIRED NO_MODULE)  # 3.4 or later; Eigen 3 and 5 accept no request in common
find_package(fmt REQUIRED)
find_package(OpenCL REQUIRED)
find_package(TBB REQUIRED)
find_package(Threads REQUIRED)
if(NOT WARPIX_WITHOUT_ITK)
  # UseITK.cmake is left out: it changes global flags and registers every format at start-up.
  block(SCOPE_FOR VARIABLES PROPAGATE ITK_INCLUDE_DIRS)
    set(CMAKE_MESSAGE_LOG_LEVEL WARNING)  # GDCM lists each of its programs that is not installed
    find_package(ITK 5.2 REQUIRED)
    if(ITK_USE_SYSTEM_EIGEN)  # as conda-forge's does
      get_target_property(folders Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
      list(APPEND ITK_INCLUDE_DIRS ${folders})
    endif()
  endblock()
endif()

include(cmake/ByFolder.cmake)

# Each layer adds its sources to the one library.
add_library(warpix_core STATIC)
target_compile_features(warpix_core INTERFACE cxx_std_20)
target_include_directories(warpix_core PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(warpix_core PUBLIC WARPIX_VERSION="${PROJECT_VERSION}")
target_link_libraries(warpix_core PUBLIC Eigen3::Eigen fmt::fmt Threads::Threads)
set(precompiled_headers <algorithm> <filesystem> <fstream> <functional> <future> <map> <numeric> <optional> <set>
    <span> <Eigen/Core> <fmt/format.h>)
target_precompile_headers(warpix_core PRIVATE ${precompiled_headers})

# What other programs get of it: the public headers, and a run path to warpix_formats.so.
add_library(warpix_public INTERFACE)
add_library(warpix::warpix ALIAS warpix_public)
target_compile_features(warpix_public INTERFACE cxx_std_20)
target_include_directories(warpix_public INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(warpix_public INTERFACE $<LINK_ONLY:warpix_core>)
target_link_options(warpix_public INTERFACE LINKER:-rpath,${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

add_subdirectory(OpenCL)
add_subdirectory(Common)
add_subdirectory(Components)
add_subdirectory(Jobs)
add_subdirectory(Toolkit)
warpix_compile_by_folder(warpix_core)

include(cmake/EmbedKernels.cmake)
warpix_embed_kernels(warpix_core FOLDERS OpenCL Common Components
                     ENUMS include/warpix/Distance.h include/warpix/ImageInfo.h Components/Filters/Arithmetic.h)

if(WARPIX_WITHOUT_ITK)
  add_subdirectory(Testing/Toolchains)
  return()
endif()

add_subdirectory(Apps)
add_subdirectory(Bindings)

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  include(cmake/Install.cmake)
endif()

if(WARPIX_BUILD_TESTS)
  enable_testing()
  add_subdirectory(Testing)
  add_subdirectory(Testing/Fuzz)
  add_subdirectory(Examples)
  if(WARPIX_PYTHON)
    add_subdirectory(Testing/Python)
  endif()
  include(cmake/Sanitized.cmake)
endif()
