// Kernels as people first write them: scalar, one element a work-item, with no hints. Each is fast
// only if the compiler or the runtime does one thing well, so do not tune them. The host defines
// the name of the one to build, in capitals, and pads the launch to whole groups of GROUP.

#define FOUR_TIMES(step) step step step step

#ifdef VECTORISE
// One long chain with no loop in it: only running work-items side by side can speed it up.
kernel void vectorise(global const float* x, global float* y) {
  const float v = x[get_global_id(0)];
  float sum = 0;
  FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(sum = (sum + 1) * v;)))
  y[get_global_id(0)] = sum;
}
#endif

#ifdef UNROLL
// A filter whose weights become constants once its short loops are unrolled.
kernel void unroll(global const float* x, global float* y) {
  const size_t i = get_global_id(0);
  float sum = 0;
  for (int row = 0; row < 4; ++row) {
    for (int column = 0; column < 4; ++column) {
      sum += x[i + 4 * row + column] * (1.0F / (1 + row + column));
    }
  }
  y[i] = sum;
}
#endif

#ifdef PRIVATE
// The median of five, by sorting an array that ought to end up in registers.
kernel void private_array(global const float* x, global float* y) {
  float window[5];
  for (int k = 0; k < 5; ++k) {
    window[k] = x[get_global_id(0) + k];
  }
  for (int pass = 0; pass < 4; ++pass) {
    for (int k = 0; k < 4; ++k) {
      const float a = window[k];
      const float b = window[k + 1];
      window[k] = a < b ? a : b;
      window[k + 1] = a < b ? b : a;
    }
  }
  y[get_global_id(0)] = window[2];
}
#endif

#ifdef BARRIERS
// The running sums of each group, by Hillis and Steele's doubling in local memory.
kernel void barriers(global const uint* x, global uint* y) {
  local uint sums[GROUP];
  const uint id = get_local_id(0);
  sums[id] = x[get_global_id(0)];
  for (uint distance = 1; distance < GROUP; distance *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint earlier = id >= distance ? sums[id - distance] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[id] += earlier;
  }
  y[get_global_id(0)] = sums[id];
}
#endif

#ifdef ATOMICS
// A histogram of 16 bins, counted in local memory and then added up in global memory.
kernel void atomics(global const uint* x, global uint* bins) {
  local uint own[16];
  for (uint bin = get_local_id(0); bin < 16; bin += GROUP) {
    own[bin] = 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_inc(&own[x[get_global_id(0)] % 16]);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint bin = get_local_id(0); bin < 16; bin += GROUP) {
    atomic_add(&bins[bin], own[bin]);
  }
}
#endif

#ifdef BRANCHES
// Branches that no predictor can learn, and that are cheap enough to turn into selections.
kernel void branches(global const uint* x, global uint* y) {
  uint v = x[get_global_id(0)];
  FOUR_TIMES(FOUR_TIMES(if (v % 2 == 0) { v /= 2; } else if (v % 8 < 4) { v = 3 * v + 1; } else {
    v = (v >> 3) ^ (v << 5);
  }))
  y[get_global_id(0)] = v;
}
#endif

#ifdef MATHS
// The driver's library of built-in functions, at full precision.
kernel void maths(global const float* x, global float* y) {
  const float v = x[get_global_id(0)];
  y[get_global_id(0)] = exp(v) + sin(v) + log(v + 1) + sqrt(v);
}
#endif

#ifdef IMAGES
// Each pixel's channels, summed with those of its four neighbours. The sampler repeats the edge.
kernel void images(read_only image2d_t image, global float* y) {
  const sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
  const int width = get_image_width(image);
  const int2 at = (int2)(get_global_id(0) % width, get_global_id(0) / width);
  const float4 sum = read_imagef(image, edge, at) + read_imagef(image, edge, at - (int2)(1, 0)) +
                     read_imagef(image, edge, at + (int2)(1, 0)) +
                     read_imagef(image, edge, at - (int2)(0, 1)) +
                     read_imagef(image, edge, at + (int2)(0, 1));
  y[get_global_id(0)] = sum.x + sum.y + sum.z + sum.w;
}
#endif

#ifdef DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
// Four of Heron's steps towards the square root of 1 + x, each with a division.
kernel void doubles(global const double* x, global double* y) {
  const double square = 1 + x[get_global_id(0)];
  double root = 1;
  FOUR_TIMES(root = (root + square / root) / 2;)
  y[get_global_id(0)] = root;
}
#endif

#ifdef HALF
// Conversions from and to half precision, which every device has even without cl_khr_fp16.
kernel void halves(global const half* x, global half* y) {
  const size_t i = get_global_id(0);
  vstore_half_rte(vload_half(i, x) * vload_half(i + 1, x), i, y);
}
#endif
