// The steps that each point takes to escape, up to 256. It reads no memory.
// Contraction is off, so that an edit cannot change the rounding and with it a count.
#pragma OPENCL FP_CONTRACT OFF
kernel void mandelbrot(global uint* out, uint side, float spacing) {
  const uint x = get_global_id(0), y = get_global_id(1);
  const float2 c = (float2)(x * spacing - 2.25f, y * spacing - 1.5f);
  float2 z = 0;
  uint steps = 0;
  while (steps < 256 && z.x * z.x + z.y * z.y < 4) {
    z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    ++steps;
  }
  out[y * side + x] = steps;
}
