// Decoupled look-back (Merrill and Garland, 2016) for the scans. A tile publishes its own sum,
// then adds up its predecessors' until it meets one that has published its whole prefix.
//
// OpenCL promises no progress between work-groups. After SPINS tries a tile therefore sums a silent
// predecessor's input itself, after Decoupled Fallback (Smith, Levien and Owens, 2025).
//
// A status is a few words, each with a piece of the value and a tag; it is valid if all tags agree,
// so it needs no fence. `epoch` alternates between launches, so it needs no clearing either.
// On the PTX path a plain load answers sooner than an atomic, but polling by loads slows a GPU that
// is full. So the host sets POLLS_BY_LOADS for small inputs alone.

#include "between_groups.cl"

#if POLLS_BY_LOADS
#define READ_STATUS observe
#define WRITE_STATUS publish
#else
#define READ_STATUS READ_WORD
#define WRITE_STATUS WRITE_WORD
#endif

#define SILENT 0
#define OWN_SUM 1
#define PREFIX 2

typedef uint status_word;
typedef ushort piece;

#define PIECES (sizeof(T) / sizeof(piece))
#define PIECE_BITS (8 * sizeof(piece))

typedef union {
  T value;
  piece pieces[PIECES];
} split_value;

INLINE void announce(global status_word* status, uint tile, uint epoch, uint kind, T value) {
  const split_value split = {value};
  UNROLL for (uint p = 0; p < PIECES; ++p) {
    WRITE_STATUS(status + (ulong)tile * PIECES + p,
                 (4 * epoch + kind) << PIECE_BITS | split.pieces[p]);
  }
}

// Returns the kind of `*value`.
INLINE uint inspect(global status_word* status, uint tile, uint epoch, T* value) {
  split_value split;
  uint common = ~0U;
  uint any = 0;
  UNROLL for (uint p = 0; p < PIECES; ++p) {
    const uint word = READ_STATUS(status + (ulong)tile * PIECES + p);
    split.pieces[p] = (piece)word;
    common &= word >> PIECE_BITS;
    any |= word >> PIECE_BITS;
  }
  *value = split.value;
  return common == any && any / 4 == epoch ? any % 4 : SILENT;
}

// Tests reverse the order, so that every predecessor is silent.
INLINE uint tile_of(uint position, uint tiles) { return REVERSE ? tiles - 1 - position : position; }

// Waits for `tile` to publish, or else sums it. Returns whether `*value` is its whole prefix.
INLINE bool await_tile(global const T* x, uint tile_size, global status_word* status, uint tile,
                       uint epoch, T* value) {
  uint kind;
  uint spins = 0;
  do {
    kind = inspect(status, tile, epoch, value);
  } while (kind == SILENT && spins++ < SPINS);
  if (kind == SILENT) {
    T sum = 0;
    for (uint i = 0; i < tile_size; ++i) {
      sum += x[(ulong)tile * tile_size + i];
    }
    *value = sum;
  }
  return kind == PREFIX;
}

// The look-back by one work-item. Returns the sum of everything before `tile`.
INLINE T chain_tile(global const T* x, uint tile_size, global status_word* status, uint tile,
                    uint epoch, T own_sum) {
  announce(status, tile, epoch, OWN_SUM, own_sum);
  T before = 0;
  bool complete = false;
  for (uint other = tile; other > 0 && !complete; --other) {
    T value;
    complete = await_tile(x, tile_size, status, other - 1, epoch, &value);
    before += value;
  }
  announce(status, tile, epoch, PREFIX, before + own_sum);
  return before;
}
