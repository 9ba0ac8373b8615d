# A driver that injects faults, and one that lacks two of the newer symbols.
foreach(target fake_cuda fake_cuda_old)
  add_library(${target} MODULE driver.cpp)
  add_dependencies(${target} heddle_driver)
  target_include_directories(${target} PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  target_compile_definitions(${target} PRIVATE HEDDLE_DRIVER_FOLDER="${HEDDLE_DRIVER_FOLDER}")
  # Like the real driver, it shares only the calling convention with Heddle, not C++ types.
  target_compile_options(${target} PRIVATE -O0 $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  heddle_strict(${target})
endforeach()
target_compile_definitions(fake_cuda_old PRIVATE FAKE_OLD_DRIVER)
