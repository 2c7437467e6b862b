// No call waits for the device.
#include <thrust/copy.h>
#include <thrust/system/cuda/execution_policy.h>
#include <thrust/transform.h>
#include <thrust/version.h>

#include "peers.hpp"

namespace clperf::peers {
namespace {

template <typename T>
struct scaled_sum {
  T alpha;
  __device__ T operator()(T x, T y) const { return alpha * x + y; }
};

struct square {
  template <typename T>
  __device__ T operator()(T x) const {
    return x * x + 1;
  }
};

struct series {
  template <typename T>
  __device__ T operator()(T x) const {
    T sum = 1;
#pragma unroll
    for (int term = 1; term < series_terms; ++term) {
      sum = sum * x + 1;
    }
    return sum;
  }
};

// Lets Thrust use its vectorised and bulk-copy kernels.
template <typename Function>
auto by_value(Function function) {
#if THRUST_VERSION >= 200800
  return ::cuda::proclaim_copyable_arguments(function);
#else
  return function;
#endif
}

template <typename T>
work thrust_transform_as(unary_function function, const any_buffer& x, const any_buffer& y) {
  return [=] {
    const T* from = x.data<T>();
    if (function == unary_function::square) {
      ::thrust::transform(::thrust::cuda::par_nosync, from, from + x.size(), y.data<T>(),
                          by_value(square{}));
    } else {
      ::thrust::transform(::thrust::cuda::par_nosync, from, from + x.size(), y.data<T>(),
                          by_value(series{}));
    }
  };
}

}  // namespace

work thrust_copy(state& /*state*/, const any_buffer& from, const any_buffer& to) {
  return [=] {
    ::thrust::copy_n(::thrust::cuda::par_nosync, from.data<float>(), from.bytes() / sizeof(float),
                     to.data<float>());
  };
}

work thrust_saxpy(state& /*state*/, double alpha, const any_buffer& x, const any_buffer& y) {
  return with_type<float, double>(x.type(), [&]<typename T>(T) -> work {
    return [=] {
      ::thrust::transform(::thrust::cuda::par_nosync, x.data<T>(), x.data<T>() + x.size(),
                          y.data<T>(), y.data<T>(), by_value(scaled_sum<T>{static_cast<T>(alpha)}));
    };
  });
}

work thrust_transform(state& /*state*/, unary_function function, const any_buffer& x,
                      const any_buffer& y) {
  return with_type<float, double>(
      x.type(), [&]<typename T>(T) { return thrust_transform_as<T>(function, x, y); });
}

}  // namespace clperf::peers
