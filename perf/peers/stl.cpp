// The standard library, on one thread.
#include <algorithm>
#include <cstdint>
#include <numeric>

#include "host_loops.hpp"
#include "peers.hpp"

namespace clperf::peers {
namespace {

template <typename T>
work sort_pairs(state& state, const any_buffer& keys, const any_buffer& values) {
  struct pair {
    T key;
    std::uint32_t value;
  };
  const std::size_t n = keys.size();
  const any_buffer zipped = state.scratch(type_of<std::uint8_t>, n * sizeof(pair));
  return [=] {
    auto* pairs = zipped.data<pair>();
    T* key = keys.data<T>();
    auto* value = values.data<std::uint32_t>();
    std::transform(key, key + n, value, pairs, [](T k, std::uint32_t v) { return pair{k, v}; });
    std::stable_sort(pairs, pairs + n, [](const pair& a, const pair& b) { return a.key < b.key; });
    for (std::size_t i = 0; i < n; ++i) {
      key[i] = pairs[i].key;
      value[i] = pairs[i].value;
    }
  };
}

}  // namespace

work stl_copy(state& /*state*/, const any_buffer& from, const any_buffer& to) {
  return [=] { std::copy_n(from.data<std::byte>(), from.bytes(), to.data<std::byte>()); };
}

work stl_saxpy(state& /*state*/, double alpha, const any_buffer& x, const any_buffer& y) {
  return with_type<float, double>(x.type(), [&]<typename T>(T) -> work {
    return [=] { saxpy_range(static_cast<T>(alpha), x.data<T>(), y.data<T>(), x.size()); };
  });
}

work stl_transform(state& /*state*/, unary_function function, const any_buffer& x,
                   const any_buffer& y) {
  return with_type<float, double>(x.type(), [&]<typename T>(T) -> work {
    return [=] { transform_range(function, x.data<T>(), y.data<T>(), x.size()); };
  });
}

counted_work stl_reduce(state& /*state*/, reduction op, const any_buffer& x,
                        const any_buffer& result) {
  return with_type<float, double>(x.type(), [&]<typename T>(T) {
    return with_operation<T>(op, [&](T identity, auto combine) -> counted_work {
      return [=](std::size_t n) {
        *result.data<T>() = std::reduce(x.data<T>(), x.data<T>() + n, identity, combine);
      };
    });
  });
}

work stl_scan(state& /*state*/, scan_kind kind, const any_buffer& x, const any_buffer& y) {
  return with_type<std::uint32_t, float, double>(x.type(), [&]<typename T>(T) -> work {
    return [=] {
      if (kind == scan_kind::inclusive) {
        std::inclusive_scan(x.data<T>(), x.data<T>() + x.size(), y.data<T>());
      } else {
        std::exclusive_scan(x.data<T>(), x.data<T>() + x.size(), y.data<T>(), T{0});
      }
    };
  });
}

work stl_sort(state& state, const any_buffer& keys, const any_buffer& values) {
  return with_key_type(keys.type(), [&]<typename T>(T) -> work {
    if (values) {
      return sort_pairs<T>(state, keys, values);
    }
    return [=] { std::sort(keys.data<T>(), keys.data<T>() + keys.size()); };
  });
}

}  // namespace clperf::peers
