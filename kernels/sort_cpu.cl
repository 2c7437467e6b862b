// Least-significant-digit radix sort for a CPU. In each 8-bit pass a work-item counts one contiguous
// chunk, then scatters it. Keys gather in a line of LINE keys per digit, and whole lines are written
// past the cache, so 256 output streams cannot thrash it. Traffic a pass: 2n reads and n writes.

#include "sort_keys.cl"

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
      if (PAIRS) {
        (pass % 2 == 0 ? spare_values : values)[slot] = (pass % 2 == 0 ? values : spare_values)[i];
      }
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

typedef struct {
  T keys[DIGITS * LINE];
  uint values[PAIRS ? DIGITS * LINE : WIDTH * 2];
  uint next[DIGITS];    // The digit's next free place in `keys`.
  ulong line[DIGITS];   // Where in the output the digit's line starts.
  ulong begin[DIGITS];  // What lies before this is another chunk's or another digit's.
} __attribute__((aligned(128))) gathering;

INLINE void flush_part(local gathering* lines, uint d, uint end, global T* keys,
                       global uint* values) {
  const ulong line = lines->line[d];
  for (uint i = max(lines->begin[d], line) - line; i < end; ++i) {
    keys[line + i] = lines->keys[d * LINE + i];
    if (PAIRS) {
      values[line + i] = lines->values[d * LINE + i];
    }
  }
}

INLINE void flush_line(local gathering* lines, uint d, global T* keys, global uint* values) {
  const ulong line = lines->line[d];
  if (line < lines->begin[d]) {
    flush_part(lines, d, LINE, keys, values);
  } else {
    UNROLL for (uint v = 0; v < LINE / WIDTH; ++v) {
      STORE_FRESH(keys + line, v, ((local V*)(lines->keys + d * LINE))[v]);
    }
    UNROLL for (uint v = 0; PAIRS && v < LINE * sizeof(uint) / sizeof(V); ++v) {
      STORE_FRESH(values + line, v, ((local V*)(lines->values + d * LINE))[v]);
    }
  }
  lines->line[d] = line + LINE;
  lines->next[d] = d * LINE;
}

INLINE void gather(local gathering* lines, ulong first, ulong end, uint pass,
                   global const T* restrict keys_in, global T* restrict keys_out,
                   global const uint* restrict values_in, global uint* restrict values_out) {
#pragma unroll 4
  for (ulong i = first; i < end; ++i) {
    const T key = key_for_pass(keys_in[i], pass);
    const uint d = digit_of(key, pass);
    const uint place = lines->next[d];
    lines->keys[place] = key_after_pass(key, pass);
    if (PAIRS) {
      lines->values[place] = values_in[i];
    }
    lines->next[d] = place + 1;
    if ((place + 1) % LINE == 0) {
      flush_line(lines, d, keys_out, values_out);
    }
  }
}

KERNEL scatter(ulong n, ulong chunk_size, uint pass, global const T* restrict keys_in,
               global T* restrict keys_out, global const uint* restrict values_in,
               global uint* restrict values_out, global const uint* restrict counts) {
  local gathering lines;
  const uint chunk = get_group_id(0);

  ulong totals[DIGITS] = {0};
  for (uint other = 0; other < get_num_groups(0); ++other) {
    for (uint d = 0; d < DIGITS; ++d) {
      if (other == chunk) {
        lines.begin[d] = totals[d];
      }
      totals[d] += counts[other * DIGITS + d];
    }
  }
  ulong start = 0;
  for (uint d = 0; d < DIGITS; ++d) {
    lines.begin[d] += start;
    lines.line[d] = lines.begin[d] / LINE * LINE;
    lines.next[d] = d * LINE + lines.begin[d] % LINE;
    start += totals[d];
  }

  const ulong first = chunk * chunk_size;
  const ulong end = min(first + chunk_size, n);
  FOR_THIS_PASS(p, gather(&lines, first, end, p, keys_in, keys_out, values_in, values_out));
  for (uint d = 0; d < DIGITS; ++d) {
    flush_part(&lines, d, lines.next[d] % LINE, keys_out, values_out);
  }
}
