// A bilateral filter: it blurs, but keeps edges, since unlike neighbours get little weight.
kernel void smooth(read_only image2d_t source, write_only image2d_t target, sampler_t sampler,
                   float sharpness) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  const float4 centre = read_imagef(source, sampler, at);
  float4 sum = 0;
  float weights = 0;
  for (int dy = -RADIUS; dy <= RADIUS; ++dy) {
    for (int dx = -RADIUS; dx <= RADIUS; ++dx) {
      const float4 near = read_imagef(source, sampler, at + (int2)(dx, dy));
      const float4 step = near - centre;
      const float weight = exp(-0.5f * (dx * dx + dy * dy) / RADIUS - sharpness * dot(step, step));
      sum += weight * near;
      weights += weight;
    }
  }
  write_imagef(target, at, sum / weights);
}
