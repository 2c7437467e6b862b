"""A PyOpenCL program that has whichever regressions its arguments name."""

import sys
import time

import numpy as np
import pyopencl as cl

PLANTED = set(sys.argv[1:])
COUNT = 1 << 20
SOURCE = f"""{"// Smooths, then halves." if "comment" in PLANTED else ""}
kernel void smooth(global const float* x, global float* y, float one) {{
  float v = x[get_global_id(0)];
#pragma unroll
  for (int i = 0; i < {12 if "source" in PLANTED else 4} * ROUNDS; ++i) v *= one;
  y[get_global_id(0)] = v;
}}
kernel void halve(global const float* x, global float* y) {{
  y[get_global_id(0)] = x[get_global_id(0)] / 2;
}}"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
rounds = 24 if "options" in PLANTED else 8
program = cl.Program(context, SOURCE).build([f"-DROUNDS={rounds}"])
smooth, halve = program.smooth, program.halve
values = np.arange(COUNT, dtype=np.float32)
x, y, z = (cl.Buffer(context, cl.mem_flags.READ_WRITE, values.nbytes) for _ in range(3))
cl.enqueue_copy(queue, x, values)
for _ in range(20):
    for _ in range(30 if "transfers" in PLANTED else 0):
        cl.enqueue_copy(queue, x, values, is_blocking=False)
    for _ in range(30 if "launches" in PLANTED else 8):
        smooth(queue, (COUNT,), (1 if "geometry" in PLANTED else 256,), x, y, np.float32(1))
    halve(queue, (COUNT,), None, y, z)
    queue.finish()
    time.sleep(0.02 if "host" in PLANTED else 0)
cl.enqueue_copy(queue, values, z)
print(values.sum(dtype=np.float64))
