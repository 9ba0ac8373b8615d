#include "gpu_peers.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <stdexcept>

#include "peer_api.hpp"

namespace heddle::bench {
namespace {

/// A function of a peer. A status other than 0 throws.
template <class Signature>
struct Entry {
  Signature* function = nullptr;
  const char* name = "";

  void operator()(auto... arguments) const {
    const int status = function(arguments...);
    if (status != 0) throw std::runtime_error(fmt::format("{} gave status {}", name, status));
  }
};

/// It stays loaded for as long as the process lasts.
class Library {
 public:
  /// `start` gives the version. Whatever goes wrong leaves the peer lacking.
  void open(const std::vector<std::string>& files, const std::function<int()>& start) {
    for (const std::string& file : files) {
      handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
      try {
        if (handle_ == nullptr) throw std::runtime_error(dlerror());
        state_ = fmt::format("version {}, from {}", start(), file);
        return;
      } catch (const std::runtime_error& error) {
        if (&file == &files.front() || handle_ != nullptr) {
          state_ = fmt::format("**lacking** ({})", error.what());
        }
        handle_ = nullptr;
      }
    }
  }

  explicit operator bool() const { return handle_ != nullptr; }
  [[nodiscard]] const std::string& state() const { return state_; }

  template <class Signature>
  [[nodiscard]] Entry<Signature> find(const char* name) const {
    void* symbol = dlsym(handle_, name);
    if (symbol == nullptr) throw std::runtime_error(fmt::format("it has no {}", name));
    return {reinterpret_cast<Signature*>(symbol), name};
  }

