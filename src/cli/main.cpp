#include <CLI/CLI.hpp>
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <limits>
#include <new>

#include "base/fail.hpp"
#include "cli/commands.hpp"
#include "cli/keys.hpp"
#include "cli/numbers.hpp"
#include "heddle/device.hpp"

namespace heddle::cli {
namespace {

constexpr const char* version = "heddle " HEDDLE_VERSION;
constexpr std::size_t max_repeat = 10'000'000;

constexpr const char* run_footer = R"(One ARG for each parameter of the kernel, in order:
  TYPE:VALUE               a scalar; TYPE is i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64
  in:A.npy                 a pointer to a copy of the array, in C order
  out:C.npy:TYPE:64x48     a pointer to a new buffer, saved after the launch
  inout:Y.npy:RESULT.npy   a pointer to a copy of Y, saved as RESULT after the launch
  value:S.npy              the array's bytes, for a struct parameter
  null                     a null pointer

Example:
  heddle run saxpy.cu --grid 4 --block 256 f32:2.5 in:x.npy inout:y.npy:result.npy i32:1000)";

Dim3 parse_dim3(const std::string& text, const std::string& option) {
  std::vector<std::size_t> extents =
      parse_extents(text, ',', std::numeric_limits<std::uint32_t>::max(), option);
  if (extents.size() > 3) {
    fail(ErrorCode::invalid_argument, option + ": '" + text + "' has more than three dimensions");
  }
  extents.resize(3, 1);
  const auto along = [&](int axis) { return static_cast<std::uint32_t>(extents[axis]); };
  return {along(0), along(1), along(2)};
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", version);
    app_.require_subcommand(0, 1);
    add_device_option(app_);
    add_devices();
    add_demo();
    add_run();
    add_call();
    add_emit();
    add_compile();
    add_verify();
    add_tune();
    add_cache();
    add_exec();
    app_.footer("Examples:\n  heddle demo\n  heddle run --help");
  }

  Status execute(int argc, char** argv) {
    try {
      app_.parse(take_program(argc, argv), argv);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return Status::done;
    } catch (const CLI::ParseError& error) {
      const std::vector<CLI::App*> chosen = app_.get_subcommands();
      const std::string command = chosen.empty() ? "" : chosen.front()->get_name() + " ";
      fail(ErrorCode::invalid_argument, error.what(),
           {.remedy = "See heddle " + command + "--help."});
    }
    if (action_) return action_();
    std::fputs(app_.help().c_str(), stderr);
    return Status::bad_input;
  }

 private:
  CLI::App& add_command(const std::string& name, const std::string& summary,
                        const std::function<Status()>& action) {
    CLI::App& command = *app_.add_subcommand(name, summary);
    command.set_version_flag("--version", version);
    command.callback([this, action] { action_ = action; });
    return command;
  }

  /// Numbers arrive as text, because CLI11 would take 010 for octal.
  static CLI::Option& add_text(CLI::App& command, const std::string& name, const std::string& form,
                               const std::string& summary,
                               const std::function<void(const std::string&)>& take) {
    return *command.add_option_function<std::string>(name, take, summary)->type_name(form);
  }

  /// An option that may be repeated. A list of CLI11's own would split `[a,b]`.
  static void add_list(CLI::App& command, const std::string& name, const std::string& form,
                       const std::string& summary, std::vector<std::string>& values) {
    add_text(command, name, form, summary, [&values](const std::string& value) {
      values.push_back(value);
    }).trigger_on_parse();
  }

  static void add_cuda_flags(CLI::App& command, CudaFlags& flags, const std::string& by_default) {
    add_text(command, "--arch", "sm_XX", "The architecture to compile for; else " + by_default,
             [&flags](const std::string& name) { flags.architecture = name; });
    add_list(command, "-D", "NAME[=VALUE]", "Define a macro", flags.defines);
    add_list(command, "-I", "FOLDER", "Look for headers there", flags.include_paths);
    add_list(command, "-X", "OPTION", "For NVRTC itself: -X--use_fast_math, -X-std=c++20",
             flags.options);
  }

  static void add_repeat(CLI::App& command, std::optional<std::size_t>& repeat) {
    add_text(command, "--repeat", "N", "Launch once to warm up, then time N launches",
             [&repeat](const std::string& text) {
               repeat = parse_count(text, 1, max_repeat, "--repeat");
             });
  }

  static void add_operation(CLI::App& command, OperationWords& given, KeyUse use,
                            const std::string& examples) {
    command.add_option("operation", given.operation, "See below")->type_name("OP")->required();
    command.add_option("keys", given.words, "See below")->type_name("KEY=VALUE");
    command.footer([&given, use, examples] {
      return describe_keys(given.operation, use) + "\nExamples:\n" + examples;
    });
  }

