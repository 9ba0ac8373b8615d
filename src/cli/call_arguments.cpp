#include "cli/call_arguments.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/fail.hpp"
#include "cli/status.hpp"

namespace heddle::cli {
namespace {

using ops::Parameter;
using Kind = Parameter::Kind;
using enum ElementType;

bool is_floating(ElementType type) {
  return type == f16 || type == bf16 || type == f32 || type == f64;
}

const Parameter& written_by(const ops::Operation& operation) {
  return *std::ranges::find_if(operation.parameters(), [](const Parameter& parameter) {
    return parameter.kind == Kind::output || parameter.kind == Kind::update;
  });
}

}  // namespace

CallArguments::CallArguments(Stream stream, const Keys& keys)
    : stream_(std::move(stream)), operation_(keys.operation), bindings_(keys.values) {
  // This checks the values, before any file is read.
  const ops::Operation checked = operation_.specialize(keys.values, nowhere);
  for (const auto& [name, value] : checked.fixed_values()) {
    if (name == "dtype") wanted_type_ = element_type_named(std::get<std::string>(value.held()));
  }
  for (const ArrayKey& key : keys.arrays) {
    npy::Numbers numbers = read(key);
    const AnyView view = upload(numbers);
    bindings_.push_back({key.parameter.name, view});
    if (key.parameter.kind == Kind::update) {
      result_ = view;
      initial_bytes_ = std::move(numbers.bytes);
    }
  }
  if (!result_) allocate_result(written_by(operation_));
}

npy::Numbers CallArguments::read(const ArrayKey& key) {
  npy::Numbers numbers = npy::read_numbers(key.path);
  const auto refuse = [&](std::string_view cause, std::string remedy) {
    fail(ErrorCode::invalid_argument, fmt::format("{}: {}", operation_.name(), cause),
         {.location = Location(key.path), .remedy = std::move(remedy)});
  };
  if (numbers.is_complex && !key.parameter.is_complex) {
    refuse(fmt::format("'{}' takes real numbers, but these are complex", key.parameter.name),
           "Save their .real or their abs().");
  }
  if (wanted_type_ == bf16 && numbers.type == u16) numbers.type = bf16;
  has_bf16_files_ = has_bf16_files_ || numbers.type == bf16;

  ElementType type = numbers.type;
  if (std::ranges::any_of(operation_.parameters(), &Parameter::is_complex)) {
    type = is_floating(type) && type != f64 ? f32 : f64;  // as numpy.fft promotes
  }
  type = wanted_type_.value_or(type);
  if (type != numbers.type && !is_floating(type)) {
    refuse(fmt::format("the array is of {}, not of {}", name_of(numbers.type), name_of(type)),
           "dtype converts only to f16, bf16, f32 and f64.");
  }
  numbers = npy::convert(std::move(numbers), type);
  return key.parameter.is_complex ? npy::make_complex(std::move(numbers)) : std::move(numbers);
}

AnyView CallArguments::upload(const npy::Numbers& numbers) const {
  Shape shape = numbers.shape;
  if (numbers.is_complex) shape.push_back(2);
  AnyView view = AnyView::allocate(stream_.device(), numbers.type, shape, nowhere);
  stream_.upload_bytes(std::as_bytes(std::span(numbers.bytes)), view, nowhere);
  return view;
}

void CallArguments::allocate_result(const Parameter& written) {
  if (written.kind == Kind::update && reads_its_result(operation_, bindings_)) {
    fail(ErrorCode::invalid_argument,
         fmt::format("{}: '{}' is missing: {}", operation_.name(), written.name, written.summary),
         {.remedy = fmt::format("Its old values are read, so add {}=FILE.", written.name)});
  }
  const ops::Layout layout = operation_.result(bindings_, nowhere);
  result_ = AnyView::allocate(stream_.device(), layout.type,
                              npy::Shape(layout.shape.begin(), layout.shape.end()), nowhere);
  bindings_.push_back({written.name, *result_});
}

void CallArguments::restore() const {
  if (initial_bytes_)
    stream_.upload_bytes(std::as_bytes(std::span(*initial_bytes_)), *result_, nowhere);
}

npy::Numbers CallArguments::download_result() const {
  npy::Numbers numbers;
  numbers.type = result_->type();
  numbers.is_complex = written_by(operation_).is_complex;
  numbers.shape = result_->shape();
  if (numbers.is_complex) numbers.shape.pop_back();
  numbers.bytes.resize(result_->size_bytes());
  stream_.download_bytes(*result_, std::as_writable_bytes(std::span(numbers.bytes)), nowhere);
  if (numbers.type == bf16 && !has_bf16_files_) return npy::convert(std::move(numbers), f32);
  return numbers;
}

}  // namespace heddle::cli
