// What the layer adds to a launch. Each run prints the least of many batches, so compare
//   cc -O2 scripts/layer_cost.c -o cost -lOpenCL
//   ./cost; clperf run -- ./cost
// over several runs. `./cost 10000` makes ten million launches instead, and prints its memory.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

static cl_command_queue queue;
static cl_kernel kernel;

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e6 * now.tv_sec + 1e-3 * now.tv_nsec;
}

// The least time for a launch, in batches of `launches` that end with a wait.
static double least(int batches, int launches, int turns) {
  const size_t one = 1;
  double best = 1e30;
  clSetKernelArg(kernel, 0, sizeof turns, &turns);
  for (int batch = 0; batch < batches; ++batch) {
    const double began = microseconds();
    for (int i = 0; i < launches; ++i) {
      clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL);
    }
    clFinish(queue);
    const double took = (microseconds() - began) / launches;
    best = took < best ? took : best;
  }
  return best;
}

static long peak_kib(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

int main(int count, char** words) {
  const char* source =
      "kernel void spin(int turns, global float* x) { float y = *x;"
      "  for (int i = 0; i < turns; ++i) { y = y * 0.5f + 1; } *x = y; }";
  cl_platform_id platforms[8];
  cl_uint found = 0;
  cl_device_id device = NULL;
  clGetPlatformIDs(8, platforms, &found);
  for (cl_uint i = 0; i < found && !device; ++i) {
    clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_GPU, 1, &device, NULL);
  }
  const int turns_in_100_us = device ? 46000 : 80000;
  if (!device && (!found || clGetDeviceIDs(*platforms, CL_DEVICE_TYPE_ALL, 1, &device, NULL))) {
    fputs("there is no GPU, and the first platform has no device\n", stderr);
    return 1;
  }
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 0, NULL, "", NULL, NULL);
  kernel = clCreateKernel(program, "spin", NULL);
  cl_mem x = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(float), &(float){1}, NULL);
  clSetKernelArg(kernel, 1, sizeof x, &x);
  if (count > 1) {
    least(100, 1000, 0);
    const long early = peak_kib();
    least(atoi(words[1]), 1000, 0);
    printf("peak memory: %ld KiB early on, and %ld at the end\n", early, peak_kib());
    return 0;
  }
  printf("empty kernel: %.2f us queued, %.2f us with a wait\n", least(500, 100, 0),
         least(20000, 1, 0));
  printf("longer kernel: %.2f us queued, %.2f us with a wait\n", least(20, 100, turns_in_100_us),
         least(2000, 1, turns_in_100_us));
  return 0;
}
