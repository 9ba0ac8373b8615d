#pragma once

// All of Heddle's public API but for tiles.hpp. What is in a namespace `detail` is not part of it.

#include "heddle/argument.hpp"
#include "heddle/buffer.hpp"
#include "heddle/check.hpp"
#include "heddle/cuda_program.hpp"
#include "heddle/device.hpp"
#include "heddle/dsl.hpp"
#include "heddle/element_type.hpp"
#include "heddle/error.hpp"
#include "heddle/explain.hpp"
#include "heddle/half.hpp"
#include "heddle/kernel.hpp"
#include "heddle/launch_shape.hpp"
#include "heddle/ops.hpp"
#include "heddle/program.hpp"
#include "heddle/ptx/builder.hpp"
#include "heddle/ptx/module.hpp"
#include "heddle/stream.hpp"
#include "heddle/tensor_map.hpp"
