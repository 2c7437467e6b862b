"""An ordinary PyOpenCL script, which knows nothing of clperf: denoise.py RADIUS OUTPUT.npy"""

import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

SIDE, PASSES = 512, 20

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
program = cl.Program(context, Path(__file__).with_suffix(".cl").read_text()).build()
blur, blend = cl.Kernel(program, "blur"), cl.Kernel(program, "blend")

pixels = np.random.default_rng(1).random((SIDE, SIDE), np.float32)
picture = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=pixels)
blurred = cl.Buffer(context, cl.mem_flags.READ_WRITE, pixels.nbytes)
for _ in range(PASSES):
    blur(queue, (SIDE, SIDE), None, picture, blurred, np.int32(SIDE), np.int32(sys.argv[1]))
    blend(queue, (SIDE * SIDE,), None, blurred, picture, np.float32(0.5))
    queue.finish()
cl.enqueue_copy(queue, pixels, picture)
np.save(sys.argv[2], pixels)
