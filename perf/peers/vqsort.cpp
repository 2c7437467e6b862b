// Highway's vectorised quicksort, on one thread. It picks the best instruction set at run time.
#include <hwy/contrib/sort/vqsort.h>
#include <hwy/targets.h>

#include "peers.hpp"

namespace clperf::peers {

work vqsort_sort(state& /*state*/, const any_buffer& keys, const any_buffer& /*values*/) {
#if defined(__x86_64__) && !defined(HWY_AVX3_ZEN4)
  // Zen 4 runs AVX-512's compressing stores in microcode. A Highway that does not know that is
  // several times slower with them than with AVX2, and would flatter our sort.
  if (__builtin_cpu_is("amdfam19h")) {
    hwy::DisableTargets(HWY_AVX3 | HWY_AVX3_DL);
  }
#endif
  return with_key_type(keys.type(), [&]<typename T>(T) -> work {
    return [=, sorter = std::make_shared<hwy::Sorter>()] {
      (*sorter)(keys.data<T>(), keys.size(), hwy::SortAscending());
    };
  });
}

}  // namespace clperf::peers
