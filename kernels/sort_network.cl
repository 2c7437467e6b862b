// A bitonic sorting network (Batcher, 1968) for a block of 256 keys, held as 16 rows of 16 lanes.
// Keys are only ever compared between two rows. To compare lanes, two rows first trade some.

#define LANES 16
#define BLOCK (LANES * LANES)
typedef PASTE(T, 16) row;
#define LANE_NUMBERS ((row)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))

// Lane l gets the key of lane l ^ bits.
INLINE row swapped(row keys, uint bits) {
  keys = bits & 1 ? keys.s1032547698badcfe : keys;
  keys = bits & 2 ? keys.s23016745ab89efcd : keys;
  keys = bits & 4 ? keys.s45670123cdef89ab : keys;
  return bits & 8 ? keys.s89abcdef01234567 : keys;
}

INLINE row by_lane(uint bit, row if_clear, row if_set) {
  return (LANE_NUMBERS & (T)bit) == (T)0 ? if_clear : if_set;
}

// Keys that lay in one row, `bit` lanes apart, come to face each other. It is its own inverse.
INLINE void trade(row* a, row* b, uint bit) {
  const row first = by_lane(bit, *a, swapped(*b, bit));
  *b = by_lane(bit, swapped(*a, bit), *b);
  *a = first;
}

// Transposes every square of 2^steps rows and lanes.
INLINE void transpose(row* rows, uint count, uint steps) {
  UNROLL for (uint step = 0; step < steps; ++step) {
    UNROLL for (uint r = 0; r < count; ++r) {
      if ((r >> step & 1) == 0) {
        trade(rows + r, rows + r + (1 << step), 1 << step);
      }
    }
  }
}

// Like trade, but each key comes to face its mirror image in the other row.
INLINE void trade_mirrored(row* a, row* b, uint bit) {
  const row first = by_lane(bit, *a, swapped(*b, bit));
  *b = swapped(by_lane(bit, swapped(*b, bit), *a), bit - 1);
  *a = first;
}

INLINE void order(row* low, row* high) {
  const row least = *low < *high ? *low : *high;
  *high = *low < *high ? *high : *low;
  *low = least;
}

// Orders each row with the one whose number differs in `bits`.
INLINE void order_rows(row* rows, uint bits) {
  UNROLL for (uint r = 0; r < LANES; ++r) {
    if (r < (r ^ bits)) {
      order(rows + r, rows + (r ^ bits));
    }
  }
}

// The last steps of a merge of `length` rows.
INLINE void clean_rows(row* rows, uint length) {
  UNROLL for (uint apart = LANES / 2; apart > 0; apart /= 2) {
    if (apart < length) {
      order_rows(rows, apart);
    }
  }
}

// Sorts the columns, then merges them in pairs, fours and so on. Each merge leaves its columns in
// bit-reversed order, which costs nothing to undo at the end.
INLINE void sort_block(row* block) {
  row rows[LANES];
  UNROLL for (uint r = 0; r < LANES; ++r) { rows[r] = block[r]; }
  UNROLL for (uint step = 0; step < 4; ++step) {
    order_rows(rows, (2 << step) - 1);
    clean_rows(rows, 1 << step);
  }
  UNROLL for (uint step = 0; step < 4; ++step) {
    UNROLL for (uint r = 0; r < LANES / 2; ++r) {
      row *a = rows + r, *b = rows + LANES - 1 - r;
      trade_mirrored(a, b, 1 << step);
      UNROLL for (uint lower = 0; lower < 4; ++lower) {
        if (lower <= step) {
          order(a, b);
          trade(a, b, 1 << lower);
        }
      }
    }
    clean_rows(rows, LANES);
  }
  transpose(rows, LANES, 4);
  UNROLL for (uint r = 0; r < LANES; ++r) {
    block[(r & 1) << 3 | (r & 2) << 1 | (r & 4) >> 1 | r >> 3] = rows[r];
  }
}
