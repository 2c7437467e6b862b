// Least-significant-digit radix sort of pairs for a CPU, which is stable. In each 8-bit pass a
// work-item counts one contiguous chunk, then scatters it. Traffic a pass: 2n reads and n writes.

#include "sort_keys.cl"
#include "sort_lines.cl"

// Runs of one digit would otherwise wait on one counter.
#define TABLES 4

INLINE T key_for_pass(T key, uint pass) { return pass == 0 ? encode(key) : key; }
INLINE T key_after_pass(T key, uint pass) { return pass == PASSES - 1 ? decode(key) : key; }

INLINE void count_range(global const T* restrict keys, ulong size, uint pass, uint* counts) {
  uint tables[TABLES][DIGITS] = {{0}};
  ulong i = 0;
  for (; i + TABLES <= size; i += TABLES) {
    UNROLL for (uint t = 0; t < TABLES; ++t) {
      ++tables[t][digit_of(key_for_pass(keys[i + t], pass), pass)];
    }
  }
  for (; i < size; ++i) {
    ++tables[0][digit_of(key_for_pass(keys[i], pass), pass)];
  }
  for (uint d = 0; d < DIGITS; ++d) {
    counts[d] = 0;
    UNROLL for (uint t = 0; t < TABLES; ++t) { counts[d] += tables[t][d]; }
  }
}

// All passes in one launch, for inputs that stay in the cache.
KERNEL sort_serial(uint n, global T* keys, global T* spare_keys, global uint* values,
                   global uint* spare_values) {
  // With eight passes in a row, PoCL 7.1 takes ten minutes to compile this.
#pragma unroll 4
  for (uint pass = 0; pass < PASSES; ++pass) {
    global const T* from = pass % 2 == 0 ? keys : spare_keys;
    global T* to = pass % 2 == 0 ? spare_keys : keys;
    uint next[DIGITS];
    count_range(from, n, pass, next);
    for (uint d = 0, start = 0; d < DIGITS; ++d) {
      const uint count = next[d];
      next[d] = start;
      start += count;
    }
    for (uint i = 0; i < n; ++i) {
      const T key = key_for_pass(from[i], pass);
      const uint slot = next[digit_of(key, pass)]++;
      to[slot] = key_after_pass(key, pass);
      (pass % 2 == 0 ? spare_values : values)[slot] = (pass % 2 == 0 ? values : spare_values)[i];
    }
  }
}

// Compiles `call` once for each pass, with `p` a constant.
#define FOR_THIS_PASS(p, call)                \
  UNROLL for (uint p = 0; p < PASSES; ++p) { \
    if (p == pass) {                          \
      call;                                   \
    }                                         \
  }

KERNEL count(ulong n, ulong chunk_size, uint pass, global const T* restrict keys,
             global uint* restrict counts) {
  const ulong first = get_group_id(0) * chunk_size;
  uint own[DIGITS];
  FOR_THIS_PASS(p, count_range(keys + first, min(chunk_size, n - first), p, own));
  for (uint d = 0; d < DIGITS; ++d) {
    counts[get_group_id(0) * DIGITS + d] = own[d];
  }
}

INLINE void gather(local gathering* lines, ulong first, ulong end, uint pass,
                   global const T* restrict keys_in, global T* restrict keys_out,
                   global const uint* restrict values_in, global uint* restrict values_out) {
#pragma unroll 4
  for (ulong i = first; i < end; ++i) {
    const T key = key_for_pass(keys_in[i], pass);
    add_to_line(lines, digit_of(key, pass), key_after_pass(key, pass), values_in[i], keys_out,
                values_out);
  }
}

KERNEL scatter(ulong n, ulong chunk_size, uint pass, global const T* restrict keys_in,
               global T* restrict keys_out, global const uint* restrict values_in,
               global uint* restrict values_out, global const uint* restrict counts) {
  local gathering lines;
  open_lines(&lines, counts);
  const ulong first = get_group_id(0) * chunk_size;
  const ulong end = min(first + chunk_size, n);
  FOR_THIS_PASS(p, gather(&lines, first, end, p, keys_in, keys_out, values_in, values_out));
  close_lines(&lines, keys_out, values_out);
}
