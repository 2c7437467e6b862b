// The pull on each body of all the others, whose mass is in w. Each group reads every body once,
// a tile at a time.
kernel void nbody(global const float4* bodies, global float4* pulls, uint count) {
  local float4 tile[GROUP];
  const float3 here = bodies[get_global_id(0)].xyz;
  float3 pull = 0;
  for (uint start = 0; start < count; start += GROUP) {
    tile[get_local_id(0)] = bodies[start + get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint k = 0; k < GROUP; ++k) {
      const float3 way = tile[k].xyz - here;
      const float nearness = rsqrt(dot(way, way) + 0.01f);
      pull += tile[k].w * nearness * nearness * nearness * way;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  pulls[get_global_id(0)] = (float4)(pull / (float)count, 0);
}
