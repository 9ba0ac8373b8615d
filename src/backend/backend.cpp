#include "backend/backend.hpp"

#include "base/fail.hpp"

namespace heddle::backend {

void fail_without_native_handles() {
  fail(ErrorCode::unsupported, "this device has no native contexts, streams, events or functions",
       {.remedy = "Those are for a 'cuda' device. Memory can be shared by its address on any."});
}

EncodedTensorMap Device::encode(const TensorLayout& /*layout*/) {
  fail(ErrorCode::unsupported, info().id + " has no tensor maps");
}

}  // namespace heddle::backend
