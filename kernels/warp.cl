// NVIDIA's warp instructions, for the PTX path. All 32 lanes must make each call together.

#include "common.cl"

#if PATH_PTX

#define WARP 32

INLINE void sync_warp(void) { asm volatile("bar.warp.sync -1;" : : : "memory"); }

// Bit i is lane i's `condition`.
INLINE uint ballot(uint condition) {
  uint lanes;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }"
               : "=r"(lanes)
               : "r"(condition));
  return lanes;
}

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

INLINE T value_from_below(T value, uint distance) {
  value_words moved = {value};
  UNROLL for (uint w = 0; w < sizeof(T) / 4; ++w) {
    moved.word[w] = word_from_below(moved.word[w], distance);
  }
  return moved.value;
}

#endif
