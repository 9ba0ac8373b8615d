# What all of Heddle's own targets share.

find_program(HEDDLE_CCACHE ccache)
if(HEDDLE_CCACHE AND PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # So that checkouts in different places share their results, those with line tables too.
  set(CMAKE_CXX_COMPILER_LAUNCHER
    env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${HEDDLE_CCACHE})
endif()

if(NOT TARGET fmt::fmt)
  find_package(fmt REQUIRED)
endif()
find_package(Threads REQUIRED)

# A compiler that the tests do not use may have new warnings, which should not stop a user's build.
set(heddle_compiler "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
if(NOT heddle_compiler MATCHES "^(GNU 12|Clang 19)[.]")
  set(HEDDLE_WARNINGS_AS_ERRORS OFF)
endif()

function(heddle_strict target)
  # Contraction would make the interpreter's and the references' arithmetic depend on the host.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wnon-virtual-dtor
    -Wold-style-cast -Woverloaded-virtual -Wno-missing-field-initializers -ffp-contract=off
    # g++ 12 warns of overlap inside std::string's own operator+.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
    $<$<BOOL:${HEDDLE_WARNINGS_AS_ERRORS}>:-Werror>)
endfunction()

# Sets `variable` to every .cpp file below the given folders.
function(heddle_sources variable)
  list(TRANSFORM ARGN APPEND "/*.cpp")
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()
