// The algorithm of reduce.cl over the caller's types. Traffic: n reads.
// The host defines input_t, output_t (which is T), initialize, transform and combine, and LANES,
// the elements in one aligned load of CHUNK_BYTES.

#define IDENTITY initialize()
#define COMBINE combine

#include "reduce_groups.cl"

#define TILE ((ulong)WORK_GROUP * ITEMS * LANES)
// A CPU keeps an accumulator for each lane of each of four streams, so that its compiler can turn
// the caller's scalar steps into vector instructions.
#define CHAINS (PATH_CPU ? 4 : 1)

typedef struct __attribute__((aligned(CHUNK_BYTES))) {
  input_t lane[LANES];
} chunk;

INLINE output_t reduce_own_tiles(ulong n, global const input_t* x) {
  global const chunk* chunks = (global const chunk*)x;
  output_t sums[CHAINS * LANES];
  UNROLL for (uint s = 0; s < CHAINS * LANES; ++s) { sums[s] = initialize(); }
  ulong tile = get_group_id(0);
  for (; tile < n / TILE; tile += get_num_groups(0)) {
    FOR_EACH_OF(k, ITEMS / CHAINS) {
      UNROLL for (uint c = 0; c < CHAINS; ++c) {
        const ulong i = (tile * ITEMS + c * (ITEMS / CHAINS) + k) * WORK_GROUP + get_local_id(0);
#if PATH_CPU
        global const input_t* lanes = chunks[i].lane;
#else
        const chunk loaded = chunks[i];
        const input_t* lanes = loaded.lane;
#endif
        UNROLL for (uint w = 0; w < LANES; ++w) {
          sums[c * LANES + w] = combine(sums[c * LANES + w], transform(lanes[w], i * LANES + w));
        }
      }
    }
  }
  output_t result = initialize();
  if (tile == n / TILE) {
    for (ulong i = tile * (TILE / LANES) + get_local_id(0); i < n / LANES; i += WORK_GROUP) {
      UNROLL for (uint w = 0; w < LANES; ++w) {
        sums[w] = combine(sums[w], transform(chunks[i].lane[w], i * LANES + w));
      }
    }
    for (ulong i = n / LANES * LANES + get_local_id(0); i < n; i += WORK_GROUP) {
      result = combine(result, transform(x[i], i));
    }
  }
  FOR_EACH_OF(s, CHAINS * LANES) { result = combine(result, sums[s]); }
  return result;
}

KERNEL generic_reduce(ulong n, global const input_t* restrict x, global output_t* restrict result,
                      global ulong* shared) {
  local output_t exchange[WORK_GROUP];
  local uint is_last;
  reduce_all_groups(reduce_own_tiles(n, x), exchange, &is_last, result, shared);
}
