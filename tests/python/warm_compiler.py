"""Spares the tests the half second that a process of PoCL takes to load its built-in functions.

PoCL loads them only for a program that is not in its cache. A server that has them loaded builds
each program first, at the request of tests/layers/warm_compiler.cpp, and so fills that cache.

Run as a program, this serves the command that it is given.
"""

import contextlib
import ctypes
import os
import signal
import socket
import subprocess
import sys
import tempfile

from support import BUILD

LAYER = BUILD / "tests/libclperf_warm_compiler.so"
CL_DEVICE_TYPE_CPU = ctypes.c_uint64(2)
PR_SET_PDEATHSIG = 1


@contextlib.contextmanager
def serving():
    """Yields the environment variables that lead a process to the server."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/socket")
        listener.listen()
        command = [sys.executable, __file__]
        with subprocess.Popen(command, stdin=listener, stderr=subprocess.DEVNULL) as server:
            # If the server dies, requests are then refused and do not wait.
            listener.close()
            try:
                yield {"OPENCL_LAYERS": str(LAYER), "WARM_COMPILER": f"{folder}/socket"}
            finally:
                server.kill()


def _serve():
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    cl, handle = ctypes.CDLL("libOpenCL.so.1"), ctypes.c_void_p
    cl.clCreateContextFromType.restype = cl.clCreateProgramWithSource.restype = handle
    context = handle(cl.clCreateContextFromType(None, CL_DEVICE_TYPE_CPU, None, None, None))
    listener, built = socket.socket(fileno=sys.stdin.fileno()), set()
    while True:
        with listener.accept()[0] as client, client.makefile("rb") as stream:
            if (request := stream.read()) in built:
                continue
            built.add(request)
            source, options = request.split(b"\0")
            texts = ctypes.byref(ctypes.c_char_p(source))
            program = handle(cl.clCreateProgramWithSource(context, 1, texts, None, None))
            cl.clBuildProgram(program, 0, None, options, None, None)
            cl.clReleaseProgram(program)


if __name__ == "__main__":
    if not sys.argv[1:]:
        _serve()
    with serving() as settings:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | settings))
