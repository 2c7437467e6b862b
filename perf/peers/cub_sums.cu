#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

#include "cub_calls.hpp"

namespace clperf::peers {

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

}  // namespace clperf::peers
