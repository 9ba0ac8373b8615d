#include "heddle/ops/gemm.hpp"
#include "ops/gemm/variants.hpp"
#include "ops/library.hpp"

namespace heddle::ops {
namespace {

using Kind = Parameter::Kind;

std::vector<Layout> example(const Request& request) {
  const auto matrix = [&](std::string_view rows, std::string_view columns, std::string_view flag) {
    Layout layout{request.type(), {request.integer(rows), request.integer(columns)}};
    if (request.integer(flag) != 0) std::swap(layout.shape[0], layout.shape[1]);
    if (request.integer("batch") != 1)
      layout.shape.insert(layout.shape.begin(), request.integer("batch"));
    return layout;
  };
  return {matrix("m", "k", "trans_a"), matrix("k", "n", "trans_b")};
}

Bindings bindings_of(const AnyView& a, const AnyView& b, const AnyView& c,
                     const GemmOptions& options) {
  Bindings bindings{{"a", a},
                    {"b", b},
                    {"c", c},
                    {"alpha", options.alpha},
                    {"beta", options.beta},
                    {"trans_a", options.trans_a},
                    {"trans_b", options.trans_b}};
  if (!options.variant.empty()) bindings.push_back({"variant", options.variant});
  return bindings;
}

}  // namespace

std::vector<Definition> gemm_definitions() {
  return {{
      .name = "gemm",
      .summary = "c = alpha a b + beta c",
      .parameters =
          {
              {"a", Kind::input, "m by k, or a batch of those"},
              {"b", Kind::input, "k by n, or a batch of those"},
              {"c", Kind::update, "m by n, or a batch of those; not read where beta is 0"},
              {"alpha", Kind::number, "the factor of the product", 1.0},
              {"beta", Kind::number, "the factor of the old c", 0.0},
              {"trans_a", Kind::flag, "a is given as k by m", false},
              {"trans_b", Kind::flag, "b is given as n by k", false},
              {"tile",
               Kind::integer,
               "the side of the tiled variant's tile, 16 by default",
               {},
               true},
              {"epilogue", Kind::function, "takes each result, and its inputs", {}, true},
              {"epilogue_inputs", Kind::inputs, "these broadcast to the shape of c", {}, true},
              {"m", Kind::dimension, "the rows of c", 1024},
              {"n", Kind::dimension, "the columns of c", 1024},
              {"k", Kind::dimension, "the inner dimension", 1024},
              {"batch", Kind::dimension, "the number of products", 1},
          },
      .result = gemm_result,
      .plan = plan_gemm,
      .example = example,
      .variants = gemm_variants,
  }};
}

void gemm(const Stream& stream, const AnyView& a, const AnyView& b, const AnyView& c,
          const GemmOptions& options, CallSite site) {
  find("gemm").dispatch(stream, bindings_of(a, b, c, options), site);
}

void gemm(const Stream& stream, const AnyView& a, const AnyView& b, const AnyView& c,
          const GemmOptions& options, const Epilogue& epilogue, CallSite site) {
  Bindings bindings = bindings_of(a, b, c, options);
  bindings.push_back({"epilogue", epilogue.function});
  bindings.push_back({"epilogue_inputs", epilogue.inputs});
  find("gemm").dispatch(stream, bindings, site);
}

}  // namespace heddle::ops
