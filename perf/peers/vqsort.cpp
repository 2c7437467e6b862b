// Highway's vectorised quicksort, on one thread. It picks the best instruction set at run time.
#include <hwy/contrib/sort/vqsort.h>

#include "peers.hpp"

namespace clperf::peers {

work vqsort_sort(state& /*state*/, const any_buffer& keys, const any_buffer& /*values*/) {
  return with_key_type(keys.type(), [&]<typename T>(T) -> work {
    return [=, sorter = std::make_shared<hwy::Sorter>()] {
      (*sorter)(keys.data<T>(), keys.size(), hwy::SortAscending());
    };
  });
}

}  // namespace clperf::peers
