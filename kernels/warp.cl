// NVIDIA's warp instructions, for the PTX path. All 32 lanes must make each call together.

#include "common.cl"

#if PATH_PTX

#define WARP 32

INLINE uint word_of_lane(uint word, uint lane) {
  asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"(lane));
  return word;
}

// The lowest `distance` lanes keep their own word.
INLINE uint word_from_below(uint word, uint distance) {
  asm volatile("shfl.sync.up.b32 %0, %0, %1, 0, -1;" : "+r"(word) : "r"(distance));
  return word;
}

typedef union {
  T value;
  uint word[sizeof(T) / 4];
} value_words;

INLINE T value_of_lane(T value, uint lane) {
  value_words moved = {value};
  UNROLL for (uint w = 0; w < sizeof(T) / 4; ++w) {
    moved.word[w] = word_of_lane(moved.word[w], lane);
  }
  return moved.value;
}

#endif
