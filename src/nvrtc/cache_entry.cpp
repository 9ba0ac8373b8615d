#include "nvrtc/cache_entry.hpp"

#include <charconv>

#include "nvrtc/text.hpp"
#include "nvrtc/toolkit.hpp"

// An entry is a row of fields, each `LENGTH:BYTES`. A map is its keys and values, in one field.

namespace heddle::nvrtc {
namespace {

void put(std::string& row, std::string_view field) {
  row.append(std::to_string(field.size())).append(":").append(field);
}

void put_map(std::string& row, const auto& map) {
  std::string inner;
  for (const auto& [key, value] : map) {
    put(inner, key);
    put(inner, value);
  }
  put(row, inner);
}

std::string_view take_field(std::string_view& row) {
  const std::string_view digits = take_until(row, ':');
  std::size_t length = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), length);
  const std::string_view field = row.substr(0, length);
  row.remove_prefix(field.size());
  return field;
}

void take_map(std::string_view& row, auto& map) {
  for (std::string_view inner = take_field(row); !inner.empty();) {
    const std::string key(take_field(inner));
    map[key] = take_field(inner);
  }
}

}  // namespace

std::optional<Compiled> find_compiled(const DiskCache& cache, const CacheKey& key) {
  const std::optional<std::string> bytes = cache.find(key);
  if (!bytes) return std::nullopt;
  std::string_view row = *bytes;
  Compiled compiled{.succeeded = true};
  take_map(row, compiled.inputs);
  for (const auto& [file, stamp] : compiled.inputs) {
    if (stamp_of(file) != stamp) return std::nullopt;
  }
  take_map(row, compiled.output.lowered_names);
  compiled.ptx = take_field(row);
  compiled.output.log = take_field(row);
  compiled.output.cubin = take_field(row);
  return compiled;
}

void store_compiled(const DiskCache& cache, const CacheKey& key, const Compiled& compiled) {
  std::string row;
  put_map(row, compiled.inputs);
  put_map(row, compiled.output.lowered_names);
  put(row, compiled.ptx);
  put(row, compiled.output.log);
  put(row, compiled.output.cubin);
  cache.store(key, row);
}

}  // namespace heddle::nvrtc
