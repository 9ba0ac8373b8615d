#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "libcuda/context.hpp"
#include "libcuda/image.hpp"
#include "runtime/access.hpp"

namespace heddle::libcuda {

class Library;
class Module;

/// With a context it is a module's function; without one, a library's kernel.
class Function final : public Object {
 public:
  using Handle = FunctionHandle;
  static constexpr Result invalid = Result::invalid_handle;

  Function(Module& owner, const AnyKernel& kernel);

  /// What the program has set: for this, or else for its kernel.
  [[nodiscard]] std::optional<int> setting(FunctionAttribute attribute) const;
  /// The most that a launch may ask for.
  [[nodiscard]] std::size_t dynamic_shared_limit() const;
  /// That which every launch must have; all ones where there is none.
  [[nodiscard]] Dim3 required_cluster() const;

  Module& module;  ///< which ends this handle with its own
  detail::LoadedKernel loaded;
  std::shared_ptr<const Function> library_kernel;
  std::map<FunctionAttribute, int> settings;
};

class Module final : public Object {
 public:
  using Handle = ModuleHandle;
  static constexpr Result invalid = Result::invalid_handle;

  Module(std::shared_ptr<Context> owner, LoadedImage loaded, Library* its_library = nullptr);
  void retire() override;

  [[nodiscard]] const std::shared_ptr<Function>& function(const char* name);
  [[nodiscard]] unsigned function_count() const;
  /// As many as there is room for.
  template <class Handle>
  void list(Handle* handles, unsigned room) {
    for (unsigned i = 0; i < std::min(room, function_count()); ++i) {
      (&at(handles))[i] =
          reinterpret_cast<Handle>(function(image.module.signatures()[i].name.c_str())->id);
    }
  }
  void find_variable(Address* address, std::size_t* bytes, const char* name) const;

  const LoadedImage image;
  Library* const library;  ///< which ends this handle with its own

 private:
  std::map<std::string, std::shared_ptr<Function>, std::less<>> functions_;
  std::vector<Address> variables_;
};

/// A program that each context loads as it first needs it.
class Library final : public Object {
 public:
  using Handle = LibraryHandle;
  static constexpr Result invalid = Result::invalid_handle;

  Library(Program program, LoadedImage image);
  void retire() override;

  /// Of no context: its functions are the library's kernels.
  [[nodiscard]] Module& prototype() { return prototype_; }
  [[nodiscard]] Module& module_in(const std::shared_ptr<Context>& user);

 private:
  Program program_;
  Module prototype_;
  bool has_lent_variables_ = false;
  std::vector<std::shared_ptr<Module>> modules_;
};

/// The function itself, or for a kernel that in `context`.
[[nodiscard]] std::shared_ptr<Function> function_in(const void* handle,
                                                    const std::shared_ptr<Context>& context);

/// How many such blocks a processor holds; 0 if one is too large.
[[nodiscard]] int resident_blocks(const Function& function, std::uint64_t threads,
                                  std::size_t dynamic_shared_bytes);

/// What the attributes of a launch say, with the function's own cluster where they give none.
[[nodiscard]] LaunchShape shape_of(const LaunchConfiguration& launch, const Function& function);

}  // namespace heddle::libcuda