  void add_device_option(CLI::App& command) {
    add_text(command, "--device", "NAME",
             "auto, cpu, check, cuda[:N] or opencl[:N]; else HEDDLE_DEVICE, else auto",
             [this](const std::string& name) { device_ = name; });
  }

  [[nodiscard]] Device device() const { return device_ ? Device::named(*device_) : Device::best(); }

  void add_devices() {
    CLI::App& command = add_command("devices", "List the devices, and say why others are missing",
                                    [this] { return devices(devices_); });
    command.add_flag("--json", devices_.json, "Print one JSON object");
    command.footer("Example:\n  heddle devices --json");
  }

  void add_demo() {
    CLI::App& command = add_command("demo", "Run the self-checking examples",
                                    [this] { return demo(device(), demo_); });
    add_text(command, "name", "NAME", "One scenario; else all",
             [this](const std::string& name) { demo_.name = name; });
    add_text(command, "--png", "FILE", "Save the picture of `gradient`",
             [this](const std::string& path) { demo_.png = path; });
    add_device_option(command);
    command.footer("Example:\n  heddle demo gradient --png gradient.png");
  }

  void add_run() {
    CLI::App& command = add_command("run", "Launch a kernel of a .cu or .ptx file on .npy arrays",
                                    [this] { return run(device(), run_); });
    command.add_option("file", run_.file, "CUDA C++ or PTX")->type_name("FILE")->required();
    command.add_option("arguments", run_.arguments, "See below")->type_name("ARG");
    add_text(command, "--kernel", "NAME", "Such as 'scan<float, 256>'; optional where there is one",
             [this](const std::string& name) { run_.kernel = name; });
    add_text(command, "--grid", "X[,Y[,Z]]", "Blocks; 1 by default",
             [this](const std::string& text) { run_.grid = parse_dim3(text, "--grid"); });
    add_text(command, "--block", "X[,Y[,Z]]", "Threads in a block; 1 by default",
             [this](const std::string& text) { run_.block = parse_dim3(text, "--block"); });
    add_text(command, "--shared", "BYTES", "Dynamic shared memory for each block",
             [this](const std::string& text) {
               run_.shared_bytes =
                   parse_count(text, 0, std::numeric_limits<std::uint32_t>::max(), "--shared");
             });
    command.add_flag("--cooperative", run_.cooperative, "Let blocks wait for the whole grid");
    add_text(command, "--timeout", "SECONDS", "Stop a launch that takes longer",
             [this](const std::string& text) {
               run_.timeout_seconds = parse_positive(text, "--timeout");
             });
    add_repeat(command, run_.repeat);
    add_device_option(command);
    command.add_flag("--interpret", run_.interpret, "On cpu, use the interpreter");
    command.add_flag("--profile", run_.profile, "On check, count what each source line does");
    command.add_flag("--explain", run_.explain,
                     "Say how the kernel runs, and which lines are slow on cpu");
    add_text(command, "--suppressions", "FILE", "On check, rules for findings to leave out",
             [](const std::string& path) {
               if (path.empty()) fail(ErrorCode::invalid_argument, "--suppressions is empty");
               setenv("HEDDLE_CHECK_SUPPRESSIONS", path.c_str(), 1);
             });
    command.add_flag("--json", run_.json, "Print the times and the findings as one JSON object");
    add_cuda_flags(command, run_.cuda, "the device's own");
    command.footer(run_footer);
  }

  void add_call() {
    CLI::App& command = add_command("call", "Run an operation of the library on .npy arrays",
                                    [this] { return call(device(), call_); });
    add_operation(command, call_, KeyUse::with_arrays,
                  "  heddle call gemm a=a.npy b=b.npy trans_b=1 -o c.npy\n"
                  "  heddle call softmax x=x.npy dtype=bf16 -o p.npy");
    command.add_option("-o", call_.output, "Save the result there")->type_name("FILE")->required();
    add_repeat(command, call_.repeat);
    add_device_option(command);
    command.add_flag("--json", call_.json, "Print the variant and the times as one JSON object");
  }

  void add_emit() {
    CLI::App& command = add_command("emit", "Print the PTX of an operation of the library",
                                    [this] { return emit(emit_); });
    add_operation(command, emit_, KeyUse::with_sizes,
                  "  heddle emit gemm variant=tiled m=1024 n=1024 k=1024 dtype=f32\n"
                  "  heddle emit axpy alpha=3.14159 --arch sm_90 -o axpy.ptx");
    command.add_option("--arch", emit_.architecture, "The architecture; else sm_80")
        ->type_name("sm_XX");
    add_text(command, "-o", "FILE", "Write the PTX there",
             [this](const std::string& path) { emit_.output = path; });
  }

