# The examples' code, which `heddle demo` runs too.
add_library(heddle_scenarios STATIC scenarios.cpp)
target_include_directories(heddle_scenarios PUBLIC .)
target_link_libraries(heddle_scenarios PUBLIC heddle)
heddle_strict(heddle_scenarios)
