// Copies, reads or writes the elements OFFSET, OFFSET + STRIDE, ... of an array. An element is PARTS
// vectors V, which lie together or, with SOA, in PARTS planes. STAGED moves a group's elements
// through local memory, so that global memory is accessed in order whatever their size.
// Traffic: `count` elements each way, and for a read one word a work-item.
// The host also defines READS, WRITES and RESTRICT.

#include "common.cl"

// Where part p of the i-th touched element lies, in vectors.
#if SOA
#define PLACE(i, p) ((p)*elements + OFFSET + (i)*STRIDE)
#else
#define PLACE(i, p) ((OFFSET + (i)*STRIDE) * PARTS + (p))
#endif

// Shares `count` things among `workers`: in turn on a GPU, and in contiguous runs on a CPU.
#if PATH_CPU
#define FOR_OWN(i, count, worker, workers)                                            \
  for (ulong share = ((count) + (workers)-1) / (workers), i = share * (worker),       \
             end = min(i + share, (ulong)(count));                                    \
       i < end; ++i)
#else
#define FOR_OWN(i, count, worker, workers) for (ulong i = (worker); i < (count); i += (workers))
#endif

#define WORDS (sizeof(V) / 4)

typedef union {
  V whole;
  uint word[WORDS];
} vector_words;

// Scalar s of the output becomes s modulo 2^20.
INLINE V pattern(ulong place) {
  vector_parts made;
  UNROLL for (uint w = 0; w < WIDTH; ++w) { made.part[w] = (T)(int)w; }
  return made.whole + (T)(int)(place * WIDTH & 0xFFFFF);
}

// A read adds up bit patterns, which is exact in any order.
INLINE void take_in(uint* sums, V value) {
  const vector_words bits = {value};
  UNROLL for (uint w = 0; w < WORDS; ++w) { sums[w] += bits.word[w]; }
}

KERNEL layout(ulong count, ulong elements, global const V* RESTRICT x, global V* RESTRICT y,
              global uint* checksums) {
  uint sums[WORDS] = {0};
#if STAGED
  local V stage[WORK_GROUP * PARTS];
  const uint id = get_local_id(0);
  FOR_OWN(tile, (count + WORK_GROUP - 1) / WORK_GROUP, get_group_id(0), get_num_groups(0)) {
    const ulong first = tile * WORK_GROUP;
    const uint held = min((ulong)WORK_GROUP, count - first);
    for (uint j = id; READS && j < held * PARTS; j += WORK_GROUP) {
      stage[j] = x[PLACE(first + j / PARTS, j % PARTS)];
    }
    sync_group();
    // Volatile, or a copy's trip through the work-item's registers would be optimised away.
    volatile local V* own = stage + id * PARTS;
    for (uint p = 0; id < held && p < PARTS; ++p) {
      const V value = READS ? own[p] : pattern(PLACE(first + id, p));
      if (WRITES) {
        own[p] = value;
      } else {
        take_in(sums, value);
      }
    }
    sync_group();
    for (uint j = id; WRITES && j < held * PARTS; j += WORK_GROUP) {
      y[PLACE(first + j / PARTS, j % PARTS)] = stage[j];
    }
    sync_group();
  }
#else
  FOR_OWN(i, count, get_global_id(0), get_global_size(0)) {
    UNROLL for (uint p = 0; p < PARTS; ++p) {
      const V value = READS ? x[PLACE(i, p)] : pattern(PLACE(i, p));
      if (WRITES) {
        y[PLACE(i, p)] = value;
      } else {
        take_in(sums, value);
      }
    }
  }
#endif
  if (!WRITES) {
    UNROLL for (uint w = 1; w < WORDS; ++w) { sums[0] += sums[w]; }
    checksums[get_global_id(0)] = sums[0];
  }
}
