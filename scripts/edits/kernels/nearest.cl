// The squared distance from each point to the nearest centre, as in k-means. A point is read
// once, and all work-items read the same centre at a time.
kernel void nearest(global const float2* points, constant float2* centres, global float* out) {
  const uint i = get_global_id(0);
  const float2 point = points[i];
  float least = INFINITY;
  for (uint k = 0; k < CENTRES; ++k) {
    const float2 way = centres[k] - point;
    least = fmin(least, dot(way, way));
  }
  out[i] = least;
}
