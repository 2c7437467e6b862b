// The kernels of examples/denoise under a host that starts quickly, so that an audit on a GPU takes
// minutes. Run it beside denoise.cl: cc -O2 denoise.c -o denoise -lOpenCL; ./denoise PASSES
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

static float row[1 << 12];
static char source[1 << 12];

int main(int count, char** words) {
  const int side = sizeof row / sizeof *row, radius = 2;
  const float edge = 0.5f;
  const size_t square[] = {side, side}, pixels = square[0] * square[1];
  cl_platform_id platforms[8];
  cl_uint found = 0;
  cl_device_id device = NULL;
  clGetPlatformIDs(8, platforms, &found);
  for (cl_uint i = 0; i < found && !device; ++i) {
    clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_GPU, 1, &device, NULL);
  }
  FILE* file = fopen("denoise.cl", "r");
  if (count != 2 || !device || !file || !fread(source, 1, sizeof source - 1, file)) {
    fputs("it needs a count of passes, a GPU and denoise.cl\n", stderr);
    return 1;
  }
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &(const char*){source}, NULL, NULL);
  cl_int failed = clBuildProgram(program, 0, NULL, "", NULL, NULL);
  cl_kernel blur = clCreateKernel(program, "blur", NULL);
  cl_kernel blend = clCreateKernel(program, "blend", NULL);
  cl_mem picture = clCreateBuffer(context, 0, side * sizeof row, NULL, NULL);
  cl_mem blurred = clCreateBuffer(context, 0, side * sizeof row, NULL, NULL);
  for (int x = 0; x < side; ++x) {
    row[x] = x * 37 % 101 / 100.0f;
  }
  failed |= clEnqueueFillBuffer(queue, picture, row, 128, 0, side * sizeof row, 0, NULL, NULL);
  clSetKernelArg(blur, 0, sizeof picture, &picture);
  clSetKernelArg(blur, 1, sizeof blurred, &blurred);
  clSetKernelArg(blur, 2, sizeof side, &side);
  clSetKernelArg(blur, 3, sizeof radius, &radius);
  clSetKernelArg(blend, 0, sizeof blurred, &blurred);
  clSetKernelArg(blend, 1, sizeof picture, &picture);
  clSetKernelArg(blend, 2, sizeof edge, &edge);
  for (int pass = atoi(words[1]); pass > 0; --pass) {
    failed |= clEnqueueNDRangeKernel(queue, blur, 2, NULL, square, NULL, 0, NULL, NULL);
    failed |= clEnqueueNDRangeKernel(queue, blend, 1, NULL, &pixels, NULL, 0, NULL, NULL);
    clFinish(queue);
  }
  failed |= clEnqueueReadBuffer(queue, picture, CL_TRUE, 0, sizeof row, row, 0, NULL, NULL);
  printf("%.9g\n", row[side / 2]);
  return failed != CL_SUCCESS;
}
