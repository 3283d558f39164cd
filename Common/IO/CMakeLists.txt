find_library(ISAL_LIBRARY isal REQUIRED)
find_package(Iconv REQUIRED GLOBAL)
find_package(PNG REQUIRED GLOBAL)
find_package(pugixml REQUIRED GLOBAL)
find_package(TIFF REQUIRED GLOBAL)
find_package(ZLIB REQUIRED GLOBAL)

file(GLOB sources CONFIGURE_DEPENDS *.cpp Dicom/*.cpp Nrrd/*.cpp Planes/*.cpp Points/*.cpp Tiff/*.cpp Zarr/*.cpp)
list(FILTER sources EXCLUDE REGEX "/Itk(File|ImageIO).cpp$")
target_sources(warpix_core PRIVATE ${sources})
target_link_libraries(warpix_core PRIVATE
  ${ISAL_LIBRARY} Iconv::Iconv PNG::PNG pugixml::pugixml TIFF::TIFF ZLIB::ZLIB ${CMAKE_DL_LIBS})

# The script that serves Zarr's chunks becomes the constant zarrServerScript.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Zarr/server.py)
file(READ Zarr/server.py script)
file(CONFIGURE OUTPUT ZarrServerScript.h @ONLY CONTENT [[
#pragma once

#include <string_view>

constexpr std::string_view zarrServerScript = R"script(@script@)script";
]])
set_source_files_properties(Zarr/ServedArray.cpp TARGET_DIRECTORY warpix_core
                            PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

if(WARPIX_WITHOUT_ITK)
  return()
endif()

find_library(OPENJPEG_LIBRARY openjp2 REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C CXX)
find_package(JPEG REQUIRED)

# A program, which runs the libraries of most formats apart from its host: see FormatsModule.h.
file(GLOB sources CONFIGURE_DEPENDS Module/*.cpp)
add_executable(warpix_formats ${sources})
set_target_properties(warpix_formats PROPERTIES SUFFIX .so)
target_include_directories(warpix_formats SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
set_source_files_properties(Module/Images.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(warpix_formats PRIVATE warpix_core
  ITKIOBioRad ITKIOBMP ITKIOBruker ITKIOGDCM ITKIOGE ITKIOGIPL ITKIOHDF5 ITKIOJPEG ITKIOJPEG2000 ITKIOLSM
  ITKIOMINC ITKIOMRC ITKIOPNG ITKIOStimulate ITKIOVTK gdcmCommon gdcmDICT gdcmDSED gdcmMSFF
  hdf5::hdf5_cpp hdf5::hdf5 JPEG::JPEG ${OPENJPEG_LIBRARY})
add_dependencies(warpix_public warpix_formats warpix_compiler)

# A target of its own keeps ITK's include folders away from all other sources.
add_library(warpix_itk OBJECT ItkFile.cpp ItkImageIO.cpp ../Image/ItkInverse.cpp)
target_include_directories(warpix_itk PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(warpix_itk SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
target_link_libraries(warpix_itk PRIVATE fmt::fmt)
target_sources(warpix_core PRIVATE $<TARGET_OBJECTS:warpix_itk>)
target_link_libraries(warpix_core PRIVATE ITKIOMeta ITKIONIFTI)

# From those folders the other sources get one header, the layout of NIfTI.
find_file(NIFTI_HEADER nifti1.h HINTS ${ITK_INCLUDE_DIRS} REQUIRED)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated/nifti)
file(CREATE_LINK ${NIFTI_HEADER} ${PROJECT_BINARY_DIR}/generated/nifti/nifti1.h SYMBOLIC)
