#include "backend/host/lower_matrix.hpp"

#include "backend/host/lower_address.hpp"
#include "backend/host/matrix_operation.hpp"

namespace heddle::host {
namespace {

using ptx::Modifier;
using ptx::Opcode;

void append(std::vector<Source>& sources, const std::vector<Source>& more) {
  sources.insert(sources.end(), more.begin(), more.end());
}

WarpgroupOptions read_warpgroup_operands(const ptx::Form& form, Operands& operands,
                                         std::vector<Source>& sources) {
  const auto number = [&](std::size_t index) {
    return std::get<ptx::Immediate>(operands[index]).bits;
  };
  WarpgroupOptions options{.is_a_in_memory = !std::holds_alternative<ptx::Group>(operands[1])};
  if (options.is_a_in_memory) {
    sources[address_source] = operands.input(1)[0];
  } else {
    append(sources, operands.input(1));
  }
  sources[stride_source] = operands.input(2)[0];
  sources[accumulate_source] = operands.input(3)[0];
  append(sources, operands.input(0));
  if (form.type() != ptx::Type::s32) options.negates = number(4) != number(5);
  if (bits_of(form.second_type()) == 16) {
    options.transposes_a = options.is_a_in_memory && number(6) != 0;
    options.transposes_b = number(operands.size() - 1) != 0;
  }
  return options;
}

Source default_stride(const ptx::Form& form) {
  const ptx::Fragment fragment = fragment_of(form, matrix_moved_by(form));
  return Source::constant(form.has(Modifier::row_major) ? fragment.columns : fragment.rows);
}

}  // namespace

void lower_matrix(const ptx::Form& form, Operands& operands, StepWriter& out) {
  std::vector<Source> sources(first_fragment_source, Source::constant(0));
  sources[member_mask_source] = Source::constant(UINT32_MAX);
  std::optional<Window> window = Window::shared;
  WarpgroupOptions options;
  const Opcode opcode = form.opcode();
  const bool is_wmma_access = opcode == Opcode::wmma_load || opcode == Opcode::wmma_store;
  if (opcode == Opcode::wgmma_mma) {
    options = read_warpgroup_operands(form, operands, sources);
  } else if (is_wmma_access || opcode == Opcode::ldmatrix || opcode == Opcode::stmatrix) {
    const bool stores = opcode == Opcode::wmma_store || opcode == Opcode::stmatrix;
    if (is_wmma_access) {
      window = window_of(form.space());
      sources[stride_source] = operands.size() > 2 ? operands.input(2)[0] : default_stride(form);
    }
    const std::size_t index = stores ? 0 : 1;
    sources[address_source] =
        window ? shared_address(operands, index, form.space() == ptx::Space::generic, out)
               : generic_address(operands, index, out);
    if (stores) append(sources, operands.input(1));
  } else {
    append(sources, operands.inputs());
  }
  const std::uint32_t step = out.next_index();
  operands.finish(Action::warp, std::move(sources), window);
  out.at(step).matrix = std::make_shared<const MatrixOperation>(form, options);
}

}  // namespace heddle::host
