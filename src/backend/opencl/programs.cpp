#include "backend/opencl/programs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "backend/opencl/exit.hpp"
#include "backend/opencl/translate.hpp"
#include "base/disk_cache.hpp"
#include "base/environment.hpp"
#include "base/fail.hpp"
#include "base/source_name.hpp"

namespace heddle::opencl {
namespace {

constexpr std::size_t most_recent_programs = 64;

std::string options_for(const Description& device) {
  std::string options = "-cl-std=CL1.2 -w";
  if (device.abilities.exact_division) options += " -cl-fp32-correctly-rounded-divide-sqrt";
  if (device.flushes_denormals) options += " -cl-denorms-are-zero";
  return options;
}

CacheKey key_for(const Description& device, std::string_view source) {
  CacheKey key("opencl");
  key.add(device.platform_name).add(device.name).add(device.versions);
  key.add(options_for(device)).add(source);
  return key;
}

void dump(std::string_view source, std::string_view title) {
  const std::filesystem::path folder = environment("HEDDLE_DUMP_DIR");
  if (folder.empty()) return;
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  const std::string digest = CacheKey("dump").add(source).digest();
  std::ofstream(folder / fmt::format("{:.100}.{:.8}.cl", title, digest)) << source;
}

Result build(Context& context, ProgramHandle program) {
  const Description& device = context.description();
  const Result result = context.api().clBuildProgram(program, 1, &device.device,
                                                     options_for(device).c_str(), nullptr, nullptr);
  watch_for_exit();
  return result;
}

OwnedProgram from_source(Context& context, std::string_view source, std::string_view title) {
  const Api& api = context.api();
  const char* text = source.data();
  const Size length = source.size();
  Result result = cl::success;
  OwnedProgram program(api.clCreateProgramWithSource(context.handle(), 1, &text, &length, &result),
                       {&api});
  check(result, "making a program");
  result = build(context, program.get());
  if (result == cl::build_program_failure) {
    fail(ErrorCode::unsupported,
         fmt::format("the OpenCL compiler of {} refused kernel '{}'", context.info().id,
                     source_name(std::string(title))),
         {.remedy = "Run it on 'cuda' or 'cpu'. HEDDLE_DUMP_DIR gets the OpenCL C, for a report.",
          .log = ask_text(api.clGetProgramBuildInfo, program.get(), context.description().device,
                          cl::program_build_log)});
  }
  check(result, "building a program");
  return program;
}

/// Null where the implementation does not take it.
OwnedProgram from_binary(Context& context, std::string_view binary) {
  const Api& api = context.api();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const Size length = binary.size();
  Result result = cl::success;
  OwnedProgram program(
      api.clCreateProgramWithBinary(context.handle(), 1, &context.description().device, &length,
                                    &bytes, nullptr, &result),
      {&api});
  if (result != cl::success || build(context, program.get()) != cl::success) return {};
  const OwnedKernel kernel(
      api.clCreateKernel(program.get(), std::string(entry_name).c_str(), &result), {&api});
  if (result != cl::success) return {};
  return program;
}

/// Empty where the implementation gives none.
std::string binary_of(const Api& api, ProgramHandle program) {
  Size length = 0;
  if (api.clGetProgramInfo(program, cl::program_binary_sizes, sizeof length, &length, nullptr) !=
      cl::success) {
    return {};
  }
  std::string binary(length, '\0');
  char* start = binary.data();
  const Result result = api.clGetProgramInfo(program, cl::program_binaries, sizeof start,
                                             static_cast<void*>(&start), nullptr);
  if (result != cl::success) binary.clear();
  return binary;
}

/// To ask for a binary can cost a second compilation, so the first use leaves only an empty entry.
OwnedProgram through_disk_cache(Context& context, const CacheKey& key, std::string_view source,
                                std::string_view title) {
  const DiskCache cache = DiskCache::from_environment();
  const std::optional<std::string> entry = cache.find(key);
  if (entry && !entry->empty()) {
    if (OwnedProgram program = from_binary(context, *entry)) return program;
  }
  OwnedProgram program = from_source(context, source, title);
  if (cache.limit_bytes() == 0) return program;
  cache.store(key, entry ? binary_of(context.api(), program.get()) : "");
  return program;
}

}  // namespace

OwnedKernel Programs::make_kernel(std::string_view source, std::string_view title) {
  const Api& api = context_.api();
  api.require_usable();
  dump(source, title);
  const CacheKey key = key_for(context_.description(), source);
  Shared program = find_recent(key.digest());
  if (!program) {
    program = through_disk_cache(context_, key, source, title);
    keep_recent(key.digest(), program);
  }
  Result result = cl::success;
  KernelHandle kernel = api.clCreateKernel(program.get(), std::string(entry_name).c_str(), &result);
  check(result, "making a kernel");
  return {kernel, {&api}};
}

Programs::Shared Programs::find_recent(const std::string& digest) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(recent_, digest, &decltype(recent_)::value_type::first);
  if (found == recent_.end()) return nullptr;
  std::rotate(recent_.begin(), found, found + 1);
  return recent_.front().second;
}

void Programs::keep_recent(std::string digest, Shared program) {
  const std::scoped_lock lock(mutex_);
  recent_.emplace_front(std::move(digest), std::move(program));
  if (recent_.size() > most_recent_programs) recent_.pop_back();
}

}  // namespace heddle::opencl
