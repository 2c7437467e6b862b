typedef struct {
  float3 position;
  float3 velocity;
  float mass;
} Body;

typedef struct {
  float time_step;
  float softening;
} Settings;

// Moves each body under the pull of all the others.
kernel void advance(global const Body* before, global Body* after, Settings settings) {
  Body body = before[get_global_id(0)];
  float3 pull = 0;
  for (size_t other = 0; other < get_global_size(0); ++other) {
    const float3 way = before[other].position - body.position;
    const float nearness = rsqrt(dot(way, way) + settings.softening);
    pull += before[other].mass * nearness * nearness * nearness * way;
  }
  body.velocity += settings.time_step * pull;
  body.position += settings.time_step * body.velocity;
  after[get_global_id(0)] = body;
}
