# Cached code must not outlive the sources that made it. Configuring writes the file too, for lint.
set(identity ${CMAKE_CURRENT_BINARY_DIR}/build_identity.cpp)
set(write_identity ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${identity}
  -DTOOLCHAIN=${CMAKE_CXX_COMPILER_ID}-${CMAKE_CXX_COMPILER_VERSION}-${CMAKE_SYSTEM_PROCESSOR}
  -P ${PROJECT_SOURCE_DIR}/cmake/build_identity.cmake)
execute_process(COMMAND ${write_identity} COMMAND_ERROR_IS_FATAL ANY)
add_custom_target(heddle_identity COMMAND ${write_identity} BYPRODUCTS ${identity} VERBATIM
  COMMENT "Hashing the sources")

heddle_sources(sources base ptx dsl nvrtc backend runtime ops)
add_library(heddle STATIC ${sources} ${identity})
add_dependencies(heddle heddle_identity)
add_library(heddle::heddle ALIAS heddle)
target_compile_features(heddle PUBLIC cxx_std_20)
target_include_directories(heddle PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)
target_link_libraries(heddle PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
heddle_strict(heddle)

find_path(HEDDLE_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(heddle SYSTEM PRIVATE ${HEDDLE_XXHASH_INCLUDE_DIR})

# That check reads before the start of a function, where compiled kernels have nothing.
set_source_files_properties(backend/cpu/gang_block.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)

set(HEDDLE_DEV_NVRTC "" CACHE STRING "A last folder in which to look for NVRTC")
if(HEDDLE_DEV_NVRTC)
  set_source_files_properties(nvrtc/toolkit.cpp PROPERTIES COMPILE_DEFINITIONS
    HEDDLE_DEV_NVRTC="${HEDDLE_DEV_NVRTC}")
endif()
