# An ICD loader that lies about the real one's devices. What it does not define, it takes from that.
find_package(OpenCL QUIET)
if(OpenCL_FOUND)
  add_library(fake_opencl MODULE loader.cpp)
  target_link_options(fake_opencl PRIVATE LINKER:--no-as-needed)
  target_link_libraries(fake_opencl PRIVATE OpenCL::OpenCL ${CMAKE_DL_LIBS})
  set_target_properties(fake_opencl PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  heddle_strict(fake_opencl)
endif()
