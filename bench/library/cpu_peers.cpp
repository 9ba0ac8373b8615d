#include "cpu_peers.hpp"

#include <cblas.h>
#include <fftw3.h>
#include <fmt/core.h>

#include <barrier>
#include <cstring>
#include <stdexcept>
#include <thread>

namespace heddle::bench {
namespace {

/// Threads that copy an equal part each. The caller is one of them.
class CopyTeam {
 public:
  using Copy = void (*)(const float* from, float* to, std::size_t count);

  CopyTeam(int threads, Copy copy, const Problem& problem)
      : meeting_(threads),
        copy_part_([=, from = problem.inputs[0], to = problem.output->view()](int part) {
          const std::size_t begin = from.size() * part / threads;
          const std::size_t end = from.size() * (part + 1) / threads;
          copy(elements<float>(from) + begin, elements<float>(to) + begin, end - begin);
        }) {
    workers_.reserve(threads);
    for (int part = 1; part < threads; ++part) {
      workers_.emplace_back([this, part] {
        while (take_part(part)) continue;
      });
    }
  }

  ~CopyTeam() {
    is_over_ = true;
    take_part(0);
  }

  void run() { take_part(0); }

 private:
  bool take_part(int part) {
    meeting_.arrive_and_wait();
    if (is_over_) return false;
    copy_part_(part);
    meeting_.arrive_and_wait();
    return true;
  }

  std::barrier<> meeting_;
  std::function<void(int)> copy_part_;
  bool is_over_ = false;
  std::vector<std::jthread> workers_;
};

void copy_by_memcpy(const float* from, float* to, std::size_t count) {
  std::memcpy(to, from, count * sizeof(float));
}

// This file is built with -fno-builtin, or the compiler would call memcpy here.
void copy_by_loop(const float* from, float* to, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) to[i] = from[i];
}

std::vector<Contender> copies(const Stream& stream, const Problem& problem) {
  const Problem copy = copy_problem(stream, problem);
  const auto by = [&](const char* name, CopyTeam::Copy way) {
    const auto team = std::make_shared<CopyTeam>(stream.device().info().processors, way, copy);
    return Contender{name, copy, [team] { team->run(); }};
  };
  return {by("memcpy", copy_by_memcpy), by("copy loop", copy_by_loop)};
}

template <class T>
Contender gemm_by(const auto& gemm, const Problem& problem) {
  const AnyView &a = problem.inputs[0], &b = problem.inputs[1];
  const int m = extent(a, 0), k = extent(a, 1), n = extent(b, 1);
  return {"OpenBLAS", problem,
          [=, a = elements<T>(a), b = elements<T>(b), c = elements<T>(problem.output->view())] {
            gemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, k, b, n, 0, c, n);
          }};
}

Contender fftw(const Stream& stream, const Problem& problem) {
  const AnyView& x = problem.inputs[0];
  const int batch = extent(x, 0), length = extent(x, 1);
  // Measuring overwrites the arrays.
  const std::vector<float> samples = stream.download(x.as<float>());
  const std::shared_ptr<fftwf_plan_s> plan(
      fftwf_plan_many_dft(1, &length, batch, elements<fftwf_complex>(x), nullptr, 1, length,
                          elements<fftwf_complex>(problem.output->view()), nullptr, 1, length,
                          FFTW_FORWARD, FFTW_MEASURE),
      fftwf_destroy_plan);
  if (!plan) throw std::runtime_error("FFTW made no plan");
  stream.upload<float>(samples, x.as<float>());
  return {"FFTW", problem, [plan] { fftwf_execute(plan.get()); }};
}

}  // namespace

std::string start_cpu_peers(int threads) {
  openblas_set_num_threads(threads);
  if (fftwf_init_threads() == 0) throw std::runtime_error("FFTW could not start its threads");
  fftwf_plan_with_nthreads(threads);
  return fmt::format("{}: kernel {}, {} threads. {}, with MEASURE and {} threads.",
                     openblas_get_config(), openblas_get_corename(), openblas_get_num_threads(),
                     &fftwf_version[0], threads);
}

std::vector<Contender> cpu_peers(const Stream& stream, const Problem& problem) {
  const AnyView& input = problem.inputs[0];
  const auto count = static_cast<int>(input.size());
  const float* x = elements<float>(input);
  float* out = elements<float>(problem.output->view());
  if (problem.operation == "gemm") {
    return {input.type() == ElementType::f64 ? gemm_by<double>(&cblas_dgemm, problem)
                                             : gemm_by<float>(&cblas_sgemm, problem)};
  }
  if (problem.operation == "axpy") {
    return {{"OpenBLAS", problem, [=] { cblas_saxpy(count, axpy_alpha, x, 1, out, 1); }}};
  }
  if (problem.operation == "sum") {
    // No term is negative, so the sum of magnitudes serves too, and it is the better tuned.
    return {{"OpenBLAS ssum", problem, [=] { *out = cblas_ssum(count, x, 1); }},
            {"OpenBLAS sasum", problem, [=] { *out = cblas_sasum(count, x, 1); }}};
  }
  if (problem.operation == "fft") return {fftw(stream, problem)};
  return copies(stream, problem);
}

}  // namespace heddle::bench
