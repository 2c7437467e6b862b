// One weighted Jacobi sweep for Poisson's equation. It is launched on the inner points alone, so the
// border keeps its values.
kernel void sweep(global const float* u, global float* next, global const float* load, int width,
                  float weight) {
  const size_t at = get_global_id(1) * width + get_global_id(0);
  const float around = u[at - 1] + u[at + 1] + u[at - width] + u[at + width];
  next[at] = mix(u[at], 0.25f * (around + load[at]), weight);
}
