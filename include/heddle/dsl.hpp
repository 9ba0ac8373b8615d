#pragma once

// Kernels written in C++: `trace` runs a function once and records what it does as PTX.

#include "heddle/dsl/atomic.hpp"
#include "heddle/dsl/bits.hpp"
#include "heddle/dsl/control.hpp"
#include "heddle/dsl/convert.hpp"
#include "heddle/dsl/math.hpp"
#include "heddle/dsl/memory.hpp"
#include "heddle/dsl/module_data.hpp"
#include "heddle/dsl/struct.hpp"
#include "heddle/dsl/text.hpp"
#include "heddle/dsl/threads.hpp"
#include "heddle/dsl/trace.hpp"
#include "heddle/dsl/value.hpp"
#include "heddle/dsl/warp.hpp"
#include "heddle/error.hpp"
