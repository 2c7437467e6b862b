// Words that one work-group writes and another reads within a launch. OpenCL 1.2 makes each atomic
// operation visible across groups, but in no order: AMD's GPUs may show a later one first. A word
// must therefore vouch for itself, as the look-backs' do, unless ORDERS_GROUPS is set.
// The host defines DEVICE_ATOMICS if the device has OpenCL 2.0's atomics at device scope.

#include "common.cl"

#define ORDERS_GROUPS (NVIDIA || DEVICE_ATOMICS)

#if DEVICE_ATOMICS

#define ATOMIC(word) ((volatile global atomic_uint*)(word))
#define READ_WORD(word) \
  atomic_load_explicit(ATOMIC(word), memory_order_relaxed, memory_scope_device)
#define WRITE_WORD(word, value) \
  atomic_store_explicit(ATOMIC(word), value, memory_order_relaxed, memory_scope_device)

#else

#define READ_WORD(word) atomic_or(word, 0)
#define WRITE_WORD(word, value) atomic_xchg(word, value)

#endif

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

INLINE uint observe(global uint* word) { return READ_WORD(word); }
INLINE void publish(global uint* word, uint value) { WRITE_WORD(word, value); }

#endif

// A work-item hands its words in, and then counts its group with `arrive`, which returns how many
// came before. After `sync_arrival`, its whole group can `collect` the words of those, again if one
// was not complete, and must then `vacate` their slots.
#if NVIDIA

// Two fences would add half a microsecond to the launch, so a slot says whether it is filled. An
// empty one awaits a store of a group that has arrived, which nothing can hold up.
INLINE void hand_in(global ulong* slot, uint word) {
  *(volatile global ulong*)slot = upsample(1U, word);
}

INLINE uint collect(global ulong* slot, bool* complete) {
  const ulong contents = *(volatile global ulong*)slot;
  *complete &= contents != 0;
  return (uint)contents;
}

INLINE void vacate(global ulong* slot) { *slot = 0; }
INLINE uint arrive(global uint* count) { return atomic_inc(count); }
INLINE void sync_arrival(void) { sync_group(); }

#else

INLINE void hand_in(global ulong* slot, uint word) { publish((global uint*)slot, word); }
INLINE uint collect(global ulong* slot, bool* complete) { return observe((global uint*)slot); }
INLINE void vacate(global ulong* slot) {}

#if DEVICE_ATOMICS
INLINE uint arrive(global uint* count) {
  return atomic_fetch_add_explicit(ATOMIC(count), 1, memory_order_acq_rel, memory_scope_device);
}
INLINE void sync_arrival(void) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }
#endif

#endif
