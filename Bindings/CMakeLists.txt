target_sources(warpix_core PRIVATE Itk/Resampling.cpp Itk/SharedDevice.cpp)

# The ITK filters are templates, so this only tells a program where ITK is.
add_library(warpix_itk_filters INTERFACE)
add_library(warpix::itk ALIAS warpix_itk_filters)
target_include_directories(warpix_itk_filters SYSTEM INTERFACE ${ITK_INCLUDE_DIRS})
target_link_libraries(warpix_itk_filters INTERFACE warpix_public ITKCommon ITKSmoothing ITKTransform)

set(WARPIX_PYTHON "" CACHE FILEPATH "A Python with nanobind, to build the module for")
if(WARPIX_PYTHON OR SKBUILD)
  add_subdirectory(Python)
endif()
