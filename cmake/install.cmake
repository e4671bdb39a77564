include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder "${CMAKE_INSTALL_DATADIR}/cmake/saddle")
set(version_file "${PROJECT_BINARY_DIR}/saddle-config-version.cmake")
# A program that follows the manual keeps working, so a later release serves for an earlier one.
write_basic_package_version_file("${version_file}" COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

install(DIRECTORY include/saddle TYPE INCLUDE)
install(TARGETS saddle saddle_host EXPORT saddle-targets
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT saddle-targets NAMESPACE saddle:: DESTINATION "${package_folder}")
install(FILES cmake/saddle-config.cmake cmake/saddle-mpi.cmake cmake/saddle-toolchain.cmake
              cmake/saddle-cudss.cmake cmake/saddle-cusparse.cmake cmake/saddle-mumps.cmake
              cmake/saddle-petsc.cmake "${version_file}"
        DESTINATION "${package_folder}")
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/saddle")
