// Compares Heddle's declarations with OpenCL's headers. Most of it is done by the compiler.

#include <gtest/gtest.h>

#include "support/suite.hpp"

#if __has_include(<CL/cl_ext.h>)

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <type_traits>

#include "backend/opencl/api.hpp"

namespace heddle::opencl {
namespace {

// NOLINTBEGIN(bugprone-macro-parentheses)
#define HEDDLE_OPENCL_FUNCTION(name, result, parameters) \
  static_assert(std::is_same_v<decltype(Api::name), decltype(&::name)>, #name);
#include "backend/opencl/api.def"
#undef HEDDLE_OPENCL_FUNCTION

TEST(Declarations, HaveOpenClsConstants) {
#define HEDDLE_OPENCL_RESULT(name, own_name, value) EXPECT_EQ(cl::name, own_name);
#define HEDDLE_OPENCL_CONSTANT(type, name, own_name, value) EXPECT_EQ(cl::name, type{own_name});
#include "backend/opencl/constants.def"
#undef HEDDLE_OPENCL_CONSTANT
#undef HEDDLE_OPENCL_RESULT
}
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace
}  // namespace heddle::opencl

#else

TEST(Declarations, HaveOpenClsConstants) { HEDDLE_SKIP_UNLESS(false, "CL/cl.h was not found"); }

#endif
