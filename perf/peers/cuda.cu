// Thrust and CUB, in one file because their headers are what takes the time. Temporary storage is
// allocated outside the timing, and no call waits for the device.
#include <thrust/copy.h>
#include <thrust/system/cuda/execution_policy.h>
#include <thrust/transform.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <limits>

#include "cuda_support.hpp"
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
#if CUB_VERSION >= 200800
  return ::cuda::proclaim_copyable_arguments(function);
#else
  return function;
#endif
}

// CUB chooses its kernels by the count's type. Only the sort of 32-bit keys gains by a wider one.
int count_of(const any_buffer& buffer) {
  if (buffer.size() > std::numeric_limits<int>::max()) {
    throw unsupported("the cub variant takes at most 2^31 - 1 elements");
  }
  return static_cast<int>(buffer.size());
}

// `call(storage, bytes)` follows CUB's convention: with null storage it only sets `bytes`.
template <typename Call>
work with_storage(state& state, Call call) {
  std::size_t bytes = 0;
  check_cuda(call(nullptr, bytes));
  const any_buffer storage = state.scratch(type_of<std::uint8_t>, bytes);
  return [=]() mutable { check_cuda(call(storage.handle(), bytes)); };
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

// An odd number of passes ends in the spare buffer.
void bring_home(const any_buffer& home, const void* current) {
  if (current != home.handle()) {
    check_cuda(cudaMemcpyAsync(home.handle(), current, home.bytes(), cudaMemcpyDeviceToDevice));
  }
}

template <typename Key, typename Value, typename Count>
work cub_sort_as(state& state, const any_buffer& keys, const any_buffer& values, Count n) {
  const any_buffer spare_keys = state.scratch(keys.type(), keys.size());
  const any_buffer spare_values = values ? state.scratch(values.type(), values.size()) : values;
  return with_storage(state, [=](void* storage, std::size_t& bytes) {
    // CUB asks for one byte if it sorts in a single block. That block reads all before it writes,
    // so it can work in place, and is spared the copy home.
    const bool in_place = bytes == 1;
    ::cub::DoubleBuffer<Key> key_sides(keys.data<Key>(),
                                       (in_place ? keys : spare_keys).data<Key>());
    ::cub::DoubleBuffer<Value> value_sides(values.data<Value>(),
                                           (in_place ? values : spare_values).data<Value>());
    const cudaError_t status =
        ::cub::DeviceRadixSort::SortPairs(storage, bytes, key_sides, value_sides, n);
    bring_home(keys, key_sides.Current());
    bring_home(values, value_sides.Current());
    return status;
  });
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

counted_work cub_reduce(state& state, reduction op, const any_buffer& x, const any_buffer& result) {
  const auto count = std::make_shared<int>(count_of(x));
  const work run = with_type<float, double>(x.type(), [&]<typename T>(T) {
    return with_storage(state, [=](void* storage, std::size_t& bytes) {
      const int n = *count;
      using ::cub::DeviceReduce;
      const T* from = x.data<T>();
      T* to = result.data<T>();
      return op == reduction::sum   ? DeviceReduce::Sum(storage, bytes, from, to, n)
             : op == reduction::min ? DeviceReduce::Min(storage, bytes, from, to, n)
                                    : DeviceReduce::Max(storage, bytes, from, to, n);
    });
  });
  return [=](std::size_t n) {
    *count = static_cast<int>(n);
    run();
  };
}

work cub_scan(state& state, scan_kind kind, const any_buffer& x, const any_buffer& y) {
  const int n = count_of(x);
  return with_type<std::uint32_t, float, double>(x.type(), [&]<typename T>(T) {
    return with_storage(state, [=](void* storage, std::size_t& bytes) {
      using ::cub::DeviceScan;
      return kind == scan_kind::inclusive
                 ? DeviceScan::InclusiveSum(storage, bytes, x.data<T>(), y.data<T>(), n)
                 : DeviceScan::ExclusiveSum(storage, bytes, x.data<T>(), y.data<T>(), n);
    });
  });
}

work cub_sort(state& state, const any_buffer& keys, const any_buffer& values) {
  if (values) {
    return with_type<std::uint32_t, std::uint64_t>(keys.type(), [&]<typename T>(T) {
      return cub_sort_as<T, std::uint32_t>(state, keys, values, count_of(keys));
    });
  }
  return with_type<std::uint32_t, std::uint64_t>(keys.type(), [&]<typename T>(T) {
    return cub_sort_as<T, ::cub::NullType>(state, keys, values, count_of(keys));
  });
}

work cub64_sort(state& state, const any_buffer& keys, const any_buffer& values) {
  const auto n = static_cast<std::int64_t>(keys.size());
  return values ? cub_sort_as<std::uint32_t, std::uint32_t>(state, keys, values, n)
                : cub_sort_as<std::uint32_t, ::cub::NullType>(state, keys, values, n);
}

}  // namespace clperf::peers
