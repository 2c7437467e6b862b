// The Walsh-Hadamard transform or, with FFT, the Fourier transform of each row of length D, by
// radix-2 butterflies and without scaling. `twiddles` holds exp(-2 pi i k / D) for k < D / 2.
// Here are the plain schemes, and `tuned` for a CPU, which reads and writes each entry once.

#include "qmc_fourier.cl"

#if FFT
typedef pair number;
#else
typedef T number;
#endif

// Butterfly b of the stage that joins transforms of length `span`.
#define BUTTERFLY(array, b, span)                          \
  do {                                                     \
    const uint k = (b) & ((span)-1);                       \
    const number low = array[2 * (b)-k];                   \
    const number high = turned(array[2 * (b)-k + (span)], twiddles, k * (D / 2 / (span))); \
    array[2 * (b)-k] = low + high;                         \
    array[2 * (b)-k + (span)] = low - high;                \
  } while (0)

INLINE number turned(number value, TWIDDLES, uint k) {
#if FFT
  return times(value, twiddles[k]);
#else
  return value;
#endif
}

// The plain schemes work in global memory, with a launch for each stage.
kernel void by_entry(uint n, global const number* restrict x, global number* restrict y) {
  for (ulong at = get_global_id(0); at < (ulong)n * D; at += get_global_size(0)) {
    y[at] = x[at / D * D + source_of(at % D)];
  }
}

kernel void stage(uint n, uint span, TWIDDLES, global number* restrict y) {
  for (ulong b = get_global_id(0); b < (ulong)n * D / 2; b += get_global_size(0)) {
    BUTTERFLY(y, b, span);
  }
}

#if PATH_CPU

#define PLANES (FFT ? 2 : 1)

// A work-item takes ITEMS batches of WIDTH rows. Each row has a lane, so no butterfly shuffles.
KERNEL tuned(uint n, TWIDDLES, global const T* restrict x, global T* restrict y) {
  vector_parts held[D][PLANES];
  const ulong start = get_global_id(0) * ITEMS * WIDTH;
  for (ulong first = start; first < min(start + ITEMS * WIDTH, (ulong)n); first += WIDTH) {
    const uint rows = min((ulong)WIDTH, n - first);
    for (uint c = 0; c < D; ++c) {
      UNROLL for (uint w = 0; w < WIDTH; ++w) {
        const ulong from = (first + min(w, rows - 1)) * D + source_of(c);
        UNROLL for (uint p = 0; p < PLANES; ++p) { held[c][p].part[w] = x[from * PLANES + p]; }
      }
    }
    for (uint span = 1; span < D; span *= 2) {
      for (uint b = 0; b < D / 2; ++b) {
        const uint k = b & (span - 1);
        vector_parts* low = held[2 * b - k];
        vector_parts* high = held[2 * b - k + span];
#if FFT
        const pair w = twiddles[k * (D / 2 / span)];
        const V added[] = {high[0].whole * w.x - high[1].whole * w.y,
                           high[0].whole * w.y + high[1].whole * w.x};
#else
        const V added[] = {high[0].whole};
#endif
        UNROLL for (uint p = 0; p < PLANES; ++p) {
          high[p].whole = low[p].whole - added[p];
          low[p].whole += added[p];
        }
      }
    }
    for (uint w = 0; w < rows; ++w) {
      for (uint at = 0; at < D * PLANES; ++at) {
        y[(first + w) * D * PLANES + at] = held[at / PLANES][at % PLANES].part[w];
      }
    }
  }
}

#endif
