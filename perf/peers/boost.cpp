// Boost.Compute's algorithms, all in one file because its headers are what takes the time.
#include <boost/compute/algorithm/copy.hpp>
#include <boost/compute/algorithm/exclusive_scan.hpp>
#include <boost/compute/algorithm/inclusive_scan.hpp>
#include <boost/compute/algorithm/reduce.hpp>
#include <boost/compute/algorithm/sort.hpp>
#include <boost/compute/algorithm/stable_sort_by_key.hpp>
#include <boost/compute/algorithm/transform.hpp>
#include <boost/compute/function.hpp>
#include <boost/compute/lambda.hpp>

#include "peers.hpp"

namespace clperf::peers {
namespace {

namespace compute = ::boost::compute;

// Boost.Compute keeps programs in a global cache. Some drivers abort if that outlives them.
class library_queue {
 public:
  explicit library_queue(state& state) : queue_(static_cast<cl_command_queue>(state.queue())) {}
  ~library_queue() {
    try {
      compute::program_cache::get_global_cache(queue_.get_context())->clear();
    } catch (const std::exception&) {
      // The case has its outcome already.
    }
  }

  compute::command_queue& get() { return queue_; }

 private:
  compute::command_queue queue_;
};

template <typename Algorithm>
work on_queue(state& state, Algorithm algorithm) {
  return [=, queue = std::make_shared<library_queue>(state)] { algorithm(queue->get()); };
}

template <typename T>
compute::buffer_iterator<T> begin(const any_buffer& buffer) {
  return compute::make_buffer_iterator<T>(compute::buffer(static_cast<cl_mem>(buffer.handle())));
}

template <typename T>
compute::buffer_iterator<T> end(const any_buffer& buffer) {
  return begin<T>(buffer) + static_cast<std::ptrdiff_t>(buffer.size());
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

work boost_reduce(state& state, reduction op, const any_buffer& x, const any_buffer& result) {
  return with_type<float, double>(x.type(), [&]<typename T>(T) {
    return on_queue(state, [=](compute::command_queue& queue) {
      if (op == reduction::sum) {
        compute::reduce(begin<T>(x), end<T>(x), begin<T>(result), compute::plus<T>(), queue);
      } else if (op == reduction::min) {
        compute::reduce(begin<T>(x), end<T>(x), begin<T>(result), compute::min<T>(), queue);
      } else {
        compute::reduce(begin<T>(x), end<T>(x), begin<T>(result), compute::max<T>(), queue);
      }
    });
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
