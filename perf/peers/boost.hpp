// The peer that takes longest to compile. Nothing here depends on which others CMake found, so a
// change in those does not compile it again.
#pragma once

#include "algorithms.hpp"
#include "clperf/workload.hpp"

namespace clperf::peers {

inline const variant boost{.name = "boost"};
copy_function boost_copy;
saxpy_function boost_saxpy;
transform_function boost_transform;
reduce_function boost_reduce;
reduce_function boost_async_reduce;
scan_function boost_scan;
sort_function boost_sort;

}  // namespace clperf::peers
