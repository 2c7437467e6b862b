// Words that one work-group writes and another reads within a launch. OpenCL 1.2 makes only
// atomic operations visible across groups.

#include "common.cl"

#if PATH_PTX

INLINE uint observe(global uint* word) {
  uint value;
  asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(word));
  return value;
}

INLINE void publish(global uint* word, uint value) {
  asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" : : "l"(word), "r"(value));
}

#else

INLINE uint observe(global uint* word) { return atomic_or(word, 0); }
INLINE void publish(global uint* word, uint value) { atomic_xchg(word, value); }

#endif

// Orders this work-item's accesses for the whole device, where mem_fence need only for its group.
INLINE void device_fence(void) {
#if NVIDIA
  asm volatile("membar.gl;" : : : "memory");
#else
  mem_fence(CLK_GLOBAL_MEM_FENCE);
#endif
}
