# What `cmake --install` and the Debian package hold. docs/installing.md shows the layout.

# Only warpix is on PATH, so that the original elastix can be installed too.
set(private lib/warpix)
install(TARGETS warpix DESTINATION bin)
install(TARGETS elastix transformix DESTINATION ${private}/bin)
install(TARGETS warpix_formats warpix_compiler warpix_core DESTINATION ${private})

# The run paths lead to warpix_formats.so. If they differed in the build, CMake would pad them there with empty
# entries, which mean the working folder.
set_target_properties(warpix PROPERTIES INSTALL_RPATH "$ORIGIN/../${private}")
set_target_properties(elastix transformix PROPERTIES INSTALL_RPATH "$ORIGIN/..")
set_target_properties(warpix elastix transformix warpix_formats warpix_compiler PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)

install(DIRECTORY include/warpix DESTINATION include)
install(FILES OpenCL/OpenCLSetup.h DESTINATION include/OpenCL)
install(DIRECTORY Data/presets DESTINATION share/warpix)
install(FILES README.md CHANGELOG.md Data/copyright DESTINATION share/doc/warpix)
install(DIRECTORY docs DESTINATION share/doc/warpix)

foreach(program warpix elastix transformix)
  install(FILES Data/completion/warpix.bash DESTINATION share/bash-completion/completions RENAME ${program})
endforeach()
# Debian's zsh reads the first under /usr, and the second under /usr/local.
foreach(folder vendor-completions site-functions)
  install(FILES Data/completion/warpix.zsh DESTINATION share/zsh/${folder} RENAME _warpix)
endforeach()

include(CMakePackageConfigHelpers)
include(cmake/LibraryFiles.cmake)
get_target_property(libraries warpix_core LINK_LIBRARIES)
warpix_library_files(core_libraries ${libraries})
get_target_property(libraries warpix_itk_filters INTERFACE_LINK_LIBRARIES)
list(FILTER libraries INCLUDE REGEX "^ITK")
warpix_library_files(itk_libraries ${libraries})
configure_file(cmake/warpixConfig.cmake.in installed/warpixConfig.cmake @ONLY)
write_basic_package_version_file(installed/warpixConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/installed/ DESTINATION lib/cmake/warpix)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/OpenFolders.cmake)
set(CPACK_PACKAGE_CONTACT "The warpix maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "image registration on the GPU or the CPU, from elastix's files")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Holds the program warpix, the C++ library, and stand-ins for elastix and
transformix. Put /usr/${private}/bin first on PATH to use those.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, libinsighttoolkit5-dev, opencl-icd")
include(CPack)
