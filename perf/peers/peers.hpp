// Other people's implementations of the workloads, behind plain functions: they take long to
// compile, and a workload should not.
#pragma once

#include "algorithms.hpp"
#include "boost.hpp"
#include "clperf/workload.hpp"
#include "qmc.hpp"

// CLPERF_IF_X(function) is the function if CMake found X, and otherwise null.
#include "peers_found.hpp"

namespace clperf::peers {

template <typename Function>
auto with_key_type(element_type type, const Function& function) {
  return with_type<std::uint32_t, std::int32_t, float, std::uint64_t, std::int64_t, double>(
      type, function);
}

std::unique_ptr<backend> cuda_backend(const device_info& device);

/// Optional peers stay out of the gate, so that its tests do not depend on what is installed.
inline variant optional(const char* name, backend_factory runs_on, const char* library,
                        bool found) {
  return {.name = name, .runs_on = runs_on, .gated = false, .missing = found ? "" : library};
}

inline variant on_cuda(const char* name) {
  return optional(name, CLPERF_IF_CUDA(cuda_backend), "CUDA", CLPERF_HAS_CUDA);
}

inline const variant stl{.name = "stl", .runs_on = host_backend};
copy_function stl_copy;
saxpy_function stl_saxpy;
transform_function stl_transform;
reduce_function stl_reduce;
scan_function stl_scan;
sort_function stl_sort;

/// Ours, on one thread.
qmc::function host_qmc;

inline const variant openmp = optional("openmp", host_backend, "OpenMP", CLPERF_HAS_OPENMP);
copy_function openmp_copy;
saxpy_function openmp_saxpy;
transform_function openmp_transform;
reduce_function openmp_reduce;
scan_function openmp_scan;

inline const variant tbb = optional("tbb", host_backend, "TBB", CLPERF_HAS_TBB);
copy_function tbb_copy;
saxpy_function tbb_saxpy;
reduce_function tbb_reduce;
scan_function tbb_scan;
sort_function tbb_sort;

inline const variant vqsort = optional("vqsort", host_backend, "Highway", CLPERF_HAS_HIGHWAY);
sort_function vqsort_sort;

inline const variant clblast = optional("clblast", opencl_backend, "CLBlast", CLPERF_HAS_CLBLAST);
saxpy_function clblast_saxpy;
reduce_function clblast_sum;

inline const variant cuda_memcpy = on_cuda("memcpy");
copy_function cuda_copy;

inline const variant thrust = on_cuda("thrust");
copy_function thrust_copy;
saxpy_function thrust_saxpy;
transform_function thrust_transform;

inline const variant cub = on_cuda("cub");
reduce_function cub_reduce;
scan_function cub_scan;
sort_function cub_sort;

/// CUB with a 64-bit count, for which it has other kernels. Neither kind is always the faster.
inline const variant cub64 = on_cuda("cub64");
sort_function cub64_sort;

inline const variant cufft =
    optional("cufft", CLPERF_IF_CUFFT(cuda_backend), "cuFFT", CLPERF_HAS_CUFFT);
qmc::function cufft_transform;

}  // namespace clperf::peers
