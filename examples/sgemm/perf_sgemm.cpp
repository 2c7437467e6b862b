// Gates a library: CLBlast's product of two N x N matrices, on the harness's queue and buffers.
#include <clblast.h>

#include <numeric>

#include "clperf/clperf.hpp"
#include "clperf/opencl.hpp"

namespace {

// Whole numbers from -8 to 8, whose products add up without rounding in any order.
std::vector<float> matrix(clperf::state& state) {
  const auto bits = state.random<std::uint32_t>(state.size() * state.size());
  std::vector<float> entries(bits.size());
  for (std::size_t i = 0; i < entries.size(); ++i) {
    entries[i] = static_cast<float>(bits[i] % 17) - 8;
  }
  return entries;
}

void sgemm(clperf::state& state) {
  const std::size_t n = state.size();
  if (n > 1U << 14U) {
    throw clperf::unsupported("the host's check would take too long above N = 2^14");
  }
  const auto a = matrix(state);
  const auto b = matrix(state);
  const auto device_a = state.upload(a);
  const auto device_b = state.upload(b);
  // CLBlast multiplies C by beta even if that is 0, so C must hold numbers.
  const auto device_c = state.in_place(matrix(state));
  cl_command_queue queue = clperf::queue_of(state);

  state.moves_bytes(3 * n * n * sizeof(float));
  state.handles_items(2 * n * n * n);
  state.measure([&] {
    const auto status =
        clblast::Gemm(clblast::Layout::kRowMajor, clblast::Transpose::kNo, clblast::Transpose::kYes,
                      n, n, n, 1.0F, clperf::mem_of(device_a), 0, n, clperf::mem_of(device_b), 0, n,
                      0.0F, clperf::mem_of(device_c), 0, n, &queue);
    if (status != clblast::StatusCode::kSuccess) {
      throw std::runtime_error("CLBlast's status is " + std::to_string(static_cast<int>(status)));
    }
  });

  const auto entry = [&](std::size_t i) {
    return std::transform_reduce(&a[i / n * n], &a[i / n * n] + n, &b[i % n * n], 0.0);
  };
  state.verify(device_c, entry, clperf::exactly);
}

}  // namespace

int main(int argc, char** argv) {
  return clperf::run({.name = "sgemm",
                      .summary = "C = A B^T by CLBlast",
                      .types = {{clperf::type_of<float>, sgemm}},
                      .variants = {{"clblast"}},
                      .cpu_sizes = {{128}, 1024, 16},
                      .gpu_sizes = {{2048}, 4096, 16}},
                     argc, argv);
}