  void add_tune() {
    CLI::App& command = add_command("tune", "Time an operation's variants, and remember the best",
                                    [this] { return tune(device(), tune_); });
    add_operation(command, tune_, KeyUse::with_sizes,
                  "  heddle tune gemm m=4096 n=4096 k=4096 dtype=bf16\n"
                  "  heddle tune fft n=256 --device cpu");
    add_text(
        command, "--seconds", "S", "Time each variant for about so long; else 0.25",
        [this](const std::string& text) { tune_.seconds = parse_positive(text, "--seconds"); });
    add_device_option(command);
    command.add_flag("--json", tune_.json, "Print the result as one JSON object");
  }

  void add_compile() {
    CLI::App& command =
        add_command("compile", "Compile CUDA C++ to PTX", [this] { return compile(compile_); });
    command.add_option("file", compile_.file, "CUDA C++")->type_name("FILE")->required();
    add_list(command, "--name", "EXPR", "Instantiate a template", compile_.names);
    add_text(command, "-o", "FILE", "Write the PTX there, and list the lowered names",
             [this](const std::string& path) { compile_.output = path; });
    add_cuda_flags(command, compile_.cuda, "sm_80");
    command.footer("Example:\n  heddle compile scan.cu --name 'scan<float, 256>' -o scan.ptx");
  }

  void add_cache() {
    CLI::App& command = add_command("cache", "Show or empty the cache of kernels and of tuning",
                                    [this] { return cache(cache_); });
    add_text(command, "action", "", "Empty it", [this](const std::string& /*action*/) {
      cache_.clear = true;
    }).check(CLI::IsMember({"clear"}));
    command.footer("Example:\n  heddle cache clear");
  }

  void add_exec() {
    CLI::App& command =
        add_command("exec", "Run a program of the CUDA driver API without a GPU", [this] {
          exec_.device = device_;
          return exec(exec_);
        });
    add_text(command, "--device", "NAME", "cpu or check; else HEDDLE_DRIVER_DEVICE, else cpu",
             [this](const std::string& name) { device_ = name; });
    add_text(command, "--arch", "sm_XX", "What the device says it is; else sm_80",
             [this](const std::string& name) { exec_.architecture = name; });
    add_text(command, "program", "-- PROGRAM...", "With its arguments",
             [](const std::string& word) {
               fail(ErrorCode::invalid_argument, "'" + word + "' must come after --",
                    {.remedy = "See heddle exec --help."});
             })
        .trigger_on_parse();
    command.footer("Example:\n  heddle exec --device check -- pytest tests");
  }

  /// What follows `exec ... --` is not ours to parse. Gives the number of words that are.
  int take_program(int argc, char** argv) {
    const std::vector<std::string> words(argv, argv + argc);
    const auto command = std::ranges::find_if(words.begin() + 1, words.end(), [&](auto& word) {
      return !app_.get_subcommands([&](auto* one) { return one->get_name() == word; }).empty();
    });
    const auto dashes = std::find(command, words.end(), "--");
    if (dashes == words.end() || *command != "exec") return argc;
    exec_.words.assign(dashes + 1, words.end());
    return static_cast<int>(dashes - words.begin());
  }

  void add_verify() {
    CLI::App& command = add_command("verify", "Check a .ptx file, and list its kernels",
                                    [this] { return verify(verify_file_); });
    command.add_option("file", verify_file_, "PTX text")->type_name("FILE")->required();
    command.footer("Example:\n  heddle verify scan.ptx");
  }

  CLI::App app_{"Run GPU kernels on a GPU, or at vector speed on the CPU.", "heddle"};
  std::function<Status()> action_;
  std::optional<std::string> device_;
  DevicesOptions devices_;
  DemoOptions demo_;
  RunOptions run_;
  CallOptions call_;
  EmitOptions emit_;
  TuneOptions tune_;
  CompileOptions compile_;
  CacheOptions cache_;
  ExecOptions exec_;
  std::string verify_file_;
};

Status execute(int argc, char** argv) {
  try {
    const Status status = CommandLine().execute(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      fail(ErrorCode::invalid_file,
           std::string("cannot write to standard output: ") + std::strerror(errno));
    }
    return status;
  } catch (const Error& error) {
    return report(error);
  } catch (const std::bad_alloc&) {
    std::fputs("heddle: error: the host is out of memory\n", stderr);
    return Status::unavailable;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "heddle: error: %s. This is a fault in Heddle; please report it.\n",
                 error.what());
    return Status::internal_fault;
  }
}

}  // namespace
}  // namespace heddle::cli

int main(int argc, char** argv) { return static_cast<int>(heddle::cli::execute(argc, argv)); }