 private:
  void* handle_ = nullptr;
  std::string state_ = "**lacking** (this device is not a GPU)";
};

/// For the loader's own search, and then in the toolkit's usual folder.
std::vector<std::string> in_toolkit(const std::string& stem, std::initializer_list<int> versions) {
  std::vector<std::string> files;
  for (const char* folder : {"", "/usr/local/cuda/lib64/"}) {
    for (const int version : versions)
      files.push_back(fmt::format("{}{}.so.{}", folder, stem, version));
  }
  return files;
}

}  // namespace

struct GpuPeers::Libraries {
  Library driver, cublas, cufft, cub;
  void* blas_handle = nullptr;
};

bool is_gpu(const Stream& stream) {
  const DeviceInfo& info = stream.device().info();
  return info.id.starts_with("cuda") && !info.name.ends_with("(no GPU)");
}

GpuPeers::GpuPeers(const Stream& stream, const PeerFiles& files)
    : stream_(stream),
      native_stream_(is_gpu(stream) ? stream.native_handle() : nullptr),
      libraries_(std::make_unique<Libraries>()) {
  Libraries& all = *libraries_;
  const auto choose = [&](const std::string& given, std::vector<std::string> usual) {
    if (!is_gpu(stream)) usual.clear();
    return given.empty() ? usual : std::vector{given};
  };
  all.driver.open(choose("", {"libcuda.so.1"}), [&] {
    // The libraries work in the thread's current context.
    all.driver.find<api::SetContext>("cuCtxSetCurrent")(stream.device().native_handle());
    return stream.device().info().driver_version;
  });
  int version = 0;
  all.cublas.open(choose(files.cublas, in_toolkit("libcublas", {13, 12, 11})), [&] {
    all.cublas.find<api::BlasCreate>("cublasCreate_v2")(&all.blas_handle);
    all.cublas.find<api::BlasSetStream>("cublasSetStream_v2")(all.blas_handle, native_stream_);
    all.cublas.find<api::BlasVersion>("cublasGetVersion_v2")(all.blas_handle, &version);
    return version;
  });
  all.cufft.open(choose(files.cufft, in_toolkit("libcufft", {12, 11, 10})), [&] {
    all.cufft.find<api::FftVersion>("cufftGetVersion")(&version);
    return version;
  });
  const auto beside = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  all.cub.open(choose(files.cub, {beside / "libcub_peer.so"}), [&] {
    all.cub.find<api::CubVersion>("heddle_cub_version")(&version);
    return version;
  });
}

GpuPeers::~GpuPeers() = default;

std::string GpuPeers::describe() const {
  return fmt::format("- cuBLAS: {}\n- cuFFT: {}\n- CUB: {}\n- the driver: {}\n",
                     libraries_->cublas.state(), libraries_->cufft.state(), libraries_->cub.state(),
                     libraries_->driver.state());
}

std::vector<Contender> GpuPeers::cublas(const Problem& problem) const {
  if (!libraries_->cublas) return {};
  const AnyView &left = problem.inputs[0], &right = problem.inputs[1];
  const int m = extent(left, 0), k = extent(left, 1), n = extent(right, 1);
  const int type = left.type() == ElementType::bf16 ? api::real_bf16 : api::real_f32;
  void *a = elements<void>(left), *b = elements<void>(right);
  void *c = elements<void>(problem.output->view()), *handle = libraries_->blas_handle;
  const auto gemm = libraries_->cublas.find<api::BlasGemm>("cublasGemmEx");
  return {{"cuBLAS", problem, [=] {
             const float alpha = 1, beta = 0;
             // Its matrices are column-major, so it is asked for the transpose of the product.
             gemm(handle, api::not_transposed, api::not_transposed, n, m, k, &alpha, b, type, n, a,
                  type, k, &beta, c, type, n, api::compute_in_f32, api::default_algorithm);
           }}};
}

std::vector<Contender> GpuPeers::cufft(const Problem& problem) const {
  const Library& library = libraries_->cufft;
  if (!library) return {};
  const AnyView& x = problem.inputs[0];
  int plan = 0;
  library.find<api::FftPlan>("cufftPlan1d")(&plan, extent(x, 1), api::complex_to_complex,
                                            extent(x, 0));
  const auto destroy = library.find<api::FftDestroy>("cufftDestroy").function;
  const std::shared_ptr<void> owner(nullptr, [=](void* /*nothing*/) { destroy(plan); });
  library.find<api::FftSetStream>("cufftSetStream")(plan, native_stream_);
  const auto execute = library.find<api::FftExecute>("cufftExecC2C");
  void *from = elements<void>(x), *to = elements<void>(problem.output->view());
  return {{"cuFFT", problem, [=, owner = owner] { execute(plan, from, to, api::forward); }}};
}

std::vector<Contender> GpuPeers::cub(const Problem& problem) const {
  if (!libraries_->cub) return {};
  const auto reduce = [entry = libraries_->cub.find<api::CubReduce>("heddle_cub_reduce"), problem,
                       stream = native_stream_](void* scratch, std::size_t bytes) {
    const AnyView& x = problem.inputs[0];
    entry(scratch, &bytes, elements<float>(x), elements<float>(problem.output->view()),
          extent(x, 0), problem.operation == "max", stream);
    return bytes;
  };
  const AnyView scratch = AnyView::allocate(stream_.device(), ElementType::u8,
                                            std::max<std::size_t>(reduce(nullptr, 0), 1));
  return {{"CUB", problem, [=] { reduce(elements<void>(scratch), scratch.size()); }}};
}

std::vector<Contender> GpuPeers::device_copy(const Problem& problem) const {
  const Problem copy = copy_problem(stream_, problem);
  return {{"device copy", copy,
           [copy, stream = stream_] { stream.copy(copy.inputs[0], copy.output->view()); }}};
}

std::vector<Contender> GpuPeers::raw_launch(const AnyKernel& kernel, const Problem& problem) const {
  if (!libraries_->driver) return {};
  const auto launch = libraries_->driver.find<api::LaunchKernel>("cuLaunchKernel");
  return {{"cuLaunchKernel", problem,
           [launch, function = kernel.native_handle(), stream = native_stream_,
            address = problem.output->view().address()]() mutable {
             void* argument = &address;
             launch(function, 1u, 1u, 1u, 1u, 1u, 1u, 0u, stream, &argument, nullptr);
           }}};
}

}  // namespace heddle::bench
