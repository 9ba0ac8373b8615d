# A script: writes OUTPUT, a source file that defines heddle::build_identity() as a hash of
# TOOLCHAIN and of the files below ROOT/src and ROOT/include.

file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/src/* ${ROOT}/include/*)
list(FILTER files INCLUDE REGEX "/[^./][^/]*[.](cpp|hpp|def|txt)$")
set(state "${TOOLCHAIN}")
foreach(name IN LISTS files)
  file(SHA256 ${ROOT}/${name} hash)
  string(APPEND state "\n${name} ${hash}")
endforeach()
string(SHA256 identity "${state}")

file(CONFIGURE OUTPUT ${OUTPUT} @ONLY CONTENT [[
namespace heddle {
const char* build_identity() { return "@identity@"; }
}  // namespace heddle
]])
