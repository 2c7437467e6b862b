#pragma once

namespace clperf {

#ifdef __x86_64__
template <typename Loop>
[[gnu::target("avx512dq"), gnu::flatten]] auto with_avx512(const Loop& loop) {
  return loop();
}
#endif

/// Calls `loop`, compiled for AVX-512 if the processor has that, which can multiply vectors of
/// 64-bit words. It must round nothing, since its operations may be fused there.
template <typename Loop>
auto with_wide_vectors(const Loop& loop) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512dq")) {
    return with_avx512(loop);
  }
#endif
  return loop();
}

}  // namespace clperf
