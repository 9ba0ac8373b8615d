# What `./dev sanitize` builds and runs: the target LABEL_tests, and the tests that have the label.
# Those are the programs of GoogleTest, and the fuzzers' inputs.

set(quick base ptx runtime stress)
set(others dsl nvrtc ops conformance backend/host backend/cpu backend/check backend/cuda
  backend/opencl)
if(TARGET test_libcuda_api)
  list(APPEND others libcuda/api)
endif()
set_tests_properties(${quick} PROPERTIES LABELS "sanitized;quick")
set_tests_properties(${others} PROPERTIES LABELS sanitized)
set(tests ${quick} ${others})

foreach(folders quick others)
  list(TRANSFORM ${folders} REPLACE "/" "_")
  list(TRANSFORM ${folders} PREPEND test_)
endforeach()
add_custom_target(quick_tests)
add_dependencies(quick_tests ${quick} fuzz_ptx fuzz_npy)
add_custom_target(sanitized_tests)
add_dependencies(sanitized_tests quick_tests ${others})

# A sanitizer's own memory is vast and grows. In the child of a fork, LeakSanitizer misses the
# parent's threads, and ThreadSanitizer allows no new one.
set(left_out Stress.MemoryIsFlat*:InANewProcess.TheArenaShrinks*:Driver.AForkedChild*)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  string(APPEND left_out ":Fork.*")
endif()
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  # Some kernels of these tests race on purpose, or order their accesses by fences, which
  # ThreadSanitizer does not follow. Elsewhere a kernel's accesses show a fault in a stream's order.
  set(racing dsl conformance backend/cpu backend/opencl)
  set(races ${CMAKE_CURRENT_SOURCE_DIR}/race_suppressions.txt)
  set(kernel_races ${CMAKE_CURRENT_BINARY_DIR}/kernel_race_suppressions.txt)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${races})
  file(READ ${races} text)
  file(WRITE ${kernel_races} "${text}race:^copy_whole$\n")
  foreach(test ${tests})
    set(suppressions ${races})
    if(test IN_LIST racing)
      set(suppressions ${kernel_races})
    endif()
    set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT GTEST_FILTER=-${left_out}
      # The search for deadlocks hangs on the many locks that PoCL holds.
      TSAN_OPTIONS=detect_deadlocks=0:suppressions=${suppressions}
      LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leak_suppressions.txt
      UBSAN_OPTIONS=print_stacktrace=1)
  endforeach()
endif()
