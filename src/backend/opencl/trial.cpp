#include "backend/opencl/trial.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <map>

#include "backend/opencl/description.hpp"
#include "base/environment.hpp"
#include "base/fork.hpp"

namespace heddle::opencl {
namespace {

constexpr std::chrono::seconds patience{10};

/// Empty for the system's own installation.
std::string chosen_installation() {
  std::string choice;
  for (const char* variable :
       {"HEDDLE_OPENCL", "OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH"}) {
    if (const std::string value = environment(variable); !value.empty())
      choice += variable + ('=' + value) + '\n';
  }
  return choice;
}

[[noreturn]] void list_and_answer(int pipe) {
  // Neither the program's own handlers nor its user should see a crash.
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) std::signal(signal, SIG_DFL);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::atexit([] { std::_Exit(1); });
  pipe = fcntl(pipe, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (const int nowhere = open("/dev/null", O_WRONLY); nowhere >= 0) {
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
  }

  Trial trial = Trial::found_none;
  try {
    if (describe_devices(Api::load()).front().kind == DeviceKind::discrete_gpu)
      trial = Trial::found_discrete_gpu;
  } catch (const std::exception&) {
    trial = Trial::found_none;  // the parent can find out why
  }
  std::_Exit(write(pipe, &trial, sizeof trial) == sizeof trial ? 0 : 1);
}

Trial await_answer(int pipe) {
  using std::chrono::steady_clock;
  const steady_clock::time_point deadline = steady_clock::now() + patience;
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now());
    pollfd watched = {pipe, POLLIN, 0};
    const int ready = poll(&watched, 1, std::max(static_cast<int>(left.count()), 0));
    if (ready < 0 && errno == EINTR) continue;
    if (ready <= 0) return ready == 0 ? Trial::hung : Trial::not_made;
    Trial trial{};
    return read(pipe, &trial, sizeof trial) == sizeof trial ? trial : Trial::crashed;
  }
}

Trial try_anew() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return Trial::not_made;
  const pid_t child = fork();
  if (child == 0) list_and_answer(ends[1]);
  close(ends[1]);
  const Trial trial = child < 0 ? Trial::not_made : await_answer(ends[0]);
  if (child > 0) {
    // One that hangs inside a driver may not even die.
    const bool is_stuck = trial == Trial::hung || trial == Trial::not_made;
    if (is_stuck) kill(child, SIGKILL);
    while (waitpid(child, nullptr, is_stuck ? WNOHANG : 0) < 0 && errno == EINTR) {
    }
  }
  close(ends[0]);
  return trial;
}

}  // namespace

Trial try_in_a_child() {
  struct Trials {
    ForkSafeMutex mutex;
    std::map<std::string, Trial> by_installation;
  };
  static Trials& trials = *new Trials;  // never destroyed, for static destructors' sake
  const std::string installation = chosen_installation();
  std::unique_lock lock(trials.mutex);
  if (const auto known = trials.by_installation.find(installation);
      known != trials.by_installation.end()) {
    return known->second;
  }
  lock.unlock();
  const Trial trial = try_anew();
  lock.lock();
  return trials.by_installation.emplace(installation, trial).first->second;
}

bool may_have_gpu() {
  // Linux's files for any GPU, AMD's compute driver, NVIDIA's driver, and WSL.
  constexpr std::array files = {"/dev/dri", "/dev/kfd", "/dev/nvidiactl", "/dev/dxg"};
  return !chosen_installation().empty() ||
         std::ranges::any_of(files, [](const char* file) { return access(file, F_OK) == 0; });
}

}  // namespace heddle::opencl
