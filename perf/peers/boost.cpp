// Boost.Compute's algorithms, all in one file because its headers are what takes the time.
#include "boost.hpp"

#include <boost/compute/algorithm/copy.hpp>
#include <boost/compute/algorithm/exclusive_scan.hpp>
#include <boost/compute/algorithm/inclusive_scan.hpp>
#include <boost/compute/algorithm/reduce.hpp>
#include <boost/compute/algorithm/sort.hpp>
#include <boost/compute/algorithm/stable_sort_by_key.hpp>
#include <boost/compute/algorithm/transform.hpp>
#include <boost/compute/function.hpp>
#include <boost/compute/lambda.hpp>

#include "clperf/boost_compute.hpp"

namespace clperf::peers {
namespace {

namespace compute = ::boost::compute;

template <typename Algorithm>
work on_queue(state& state, const Algorithm& algorithm) {
  return [=, queue = boost_queue(state)] { algorithm(*queue); };
}

template <typename T>
compute::buffer_iterator<T> begin(const any_buffer& any) {
  return boost_begin(buffer<T>(any));
}

template <typename T>
compute::buffer_iterator<T> end(const any_buffer& any) {
  return boost_end(buffer<T>(any));
}

template <typename T>
compute::function<T(T)> function_object(unary_function function) {
  const std::string type = type_of<T>.name();
  const std::string body = function == unary_function::square
                               ? "return x * x + 1;"
                               : type + " sum = 1; for (int i = 1; i < " +
                                     std::to_string(series_terms) +
                                     "; ++i) { sum = sum * x + 1; } return sum;";
  return compute::make_function_from_source<T(T)>("apply",
                                                  type + " apply(" + type + " x) { " + body + " }");
}

}  // namespace

work boost_copy(state& state, const any_buffer& from, const any_buffer& to) {
  const std::string transfer = state.parameter("transfer");
  return with_type<float, double>(from.type(), [&]<typename T>(T) {
    return on_queue(state, [=](compute::command_queue& queue) {
      if (transfer.starts_with("upload")) {
        compute::copy(from.data<T>(), from.data<T>() + from.size(), begin<T>(to), queue);
      } else if (transfer.starts_with("download")) {
        compute::copy(begin<T>(from), end<T>(from), to.data<T>(), queue);
      } else {
        compute::copy(begin<T>(from), end<T>(from), begin<T>(to), queue);
      }
    });
  });
}

work boost_saxpy(state& state, double alpha, const any_buffer& x, const any_buffer& y) {
  return with_type<float, double>(x.type(), [&]<typename T>(T) {
    return on_queue(state, [=](compute::command_queue& queue) {
      using compute::lambda::_1;
      using compute::lambda::_2;
      compute::transform(begin<T>(x), end<T>(x), begin<T>(y), begin<T>(y),
                         static_cast<T>(alpha) * _1 + _2, queue);
    });
  });
}

work boost_transform(state& state, unary_function function, const any_buffer& x,
                     const any_buffer& y) {
  return with_type<float, double>(x.type(), [&]<typename T>(T) {
    return on_queue(state,
                    [=, apply = function_object<T>(function)](compute::command_queue& queue) {
                      compute::transform(begin<T>(x), end<T>(x), begin<T>(y), apply, queue);
                    });
  });
}

counted_work boost_reduce(state& state, reduction op, const any_buffer& x,
                          const any_buffer& result) {
  return with_type<float, double>(x.type(), [&]<typename T>(T) -> counted_work {
    return [=, queue = boost_queue(state)](std::size_t n) {
      const auto first = begin<T>(x);
      const auto last = first + static_cast<std::ptrdiff_t>(n);
      if (op == reduction::sum) {
        compute::reduce(first, last, begin<T>(result), compute::plus<T>(), *queue);
      } else if (op == reduction::min) {
        compute::reduce(first, last, begin<T>(result), compute::min<T>(), *queue);
      } else {
        compute::reduce(first, last, begin<T>(result), compute::max<T>(), *queue);
      }
    };
  });
}

// Boost.Compute has no asynchronous reduce. This is the nearest that it offers: the answer stays
// on the device, and `copy_async` gives the future that a caller waits on.
counted_work boost_async_reduce(state& state, reduction op, const any_buffer& x,
                                const any_buffer& result) {
  const counted_work reduce = boost_reduce(state, op, x, result);
  return with_type<float, double>(x.type(), [&]<typename T>(T) -> counted_work {
    return [=, queue = boost_queue(state)](std::size_t n) {
      reduce(n);
      T answer = 0;
      compute::copy_async(begin<T>(result), end<T>(result), &answer, *queue).wait();
    };
  });
}

work boost_scan(state& state, scan_kind kind, const any_buffer& x, const any_buffer& y) {
  return with_type<std::uint32_t, float, double>(x.type(), [&]<typename T>(T) {
    return on_queue(state, [=](compute::command_queue& queue) {
      if (kind == scan_kind::inclusive) {
        compute::inclusive_scan(begin<T>(x), end<T>(x), begin<T>(y), queue);
      } else {
        compute::exclusive_scan(begin<T>(x), end<T>(x), begin<T>(y), queue);
      }
    });
  });
}

work boost_sort(state& state, const any_buffer& keys, const any_buffer& values) {
  return with_type<std::uint32_t, std::int32_t, float, std::uint64_t>(
      keys.type(), [&]<typename T>(T) {
        return on_queue(state, [=](compute::command_queue& queue) {
          if (values) {
            compute::stable_sort_by_key(begin<T>(keys), end<T>(keys), begin<std::uint32_t>(values),
                                        queue);
          } else {
            compute::sort(begin<T>(keys), end<T>(keys), queue);
          }
        });
      });
}

}  // namespace clperf::peers
