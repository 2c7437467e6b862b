#include <cub/device/device_radix_sort.cuh>

#include "cub_calls.hpp"

namespace clperf::peers {
namespace {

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
