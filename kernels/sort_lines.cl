// Deals a chunk's keys out by digit, on a CPU. Keys gather in a line of LINE keys per digit, and whole
// lines are written past the cache, so 256 output streams cannot thrash it.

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

// `counts` says how many keys of each digit each chunk has. A chunk is a group.
INLINE void open_lines(local gathering* lines, global const uint* counts) {
  ulong totals[DIGITS] = {0};
  for (uint chunk = 0; chunk < get_num_groups(0); ++chunk) {
    for (uint d = 0; d < DIGITS; ++d) {
      if (chunk == get_group_id(0)) {
        lines->begin[d] = totals[d];
      }
      totals[d] += counts[chunk * DIGITS + d];
    }
  }
  ulong start = 0;
  for (uint d = 0; d < DIGITS; ++d) {
    lines->begin[d] += start;
    lines->line[d] = lines->begin[d] / LINE * LINE;
    lines->next[d] = d * LINE + lines->begin[d] % LINE;
    start += totals[d];
  }
}

INLINE void add_to_line(local gathering* lines, uint d, T key, uint value, global T* keys,
                        global uint* values) {
  const uint place = lines->next[d];
  lines->keys[place] = key;
  if (PAIRS) {
    lines->values[place] = value;
  }
  lines->next[d] = place + 1;
  if ((place + 1) % LINE == 0) {
    flush_line(lines, d, keys, values);
  }
}

INLINE void close_lines(local gathering* lines, global T* keys, global uint* values) {
  for (uint d = 0; d < DIGITS; ++d) {
    flush_part(lines, d, lines->next[d] % LINE, keys, values);
  }
}
