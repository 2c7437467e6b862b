// The Walsh-Hadamard or Fourier transform of each row, for any GPU. A group takes a tile of whole
// rows. Each work-item holds ITEMS numbers and does log2 ITEMS radix-2 stages on them in registers;
// then the group deals the numbers again through local memory, for the next stages.
// Traffic: each entry is read and written once. WORK_GROUP and ITEMS are powers of two.

#include "qmc_fourier.cl"

// Without twiddles, a vector of neighbours can go through the later stages as one number.
#if FFT
typedef pair number;
#else
typedef V number;
#endif

// Of a constant power of two below 2^16.
#define LOG2(x) \
  ((((x)&0xAAAA) != 0) + 2 * (((x)&0xCCCC) != 0) + 4 * (((x)&0xF0F0) != 0) + 8 * ((x) >= 256))

#define LENGTH (D / WIDTH)
#define TILE (WORK_GROUP * ITEMS)
// The distance between a work-item's numbers in the last stages.
#define LAST_STRIDE (LENGTH > ITEMS ? LENGTH / ITEMS : 1)
// Whether that many neighbours are enough for global memory to serve them efficiently.
#define DIRECT (LAST_STRIDE * sizeof(number) >= 64)
// The numbers that Fourier's first stages join lie LAST_STRIDE apart in the input. Where that many
// fill a cache line, a work-item loads its own, which saves the first exchange. Floats gain
// nothing by it: their rows of 1024 take 4% longer on an H200.
#define LOADS_OWN (FFT && sizeof(T) == 8 && LAST_STRIDE * sizeof(number) >= 128)
// The numbers that cover all banks of local memory.
#define BANKS (128 / (uint)sizeof(number))

// This work-item's first place in the tile, when its numbers lie `stride` apart.
INLINE uint first_place(uint stride) {
  const uint id = get_local_id(0);
  return id / stride * stride * ITEMS + id % stride;
}

// These two are linear over XOR, so the compiler works out the part that depends on the item.
INLINE uint source_place(uint place) {
  return FFT ? place / D * D | source_of(place % D) : place;
}

// Spreads any power-of-two stride over the banks.
INLINE uint banked(uint place) {
  const uint row = place / BANKS;
  return place ^ (row ^ row / BANKS ^ row / (BANKS * BANKS)) % BANKS;
}

// Trades numbers that lie `from_stride` apart, starting at `from`, for ones that lie `to_stride`
// apart. `permutes` puts each row in the order that the first stage needs.
INLINE void deal(number* held, local number* tile, uint from, uint from_stride, uint to_stride,
                 bool permutes) {
  FOR_EACH_ITEM(k) {
    tile[permutes ? banked(source_place(from)) ^ banked(source_place(k * from_stride))
                  : banked(from) ^ banked(k * from_stride)] = held[k];
  }
  sync_group();
  const uint to = first_place(to_stride);
  FOR_EACH_ITEM(k) { held[k] = tile[banked(to) ^ banked(k * to_stride)]; }
}

INLINE number transform_within(number value) {
#if FFT
  return value;
#else
  vector_parts parts = {value};
  UNROLL for (uint span = 1; span < WIDTH; span *= 2) {
    UNROLL for (uint w = 0; w < WIDTH; ++w) {
      if ((w & span) == 0) {
        const T high = parts.part[w | span];
        parts.part[w | span] = parts.part[w] - high;
        parts.part[w] += high;
      }
    }
  }
  return parts.whole;
#endif
}

// The stages that join transforms of length `done` and more, on numbers that lie `stride` apart.
INLINE void join(number* held, TWIDDLES, uint stride, uint done) {
  FOR_EACH_OF(level, LOG2(ITEMS)) {
    const uint apart = 1U << level;
    const uint span = apart * stride;
    FOR_EACH_ITEM(k) {
      if (span >= done && span < LENGTH && (k & apart) == 0) {
        number high = held[k | apart];
#if FFT
        // The second half of a stage's twiddles is -i times the first, which saves their loads.
        const uint part = apart > 1 ? k % (apart / 2) : 0;
        if (stride > 1 || part > 0) {
          const uint column = part * stride + (uint)get_local_id(0) % stride;
          high = times(high, twiddles[column * (D / 2 / span)]);
        }
        if (part != k % apart) {
          high = (pair)(high.y, -high.x);
        }
#endif
        held[k | apart] = held[k] - high;
        held[k] += high;
      }
    }
  }
}

KERNEL tuned(uint n, TWIDDLES, global const number* restrict x, global number* restrict y) {
  local number tile[TILE];
  const ulong first = (ulong)get_group_id(0) * TILE;
  const uint valid = min((ulong)TILE, (ulong)n * LENGTH - first);
  x += first;
  y += first;

  number held[ITEMS];
  FOR_EACH_ITEM(k) {
    const uint place = LOADS_OWN ? first_place(LAST_STRIDE) + source_place(k)
                                 : first_place(WORK_GROUP) + k * WORK_GROUP;
    held[k] = place < valid ? x[place] : (number)0;
  }
  FOR_EACH_ITEM(k) { held[k] = transform_within(held[k]); }
  if (!LOADS_OWN) {
    deal(held, tile, first_place(WORK_GROUP), WORK_GROUP, 1, true);
  }
  join(held, twiddles, 1, 1);

  // A work-item writes the places that it read last, so one barrier a round is enough.
  FOR_EACH_OF(round, (LOG2(LAST_STRIDE) + LOG2(ITEMS) - 1) / LOG2(ITEMS)) {
    const uint stride_before = 1U << round * LOG2(ITEMS);
    const uint done = stride_before * ITEMS;
    const uint stride = done < LAST_STRIDE ? done : LAST_STRIDE;
    const uint from = LOADS_OWN && round == 0 ? source_place(first_place(LAST_STRIDE))
                                              : first_place(stride_before);
    deal(held, tile, from, stride_before, stride, false);
    join(held, twiddles, stride, done);
  }

  if (!DIRECT) {
    deal(held, tile, first_place(LAST_STRIDE), LAST_STRIDE, WORK_GROUP, false);
  }
  const uint stride = DIRECT ? LAST_STRIDE : WORK_GROUP;
  FOR_EACH_ITEM(k) {
    const uint place = first_place(stride) + k * stride;
    if (place < valid) {
      y[place] = held[k];
    }
  }
}
