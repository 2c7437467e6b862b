// A case's queue and buffers in Boost.Compute's wrappers. Only this header needs Boost.
#pragma once

#include <boost/compute/command_queue.hpp>
#include <boost/compute/iterator/buffer_iterator.hpp>
#include <boost/compute/utility/program_cache.hpp>
#include <memory>

#include "clperf/opencl.hpp"

namespace clperf {

/// When its last copy goes, it empties Boost.Compute's global cache of programs, since some
/// drivers abort if that outlives them.
inline std::shared_ptr<boost::compute::command_queue> boost_queue(state& state) {
  namespace compute = boost::compute;
  const compute::command_queue queue(queue_of(state));
  const auto cache = compute::program_cache::get_global_cache(queue.get_context());
  return {new compute::command_queue(queue), [cache](const compute::command_queue* own) {
            cache->clear();
            delete own;
          }};
}

inline boost::compute::buffer boost_buffer(const any_buffer& buffer) {
  return boost::compute::buffer(mem_of(buffer));
}

template <typename T>
boost::compute::buffer_iterator<T> boost_begin(const buffer<T>& elements) {
  return boost::compute::make_buffer_iterator<T>(boost_buffer(elements));
}

template <typename T>
boost::compute::buffer_iterator<T> boost_end(const buffer<T>& elements) {
  return boost::compute::make_buffer_iterator<T>(boost_buffer(elements), elements.size());
}

}  // namespace clperf
