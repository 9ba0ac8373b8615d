# The linker takes from the main library only the objects that are used, which leaves out the `cuda`
# back end, and the version script hides them from a program that has its own.
heddle_sources(sources .)
add_library(heddle_driver SHARED ${sources})
target_include_directories(heddle_driver PRIVATE ..)
target_link_libraries(heddle_driver PRIVATE heddle fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
heddle_strict(heddle_driver)
# A client's callback takes NVIDIA's enumeration of results, which has another name than ours.
set_source_files_properties(callback.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# It is never unloaded, since its worker threads and its signal handler stay.
target_link_options(heddle_driver PRIVATE
  LINKER:--version-script=${exports} LINKER:-Bsymbolic LINKER:-z,nodelete)
# Not in lib itself, where it would shadow a real driver.
set_target_properties(heddle_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LINK_DEPENDS ${exports}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${HEDDLE_DRIVER_FOLDER})

if(PROJECT_IS_TOP_LEVEL)
  install(TARGETS heddle_driver LIBRARY DESTINATION ${HEDDLE_DRIVER_FOLDER})
endif()
