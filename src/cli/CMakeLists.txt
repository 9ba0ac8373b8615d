find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# Apart, for the fuzzer. Whoever links it also links the library.
heddle_sources(npy npy)
list(APPEND npy ${CMAKE_CURRENT_SOURCE_DIR}/input_file.cpp)
add_library(heddle_npy STATIC ${npy})
target_include_directories(heddle_npy PRIVATE ${PROJECT_SOURCE_DIR}/include ..)
target_link_libraries(heddle_npy PRIVATE fmt::fmt)
heddle_strict(heddle_npy)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${npy})
add_executable(heddle_command ${sources})
set_target_properties(heddle_command PROPERTIES OUTPUT_NAME heddle)
target_include_directories(heddle_command PRIVATE ..)
target_link_libraries(heddle_command PRIVATE
  heddle_npy heddle heddle_scenarios fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)
add_dependencies(heddle_command heddle_driver)  # for `exec`
heddle_strict(heddle_command)
if(PROJECT_IS_TOP_LEVEL)
  install(TARGETS heddle_command RUNTIME DESTINATION bin)
endif()

set_source_files_properties(main.cpp PROPERTIES
  COMPILE_DEFINITIONS HEDDLE_VERSION="${PROJECT_VERSION}")
set_source_files_properties(exec.cpp PROPERTIES
  COMPILE_DEFINITIONS HEDDLE_DRIVER_FOLDER="${HEDDLE_DRIVER_FOLDER}")
# These spend their compile time in CLI11 and nlohmann-json, and none of their run time.
set_source_files_properties(main.cpp call.cpp check_json.cpp devices.cpp run.cpp times.cpp tune.cpp
  PROPERTIES COMPILE_OPTIONS -O0)
