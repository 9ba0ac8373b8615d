#include "backend/host/async_copy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "backend/host/matrix_operation.hpp"
#include "base/rounding.hpp"
#include "ptx/table.hpp"

namespace heddle::host {
namespace {

using ptx::Modifier;
using ptx::Opcode;
using ptx::Type;

constexpr int piece_bytes = sizeof(AsyncCopy::Data);

}  // namespace

bool is_copy(const Step& step) { return step.sources.size() > length_source; }

AsyncCopy::AsyncCopy(const ptx::Form& form, std::span<const Bits> sources)
    : form_(form), sources_(sources), is_store_(form.has(Modifier::global_from_cta)) {}

std::optional<Window> AsyncCopy::to_window() const {
  return is_store_ ? std::nullopt : std::optional(Window::shared);
}

std::optional<Window> AsyncCopy::from_window() const {
  return is_store_ || form_.has(Modifier::cluster_from_cta) ? std::optional(Window::shared)
                                                            : std::nullopt;
}

std::optional<Bits> AsyncCopy::map_address() const {
  if (sources_.size() <= first_coordinate_source) return std::nullopt;
  return sources_[is_store_ ? to_source : from_source];
}

std::optional<std::string_view> AsyncCopy::fault() const {
  if (form_.opcode() == Opcode::cp_async) return std::nullopt;
  if (!map_) {
    if ((sources_[to_source] | sources_[from_source] | sources_[size_source]) % piece_bytes == 0)
      return std::nullopt;
    return "with an address or a size that is no multiple of 16";
  }
  if (const auto wrong = map_->fault()) return wrong;
  const std::span<const Bits> corner = sources_.subspan(first_coordinate_source);
  if (corner.size() != map_->last_axis + 1) return "with a tensor map of another rank";
  if (sources_[is_store_ ? to_source : from_source] % 64 != 0)
    return "with a tensor map at an address that is no multiple of 64";
  if (sources_[is_store_ ? from_source : to_source] % 128 != 0)
    return "with a box at a shared address that is no multiple of 128";
  if (corner[0] * size_of(map_->element_type()) % piece_bytes != 0)
    return "with a first coordinate that is no multiple of 16 bytes";
  if (is_store_ && std::ranges::any_of(corner, [](Bits at) { return sign_extend(at, 32) < 0; }))
    return "to a tensor at a negative coordinate";
  if (form_.opcode() == Opcode::cp_reduce_tensor && !reduction_spelling())
    return "with a reduction that the tensor's type does not have";
  return std::nullopt;
}

std::uint32_t AsyncCopy::box_count(std::size_t axis) const {
  if (axis == 0) return map_->box[0] * size_of(map_->element_type()) / piece_bytes;
  return static_cast<std::uint32_t>(divide_up(map_->box[axis], map_->steps[axis]));
}

std::uint64_t AsyncCopy::piece_count() const {
  if (!map_) return divide_up(sources_[size_source], piece_bytes);
  std::uint64_t count = 1;
  for (std::size_t axis = 0; axis <= map_->last_axis; ++axis) count *= box_count(axis);
  return count;
}

AsyncCopy::Piece AsyncCopy::piece(std::uint64_t index) const {
  const Bits to = sources_[to_source];
  const Bits from = sources_[from_source];
  if (form_.opcode() == Opcode::cp_async) {
    const Bits size = sources_[size_source];
    return {to, from, static_cast<int>(std::min(sources_[length_source], size)),
            static_cast<int>(size)};
  }
  const Bits offset = index * piece_bytes;
  if (!map_) return {to + offset, from + offset, piece_bytes, piece_bytes};

  const std::int64_t size = size_of(map_->element_type());
  Bits global = map_->address;
  std::int64_t inside = piece_bytes;
  for (std::size_t axis = 0; axis <= map_->last_axis; ++axis) {
    const std::int64_t step = axis == 0 ? piece_bytes / size : map_->steps[axis];
    const std::int64_t at = sign_extend(sources_[first_coordinate_source + axis], 32) +
                            static_cast<std::int64_t>(index % box_count(axis)) * step;
    index /= box_count(axis);
    const std::int64_t left = std::int64_t{map_->extents[axis] - 1U} + 1 - at;
    if (axis == 0) inside = std::min(inside, left * size);
    if (at < 0 || left <= 0) inside = 0;
    global += static_cast<Bits>(at) * (axis == 0 ? size : map_->strides[axis - 1]);
  }
  const Bits shared = swizzled((is_store_ ? from : to) + offset, Bits{16} << map_->swizzle);
  const auto count = static_cast<int>(inside);
  return is_store_ ? Piece{global, shared, count, count}
                   : Piece{shared, global, count, piece_bytes};
}

void AsyncCopy::complete(Data& data, int read) const {
  std::fill(data.begin() + read, data.end(), std::byte{});
  if (!map_ || is_store_) return;
  for (int at = 0; map_->element >= TensorMap::Element::tf32 && at < read; at += sizeof(float)) {
    float value = 0;
    std::memcpy(&value, &data[at], sizeof value);
    const auto rounded = static_cast<std::uint32_t>(tf32_format.encode(value) << 13);
    std::memcpy(&data[at], &rounded, sizeof rounded);
  }
  constexpr std::uint16_t nan_of_every_type = 0x7ff7;
  for (int at = read; map_->fills_with_nan != 0 && at < piece_bytes; at += sizeof nan_of_every_type)
    std::memcpy(&data[at], &nan_of_every_type, sizeof nan_of_every_type);
}

std::optional<std::string> AsyncCopy::reduction_spelling() const {
  using enum Modifier;
  constexpr std::array operations = {add, min, max, inc, dec, and_, or_, xor_};
  const auto* operation =
      std::ranges::find_if(operations, [&](Modifier one) { return form_.has(one); });
  if (operation == operations.end()) return std::nullopt;
  Type type = map_ ? map_->element_type() : form_.type();
  const int bits = bits_of(type);
  const bool is_half = type == Type::f16 || type == Type::bf16;
  const bool is_floating = kind_of(type) == ptx::TypeKind::floating;
  bool exists = is_half || (bits >= 32 && !is_floating);
  if (*operation == add) exists = (exists || is_floating) && type != Type::s64;
  if (*operation == inc || *operation == dec) exists = type == Type::u32;
  if (form_.has(and_) || form_.has(or_) || form_.has(xor_)) {
    exists = exists && !is_half;
    type = type_of(ptx::TypeKind::bits, bits);
  }
  if (!exists) return std::nullopt;
  // Only a vector has every operation on halves; it is applied to one element at a time.
  return fmt::format("red.{}{}.{}", name_of(*operation), is_half ? ".noftz.v2" : "", name_of(type));
}

std::optional<ptx::Form> AsyncCopy::reduction() const {
  if (form_.opcode() != Opcode::cp_reduce && form_.opcode() != Opcode::cp_reduce_tensor)
    return std::nullopt;
  const std::optional<std::string> spelling = reduction_spelling();
  return spelling ? std::optional(ptx::Form(*spelling)) : std::nullopt;
}

}  // namespace heddle::host
