#include "heddle/dsl/threads.hpp"

#include "dsl/tracer.hpp"

namespace heddle {
namespace {

using detail::Tracer;
using ptx::Special;

Index3 axes_from(Special x, CallSite site) {
  const Tracer& tracer = Tracer::at(site);
  const auto axis = [&](int offset) {
    return Val<int>(tracer.special(static_cast<Special>(static_cast<int>(x) + offset)));
  };
  return {axis(0), axis(1), axis(2)};
}

}  // namespace

Index3 thread_index(CallSite site) { return axes_from(Special::tid_x, site); }
Index3 block_index(CallSite site) { return axes_from(Special::ctaid_x, site); }
Index3 block_size(CallSite site) { return axes_from(Special::ntid_x, site); }
Index3 grid_size(CallSite site) { return axes_from(Special::nctaid_x, site); }

detail::Value detail::position_in_grid(ptx::Type type, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  const Value thread = resize(tracer, type, tracer.special(Special::tid_x));
  return tracer.compute(
      type, ptx::bits_of(type) == 64 ? "mad.wide.s32" : "mad.lo.s32",
      {tracer.special(Special::ctaid_x), tracer.special(Special::ntid_x), thread});
}

}  // namespace heddle
