#include <map>
#include <vector>

#include "heddle/stream.hpp"
#include "side.hpp"

namespace heddle::bench {
namespace {

class HeddleSide final : public Side {
 public:
  explicit HeddleSide(const SideOptions& options)
      : stream_(Device::named(options.device.value_or("cpu"))),
        load_options_{.gang_width = options.gang_width} {}

  [[nodiscard]] SideInfo info() const override {
    const DeviceInfo& device = stream_.device().info();
    return {.device = device.name,
            .version = HEDDLE_VERSION,
            .threads = device.processors,
            .has_sm_80 = device.features.tensor_cores &&
                         device.compute_capability >= ComputeCapability{8, 0}};
  }

  [[nodiscard]] std::string_view extension() const override { return ".ptx"; }

  void add_number(Number number) override {
    std::visit([&](auto value) { arguments_.emplace_back(value); }, number);
  }

  void add_buffer(std::size_t bytes) override {
    const AnyView buffer = AnyView::allocate(stream_.device(), ElementType::u8, bytes);
    buffers_.emplace(arguments_.size(), buffer);
    arguments_.emplace_back(buffer);
  }

  void upload(std::size_t argument, std::span<const std::byte> from) override {
    stream_.upload_bytes(from, buffers_.at(argument));
    stream_.synchronize();
  }

  void download(std::size_t argument, std::span<std::byte> to) override {
    stream_.download_bytes(buffers_.at(argument), to);
  }

  std::string build(const std::string& source, const std::string& name, Extent block) override {
    kernel_ = stream_.device().load(Program(source, name + ".ptx"), load_options_).kernel(name);
    const ExecutionPlan plan = kernel_->prepare({block[0], block[1]});
    switch (plan.path) {
      case ExecutionPlan::Path::vector: return "gangs of " + std::to_string(plan.gang_width);
      case ExecutionPlan::Path::interpreter: return "interpreted: " + plan.reason;
      case ExecutionPlan::Path::native: break;
    }
    return {};
  }

  void launch_and_wait(Extent grid, Extent block) override {
    stream_.launch(*kernel_, {.grid = {grid[0], grid[1]}, .block = {block[0], block[1]}},
                   arguments_);
    stream_.synchronize();
  }

 private:
  Stream stream_;
  LoadOptions load_options_;
  std::optional<AnyKernel> kernel_;
  std::vector<Argument> arguments_;
  std::map<std::size_t, AnyView> buffers_;
};

}  // namespace

std::unique_ptr<Side> make_side(const SideOptions& options) {
  return std::make_unique<HeddleSide>(options);
}

}  // namespace heddle::bench
