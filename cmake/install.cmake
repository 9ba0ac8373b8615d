# What `cmake --install` and `cpack` give, beside the command and the driver library.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The installed library is shared, so that its users need nothing of ours to link with it. It is
# never unloaded, since its worker threads and its signal handler stay.
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
add_library(heddle_shared SHARED $<TARGET_OBJECTS:heddle>)
target_compile_features(heddle_shared PUBLIC cxx_std_20)
target_include_directories(heddle_shared INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(heddle_shared PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(heddle_shared PRIVATE
  LINKER:--version-script=${exports} LINKER:-Bsymbolic-functions LINKER:-z,nodelete)
# Programs keep compiling with later releases, but must be compiled again.
set_target_properties(heddle_shared PROPERTIES OUTPUT_NAME heddle EXPORT_NAME heddle
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION} LINK_DEPENDS ${exports}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

install(TARGETS heddle_shared EXPORT heddle)
install(DIRECTORY include/ TYPE INCLUDE
  PATTERN cache_folder.hpp EXCLUDE PATTERN host_number.hpp EXCLUDE) # no public header needs them
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/heddle)
install(EXPORT heddle NAMESPACE heddle:: FILE heddle-config.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(heddle-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/heddle-config-version.cmake DESTINATION ${cmake_folder})

# Relative, so that the archive works wherever it is unpacked.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}
  OUTPUT_VARIABLE from_libraries_to_headers)
configure_file(cmake/heddle.pc.in heddle.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/heddle.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_VENDOR Heddle)
set(CPACK_PACKAGE_CONTACT "The Heddle project" CACHE STRING "The maintainer of the .deb")
set(CPACK_PACKAGE_FILE_NAME heddle-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION "The library, its headers, and the heddle command.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
  "libllvm19 | libllvm22 | libllvm21 | libllvm20 | libllvm18 | libllvm17 | libllvm16 | libllvm15")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS ocl-icd-libopencl1)
include(CPack)
