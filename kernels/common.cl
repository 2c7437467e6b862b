// Shared by every kernel. The host defines:
//   T, WIDTH       the element type, and the elements in a vector V
//   WORK_GROUP     work-items in a group; 1 on the CPU path
//   ITEMS          vectors (for the sort, keys) that a work-item takes from a tile
//   PATH_CPU, PATH_PTX, NVIDIA, STREAM   0 or 1; STREAM if the output cannot stay in a CPU's cache
//   SUB_GROUPS     1 if the kernel may use the device's sub-groups; otherwise 0, or not defined

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#if SUB_GROUPS && defined(cl_khr_subgroups)
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif

#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)
#define UNROLL _Pragma("unroll")
#define KERNEL kernel __attribute__((reqd_work_group_size(WORK_GROUP, 1, 1))) void
#define INLINE static inline __attribute__((always_inline))

#if WIDTH == 1
typedef T V;
#else
typedef PASTE(T, WIDTH) V;
#endif

typedef union {
  V whole;
  T part[WIDTH];
} vector_parts;

// Vector i of an array of T. Buffers are aligned for the widest vector.
#define LOAD(array, i) (((global const V*)(array))[i])
#define STORE(array, i, value) (((global V*)(array))[i] = (value))

// STORE_FRESH is for lines that were not just read. It spares a CPU fetching them first.
#if PATH_CPU && STREAM && defined(__has_builtin)
#if __has_builtin(__builtin_nontemporal_store)
#define STORE_FRESH(array, i, value) __builtin_nontemporal_store((V)(value), (global V*)(array) + (i))
#endif
#endif
#ifndef STORE_FRESH
#define STORE_FRESH STORE
#endif

// A hint cannot fault, so it may point past a buffer. An emulator's target has no such instruction.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(address) __builtin_prefetch(address)
#else
#define PREFETCH(address)
#endif

#if PATH_CPU
#define FOR_EACH_OF(k, count) for (uint k = 0; k < (count); ++k)
#else
#define FOR_EACH_OF(k, count) UNROLL for (uint k = 0; k < (count); ++k)
#endif
#define FOR_EACH_ITEM(k) FOR_EACH_OF(k, ITEMS)

INLINE void sync_group(void) { barrier(CLK_LOCAL_MEM_FENCE); }
