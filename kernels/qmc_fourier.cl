// Shared by the transforms of rows of length D. FFT is 1 for Fourier's, and 0 for Walsh-Hadamard's.

#include "qmc_bits.cl"

typedef PASTE(T, 2) pair;

// exp(-2 pi i k / D) for k < D / 2.
#define TWIDDLES global const pair* restrict twiddles

INLINE pair times(pair a, pair b) { return (pair)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

// The column that goes to `column` before the first stage.
INLINE uint source_of(uint column) {
  return FFT ? (uint)((ulong)reverse_bits(column) * D >> 32) : column;
}
