#pragma once

// The kernel library. See docs/library.md.

#include "heddle/ops/operation.hpp"
