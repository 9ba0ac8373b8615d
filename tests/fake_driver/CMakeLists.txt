# A stand-in for NVIDIA's driver, and one that lacks two of the newer symbols.
add_library(fake_cuda_parts OBJECT kernels.cpp memory.cpp streams.cpp)
add_library(fake_cuda MODULE driver.cpp $<TARGET_OBJECTS:fake_cuda_parts>)
add_library(fake_cuda_old MODULE driver.cpp $<TARGET_OBJECTS:fake_cuda_parts>)
foreach(target fake_cuda_parts fake_cuda fake_cuda_old)
  target_include_directories(${target} PRIVATE ..)
  # Like the real driver, it shares only the calling convention with Heddle, not C++ types.
  target_compile_options(${target} PRIVATE -O0 $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  heddle_strict(${target})
endforeach()
target_compile_definitions(fake_cuda_old PRIVATE FAKE_OLD_DRIVER)
