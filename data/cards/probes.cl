// The micro-benchmarks behind a card's file. Each keeps one part of the card busy, or waits for
// one part, ROUNDS times. `data` holds zeros, and `zero` is one that no compiler knows of.
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define ARGUMENTS global const uint *data, global uint *out, uint zero
#define EACH_ROUND _Pragma("unroll 8") for (uint r = 0; r < ROUNDS; ++r)
#define ID ((uint)get_global_id(0))
#define LANE (ID % WARP)

kernel void nothing(ARGUMENTS) {}

// CHAINS values go through STEP side by side. One chain shows its latency, and many its rate.
kernel void arithmetic(ARGUMENTS) {
  const TYPE a = (TYPE)(zero + 3) / 4 + 1, b = (TYPE)(zero + 12345);
  TYPE values[CHAINS], sum = 0;
  for (uint k = 0; k < CHAINS; ++k) values[k] = (TYPE)(LANE + k + 1);
  EACH_ROUND {
    for (uint k = 0; k < CHAINS; ++k) {
      const TYPE x = values[k];
      values[k] = STEP;
    }
  }
  for (uint k = 0; k < CHAINS; ++k) sum += values[k];
  out[ID] = (uint)sum;
}

// Lanes are STRIDE words apart, in SPAN words. A warp moves on by a fixed odd number of its rows.
#define PLACE ((((ID / WARP) * 7919 + r * 104729) * WARP + LANE) * STRIDE % SPAN)

kernel void read_words(ARGUMENTS) {
  uint sum = 0;
  EACH_ROUND sum += data[PLACE + zero * r];
  out[ID] = sum;
}

kernel void write_words(ARGUMENTS) { EACH_ROUND out[PLACE] = r; }

kernel void add_to_words(ARGUMENTS) { EACH_ROUND atomic_add(&out[PLACE], r); }

kernel void add_to_one_word(ARGUMENTS) {
  if (LANE == 0) EACH_ROUND atomic_add(out, r + ID);
}

kernel void copy(ARGUMENTS) { ((global uint4*)out)[ID] = ((global const uint4*)data)[ID]; }

// Every lane reads from the same bank.
kernel void read_local(ARGUMENTS) {
  volatile local uint words[WARP * BANKS + 8];
  uint sum = 0;
  EACH_ROUND sum += words[LANE * BANKS + r % 8];
  out[ID] = sum;
}

kernel void add_to_local(ARGUMENTS) {
  local uint words[WARP * BANKS + 8];
  EACH_ROUND atomic_add(&words[LANE * STRIDE + r % 8], ID);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[ID] = words[LANE];
}

constant uint table[WARP + 8] = {1, 2, 3};

kernel void read_constant(ARGUMENTS) {
  uint sum = 0;
  EACH_ROUND sum += table[LANE + (r + zero * r * r) % 8];
  out[ID] = sum;
}

kernel void barriers(ARGUMENTS) { EACH_ROUND barrier(CLK_LOCAL_MEM_FENCE); }

// Each read decides the next one's place. A run goes on from where the last one ended, so that a
// long enough SPAN is never in a cache.
kernel void chase(ARGUMENTS) {
  uint place = out[0] % SPAN;
  EACH_ROUND place = (place + STRIDE + data[place]) % SPAN;
  out[0] = place;
}

kernel void chase_local(ARGUMENTS) {
  local uint words[WARP];
  words[LANE] = LANE + zero;
  barrier(CLK_LOCAL_MEM_FENCE);
  uint place = LANE;
  EACH_ROUND place = words[place];
  out[ID] = place;
}
