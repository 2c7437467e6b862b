// Single-pass prefix sum for a CPU. Workers draw cache-sized tiles in order. While one tile is
// scanned out of the cache, the worker's next is summed into it, so reads and writes overlap.
// Traffic: n reads and n writes. WIDTH is 8.

#include "scan_status.cl"

#define TILE (ITEMS * WIDTH)

// Beside the scan's own reads and writes, a core's prefetcher falls behind on the next tile.
#if STREAM
#define FETCH_AHEAD(address) PREFETCH((address) + 2048 / sizeof(T))
#else
#define FETCH_AHEAD(address)
#endif

INLINE T sum_of(V v) { return v.s0 + v.s1 + v.s2 + v.s3 + v.s4 + v.s5 + v.s6 + v.s7; }

// The first two steps stay inside 128-bit halves, where shuffles are cheap.
INLINE V prefix_sums(V v) {
  const T zero = 0;
  v += (V)(zero, v.s012, zero, v.s456);
  v += (V)(zero, zero, v.s01, zero, zero, v.s45);
  return v + (V)(zero, zero, zero, zero, v.s3333);
}

INLINE T sum_tile(global const T* restrict x) {
  V sum = (T)0;
  FOR_EACH_ITEM(k) { sum += LOAD(x, k); }
  return sum_of(sum);
}

// Returns the sum of the tile at `ahead`.
INLINE T scan_tile(global const T* restrict x, global T* restrict y, T before,
                   global const T* restrict ahead) {
  V carried = before;
  V sum = (T)0;
  FOR_EACH_ITEM(k) {
    sum += LOAD(ahead, k);
    FETCH_AHEAD(ahead + k * WIDTH);
    const V sums = prefix_sums(LOAD(x, k));
    STORE_FRESH(y, k, carried + (EXCLUSIVE ? (V)((T)0, sums.s012, sums.s3456) : sums));
    carried += sums.s77777777;
  }
  return sum_of(sum);
}

INLINE void scan_elements(global const T* restrict x, global T* restrict y, T running, uint count) {
  for (uint i = 0; i < count; ++i) {
    const T next = running + x[i];
    y[i] = EXCLUSIVE ? running : next;
    running = next;
  }
}

// The word after the last status counts the tickets ever drawn; this launch's start at `drawn`.
KERNEL scan(ulong n, global const T* restrict x, global T* restrict y, global status_word* status,
            uint epoch, uint drawn) {
  const uint whole_tiles = n / TILE;
  const uint tiles = (n + TILE - 1) / TILE;
  global uint* tickets = status + (ulong)tiles * PIECES;

  bool summed = false;
  T sum = 0;
  for (uint ticket = atomic_inc(tickets) - drawn; ticket < tiles;) {
    const uint tile = tile_of(ticket, tiles);
    const ulong first = (ulong)tile * TILE;
    if (!summed) {
      // Nobody looks back at a partial tile, since it is the last.
      sum = tile < whole_tiles ? sum_tile(x + first) : 0;
    }
    const T before = chain_tile(x, TILE, status, tile, epoch, sum);

    ticket = atomic_inc(tickets) - drawn;
    summed = tile < whole_tiles && ticket < tiles && tile_of(ticket, tiles) < whole_tiles;
    if (tile < whole_tiles) {
      const ulong ahead = summed ? (ulong)tile_of(ticket, tiles) * TILE : first;
      sum = scan_tile(x + first, y + first, before, x + ahead);
    } else {
      scan_elements(x + first, y + first, before, n - first);
    }
  }
}
