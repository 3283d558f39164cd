# `make fuzz`. Debian's ITK headers reject Clang, so Clang compiles only the parsers, with libFuzzer's probes
# and the sanitizers. The linker prefers those objects to their namesakes in the library.
find_program(WARPIX_FUZZ_COMPILER clang++)
set(clang ${WARPIX_FUZZ_COMPILER})
if(clang)
  execute_process(COMMAND ${clang} -print-runtime-dir OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
set(includes "$<TARGET_PROPERTY:warpix_core,INCLUDE_DIRECTORIES>")
set(definitions "$<TARGET_PROPERTY:warpix_core,COMPILE_DEFINITIONS>")

function(warpix_add_fuzzer name harness)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE patterns)
  file(GLOB sources RELATIVE ${PROJECT_SOURCE_DIR} ${patterns})
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${harness} Harness.cpp)
  foreach(source ${sources})
    string(MAKE_C_IDENTIFIER ${name}_${source} object)
    add_custom_command(OUTPUT ${object}.o DEPENDS ${PROJECT_SOURCE_DIR}/${source} DEPFILE ${object}.d
      COMMAND ${clang} -std=c++20 -O1 -gline-tables-only -fPIC -fvisibility=hidden -w
              -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all
              "-I$<JOIN:${includes},;-I>" "-D$<JOIN:${definitions},;-D>"
              -MD -MF ${object}.d -c ${PROJECT_SOURCE_DIR}/${source} -o ${object}.o
      COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(fuzz_${name} PRIVATE ${object}.o)
  endforeach()
  set(runtimes fuzzer asan_static asan asan_cxx)
  list(TRANSFORM runtimes REPLACE ".+" "${runtime}/libclang_rt.\\0-${CMAKE_SYSTEM_PROCESSOR}.a")
  target_link_libraries(fuzz_${name} PRIVATE -Wl,--whole-archive ${runtimes} -Wl,--no-whole-archive warpix_core)
  # The compilers spell a few templates' names differently, which draws in a namesake too. The first wins.
  target_link_options(fuzz_${name} PRIVATE -rdynamic -Wl,--allow-multiple-definition)
  set_target_properties(fuzz_${name} PROPERTIES CXX_VISIBILITY_PRESET default)
endfunction()

warpix_add_fuzzer(transforms TransformsFuzzer.cpp
  Common/Parameters/*.cpp Common/*/Text*.cpp Common/Base/Words.cpp Common/IO/ItkTransformFile.cpp
  Components/Transforms/GridKeys.cpp Jobs/TransformFiles/ItkImport.cpp Jobs/TransformFiles/NamedFiles.cpp
  Jobs/TransformFiles/TransformFile.cpp Jobs/TransformFiles/StoredLinks.cpp Components/Factory/TransformReaders.cpp)
warpix_add_fuzzer(small_files SmallFilesFuzzer.cpp
  Common/*/Text*.cpp Common/Base/Words.cpp Common/Base/MemoryLimits.cpp Common/Compute/DeviceControls.cpp OpenCL/ProgramCache.cpp
  Common/IO/WeightFile.cpp Common/IO/Points/*.cpp)
warpix_add_fuzzer(images ImagesFuzzer.cpp
  Common/IO/Compression.cpp Common/IO/Files.cpp Common/IO/MetaImageFile.cpp Common/IO/Nifti*.cpp
  Common/IO/Nrrd/*.cpp Common/IO/Planes/*.cpp Common/IO/Tiff/*.cpp
  Common/Image/Regions.cpp Common/IO/Soundness.cpp Common/IO/StoredPixels.cpp)
