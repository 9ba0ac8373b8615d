// Each rank of an MPI job multiplies its rows of A by B on its own device, and all add up the
// product.

#include <mpi.h>

#include <cstddef>
#include <exception>
#include <heddle/heddle.hpp>
#include <iostream>
#include <string>
#include <vector>

namespace {

using namespace heddle;

constexpr std::size_t m = 301;
constexpr std::size_t n = 200;
constexpr std::size_t k = 96;

// Small integers, so that every order of summing gives the same answer.
double a_at(std::size_t row, std::size_t column) {
  return static_cast<double>((row + 2 * column) % 7);
}
double b_at(std::size_t row, std::size_t column) {
  return static_cast<double>((3 * row + column) % 5);
}

std::vector<double> rows_of(auto at, std::size_t first, std::size_t end, std::size_t columns) {
  std::vector<double> values((end - first) * columns);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = at(first + i / columns, i % columns);
  return values;
}

/// The ranks of one machine take turns at the devices that are like its best.
Device device_of_this_rank() {
  MPI_Comm machine{};
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  int local_rank = 0;
  MPI_Comm_rank(machine, &local_rank);
  MPI_Comm_free(&machine);

  const auto back_end = [](const Device& device) {
    return device.info().id.substr(0, device.info().id.find(':'));
  };
  const Device best = Device::best();
  std::vector<Device> alike = Device::list();
  std::erase_if(alike, [&](const Device& device) {
    return back_end(device) != back_end(best) || device.info().name != best.info().name;
  });
  return alike[local_rank % alike.size()];
}

double sum_of_rows(const Device& device, std::size_t first, std::size_t end) {
  const Stream stream(device);
  const Buffer a = stream.upload(rows_of(a_at, first, end, k));
  const Buffer b = stream.upload(rows_of(b_at, 0, k, n));
  const Buffer<double> c(device, {end - first, n});
  const Buffer<double> sum(device, 1);
  ops::gemm(stream, a.reshape({end - first, k}), b.reshape({k, n}), c);
  ops::sum(stream, c, sum);
  return stream.download(sum)[0];
}

double sum_on_the_host() {
  double sum = 0;
  for (std::size_t i = 0; i < m * n; ++i) {
    for (std::size_t j = 0; j < k; ++j) sum += a_at(i / n, j) * b_at(j, i % n);
  }
  return sum;
}

bool run() {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const Device device = device_of_this_rank();
  const std::size_t first = m * rank / ranks;
  const std::size_t end = m * (rank + 1) / ranks;

  double sum = sum_of_rows(device, first, end);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);

  const bool is_right = sum == sum_on_the_host();
  std::cout << "rank " << rank << " on " << device.info().id << ", rows " << first << " to " << end
            << ": the sum is " << static_cast<long>(sum)
            << (is_right ? "\n" : ", which is WRONG\n");
  return is_right;
}

}  // namespace

int main(int count, char** arguments) {
  // Heddle has threads of its own, which never call MPI.
  int provided = 0;
  MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
  bool is_right = false;
  try {
    is_right = run();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 1);  // the others may be waiting for this rank
  }
  MPI_Finalize();
  return is_right ? 0 : 1;
}
