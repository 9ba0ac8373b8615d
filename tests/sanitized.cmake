# What `./dev sanitize` builds and runs: the target LABEL_tests, and the tests that have the label.
# Left out are those that load the library into another's program, build one, or measure memory.

set(quick base ptx runtime stress)
set(others dsl nvrtc ops conformance backend/host backend/cpu backend/check backend/cuda
  backend/opencl)
if(TARGET test_libcuda_api)
  list(APPEND others libcuda/api)
endif()
set_tests_properties(${quick} PROPERTIES LABELS "sanitized;quick")
set_tests_properties(${others} cli PROPERTIES LABELS sanitized)

foreach(folders quick others)
  list(TRANSFORM ${folders} REPLACE "/" "_")
  list(TRANSFORM ${folders} PREPEND test_)
endforeach()
add_custom_target(quick_tests)
add_dependencies(quick_tests ${quick} fuzz_ptx fuzz_npy)
add_custom_target(sanitized_tests)
add_dependencies(sanitized_tests quick_tests ${others} heddle_command fake_opencl)
