"""A PyOpenCL program with a kernel that takes every kind of argument, and one that takes SVM."""

from pathlib import Path

import numpy as np
import pyopencl as cl

SOURCE = """
#include "made/types.h"
kernel void every(read_only image2d_t picture, sampler_t sampler, write_only image2d_t copy,
                  Tint tint, global const Tint* tints, local float* scratch, global real* whole,
                  global const real* part, global int* once, global int* again, global float* none,
                  float2 shift, int n) {
  const int i = get_global_id(0), own = get_local_id(0);
  const float4 pixel = read_imagef(picture, sampler, (float2)(i, 1) + shift);
  write_imagef(copy, (int2)(i, 0), pixel);
  scratch[own] = pixel.x * tint.gain + tints[i].level + SCALE;
  barrier(CLK_LOCAL_MEM_FENCE);
  whole[i] = scratch[3 - own] + part[i];
  once[i] += n;
  again[i] *= none ? 0 : 3;
}
kernel void shared(global int* y) { y[0] = 1; }
"""
Path("headers/made").mkdir(parents=True, exist_ok=True)
Path("headers/made/types.h").write_text(
    "typedef float real;\ntypedef struct { char level; float gain; } Tint;\n"
)
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE).build(["-I", "headers", "-DSCALE=2"])


def buffer(values, flags=0):
    return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR | flags, hostbuf=values)


pixels = np.random.default_rng(1).integers(0, 255, (3, 12, 4), np.uint8)
rgba = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNORM_INT8)
picture, copy = (
    cl.create_image(context, cl.mem_flags.COPY_HOST_PTR, rgba, (12, 3), hostbuf=pixels)
    for _ in range(2)
)
sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.LINEAR)
tints = np.array([(i, 0.5) for i in range(12)], np.dtype("i1,f4", align=True))
whole = buffer(np.arange(1024, dtype=np.float32))
counts = buffer(np.arange(12, dtype=np.int32), cl.mem_flags.HOST_NO_ACCESS)
arguments = [picture, sampler, copy, tints[5], buffer(tints), cl.LocalMemory(16), whole]
arguments += [whole.get_sub_region(2048, 64), counts, counts, None, np.float32([0.25, 0.1])]
kernel = cl.Kernel(program, "every")
for n in (1, 2):
    go = cl.UserEvent(context)
    kernel(queue, (8,), (4,), *arguments, np.int32(n), global_offset=(4,), wait_for=[go])
    go.set_status(cl.command_execution_status.COMPLETE)
    queue.finish()
program.shared(queue, (1,), None, cl.SVM(cl.csvm_empty(context, 4, np.int32))).wait()
