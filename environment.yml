# Builds and tests warpix without root, on Linux with glibc 2.28 or later: see docs/installing.md.
name: warpix
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cmake>=3.25
  - gxx_linux-64>=14
  - make
  - ninja
  - pip
  - python=3.11
  - sysroot_linux-64=2.28  # what is built then runs on Rocky Linux 8

  - cli11
  - eigen>=5
  - fmt>=12
  - hdf5
  - isa-l
  - libiconv
  - libitk-devel>=5.4.0,<5.5
  - libjpeg-turbo
  - libpng
  - libtiff
  - nlohmann_json
  - ocl-icd
  - ocl-icd-system  # or the system's OpenCL drivers are not seen
  - opencl-headers
  - openjpeg
  - pugixml
  - rapidjson
  - tbb-devel
  - tomlplusplus
  - xxhash
  - zlib

  # For the tests
  - gmock
  - gtest
