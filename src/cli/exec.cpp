// Runs a program with the driver library on its loader's path.

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "base/environment.hpp"
#include "base/fail.hpp"
#include "base/subprocess.hpp"
#include "cli/commands.hpp"
#include "runtime/driver_settings.hpp"

namespace heddle::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::array passed_signals = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

/// A build tree and an installation have it in the same place.
fs::path driver_folder() {
  fs::path folder =
      fs::read_symlink("/proc/self/exe").parent_path().parent_path() / HEDDLE_DRIVER_FOLDER;
  if (!fs::exists(folder / "libcuda.so.1")) {
    fail(ErrorCode::library_unavailable,
         fmt::format("the driver library is not in {}", folder.string()),
         {.remedy = "Build or install Heddle again."});
  }
  if (folder.string().find_first_of(":;") != std::string::npos) {
    fail(ErrorCode::library_unavailable,
         fmt::format("the loader's path cannot hold {}", folder.string()),
         {.remedy = "Put Heddle in a folder with no ':' or ';' in its name."});
  }
  return folder;
}

std::string device_name(const ExecOptions& options) {
  if (options.device) return *options.device;
  std::string own = environment(runtime::driver_device_variable);
  if (!own.empty()) return own;
  // Any other name there is meant for the program, such as `cuda` for one that uses Heddle.
  return environment("HEDDLE_DEVICE") == "check" ? "check" : "cpu";
}

/// Becomes the program.
[[noreturn]] void start(std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  execvp(arguments[0], arguments.data());
  fail(ErrorCode::invalid_file,
       fmt::format("cannot start '{}': {}", words[0], std::strerror(errno)));
}

struct Ending {
  int status = 0;      ///< as `waitpid` gives it
  int own_signal = 0;  ///< the last that this process was sent
};

/// A terminal signals the program too, but tells only a session's leader that it has hung up.
bool has_reached_group(const siginfo_t& sent) {
  if (sent.si_code != SI_KERNEL) return false;
  if (sent.si_signo == SIGHUP) return getsid(0) != getpid();
  return sent.si_signo == SIGINT || sent.si_signo == SIGQUIT;
}

Ending run_to_end(const std::vector<std::string>& words) {
  sigset_t awaited;
  sigset_t before;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  for (const int signal : passed_signals) sigaddset(&awaited, signal);
  sigprocmask(SIG_BLOCK, &awaited, &before);
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);  // ignored, it would leave no status

  const pid_t child = fork();
  if (child < 0) {
    fail(ErrorCode::out_of_memory, fmt::format("cannot make a process: {}", std::strerror(errno)));
  }
  if (child == 0) {
    std::signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      start(words);
    } catch (const Error& error) {
      std::_Exit(static_cast<int>(report(error)));
    }
  }

  Ending ending;
  while (waitpid(child, &ending.status, WNOHANG) == 0) {
    siginfo_t sent{};
    if (sigwaitinfo(&awaited, &sent) < 0 || sent.si_signo == SIGCHLD) continue;
    ending.own_signal = sent.si_signo;
    if (!has_reached_group(sent)) kill(child, sent.si_signo);
  }
  return ending;
}

/// A test runner may have swallowed what the library printed. Whether there were any.
bool repeat_findings(const fs::path& list) {
  std::vector<std::string> lines;
  std::ifstream file(list);
  for (std::string line; std::getline(file, line);) {
    if (std::ranges::count(lines, line) == 0) lines.push_back(line);
  }
  if (lines.empty()) return false;
  fmt::print(stderr, "heddle: 'check' had {} finding{}:\n", lines.size(),
             lines.size() == 1 ? "" : "s");
  for (const std::string& line : lines) fmt::print(stderr, "  {}\n", line);
  return true;
}

[[noreturn]] void die_by(int signal) {
  const rlimit no_core{};  // the program has left its own
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
  std::_Exit(128 + signal);
}

}  // namespace

Status exec(const ExecOptions& options) {
  if (options.words.empty()) {
    fail(ErrorCode::invalid_argument, "no program was given after --",
         {.remedy = "See heddle exec --help."});
  }
  const std::string device = device_name(options);
  const std::string architecture =
      options.architecture.value_or(environment(runtime::driver_architecture_variable));
  const bool is_checking = runtime::DriverSettings::named(device, architecture).is_checking;
  const std::string path = environment("LD_LIBRARY_PATH");
  const std::string folder = driver_folder();
  setenv("LD_LIBRARY_PATH", (path.empty() ? folder : folder + ":" + path).c_str(), 1);
  setenv(runtime::driver_device_variable, device.c_str(), 1);
  setenv(runtime::driver_architecture_variable, architecture.c_str(), 1);
  if (!is_checking) start(options.words);

  Ending ending;
  bool has_findings = false;
  {
    const ScratchFolder scratch;
    const fs::path list = scratch / "findings";
    const std::string outer_list = environment(runtime::driver_findings_variable);
    setenv(runtime::driver_findings_variable, list.c_str(), 1);
    ending = run_to_end(options.words);
    has_findings = repeat_findings(list);
    if (has_findings && !outer_list.empty())
      std::ofstream(outer_list, std::ios::app) << std::ifstream(list).rdbuf();
  }
  // A program that aborts on an error has failed by the finding; one that is interrupted has not.
  const int signal = WIFSIGNALED(ending.status) ? WTERMSIG(ending.status) : 0;
  if (signal != 0 && (!has_findings || signal == ending.own_signal)) die_by(signal);
  return has_findings ? Status::kernel_failed : static_cast<Status>(WEXITSTATUS(ending.status));
}

}  // namespace heddle::cli
