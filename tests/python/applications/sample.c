// An OpenCL program that knows nothing of clperf: sample SCENE [NUMBER]. It builds sample.cl from
// the current folder, and ends with 1 if OpenCL does not behave as it should.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(condition)                                  \
  if (!(condition)) {                                       \
    fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
    exit(1);                                                \
  }

enum { COUNT = 4096 };
static cl_device_id device;
static long number = 1;

struct setup {
  cl_context context;
  cl_command_queue queue;
  cl_program program;
  cl_mem data;
};

static char* contents(const char* path, size_t* size) {
  FILE* file = fopen(path, "rb");
  char* text = file ? calloc(1, 1 << 22) : NULL;
  *size = file ? fread(text, 1, 1 << 22, file) : 0;
  return text;
}

static void save(const char* path, const void* data, size_t size) {
  FILE* file = fopen(path, "wb");
  REQUIRE(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

static cl_program from_source(cl_context context) {
  size_t size;
  const char* text = contents("sample.cl", &size);
  REQUIRE(text);
  return clCreateProgramWithSource(context, 1, &text, &size, NULL);
}

// With CACHE set it keeps the binary in that file, and with ONLY_BINARY it has nothing else.
static cl_program built(cl_context context) {
  const char* cache = getenv("CACHE");
  size_t size = 0;
  unsigned char* binary = cache ? (unsigned char*)contents(cache, &size) : NULL;
  cl_program program = binary ? clCreateProgramWithBinary(context, 1, &device, &size,
                                                          (const unsigned char**)&binary, 0, 0)
                              : NULL;
  REQUIRE(program || !getenv("ONLY_BINARY"));
  const int was_cached = program != NULL;
  program = program ? program : from_source(context);
  REQUIRE(clBuildProgram(program, 0, NULL, "-DSTEP=1", NULL, NULL) == CL_SUCCESS);
  if (cache && !was_cached) {
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    binary = malloc(size);
    clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL);
    save(cache, binary, size);
  }
  return program;
}

static struct setup begin(void) {
  static const float zeros[COUNT];
  struct setup made = {clCreateContext(NULL, 1, &device, NULL, NULL, NULL)};
  made.queue = clCreateCommandQueue(made.context, device, 0, NULL);
  made.program = built(made.context);
  made.data = clCreateBuffer(made.context, CL_MEM_READ_WRITE, sizeof zeros, NULL, NULL);
  clEnqueueWriteBuffer(made.queue, made.data, CL_FALSE, 0, sizeof zeros, zeros, 0, NULL, NULL);
  return made;
}

static cl_kernel kernel_of(struct setup on, const char* name) {
  cl_kernel kernel = clCreateKernel(on.program, name, NULL);
  REQUIRE(kernel && clSetKernelArg(kernel, 0, sizeof on.data, &on.data) == CL_SUCCESS);
  return kernel;
}

static void launch(cl_command_queue queue, cl_kernel kernel, size_t items, cl_event* event) {
  const size_t group = 16;
  REQUIRE(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, event));
}

void ponder(void) {
  for (volatile long turn = 0; turn < 600000000; ++turn) {
  }
}

// NUMBER passes of every kernel in the file, with a wait after each.
static void* passes(void* unused) {
  struct setup on = begin();
  cl_kernel kernels[8];
  cl_uint count = 0;
  clCreateKernelsInProgram(on.program, 8, kernels, &count);
  for (long pass = 0; pass < number; ++pass) {
    for (cl_uint i = 0; i < count; ++i) {
      clSetKernelArg(kernels[i], 0, sizeof on.data, &on.data);
      launch(on.queue, kernels[i], COUNT, NULL);
    }
    if (access("leak", F_OK) == 0) {
      clCreateBuffer(on.context, CL_MEM_READ_WRITE, 1 << 20, NULL, NULL);
    }
    clFinish(on.queue);
  }
  if (access("ponder", F_OK) == 0) {
    ponder();
  }
  float result[COUNT];
  clEnqueueReadBuffer(on.queue, on.data, CL_TRUE, 0, sizeof result, result, 0, NULL, NULL);
  save("out.raw", result, sizeof result);
  printf("first: %g\n", result[0]);
  return unused;
}

static void* idle(void* unused) {
  for (;;) {
    usleep(1000);
  }
  return unused;
}

static void* busy(void* unused) {
  for (volatile int forever = 1; forever;) {
  }
  return unused;
}

static atomic_int called;
static void callback(cl_event event, cl_int status, void* data) { called = 1; }

static void unnoticed(void) {
  struct setup on = begin();
  const cl_queue_properties asked[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
  const cl_queue_properties plain[] = {CL_QUEUE_PROPERTIES, 0, 0};
  cl_command_queue queues[] = {
      on.queue, clCreateCommandQueueWithProperties(on.context, device, NULL, NULL),
      clCreateCommandQueueWithProperties(on.context, device, plain, NULL),
      clCreateCommandQueueWithProperties(on.context, device, asked, NULL)};
  for (int i = 0; i < 4; ++i) {
    const int profiles = i == 3;
    cl_command_queue_properties bits;
    clGetCommandQueueInfo(queues[i], CL_QUEUE_PROPERTIES, sizeof bits, &bits, NULL);
    REQUIRE(bits == (profiles ? CL_QUEUE_PROFILING_ENABLE : 0));
    size_t size = 1;
    clGetCommandQueueInfo(queues[i], CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &size);
    REQUIRE(size == (i < 2 ? 0 : sizeof plain));

    cl_event event;
    called = 0;
    launch(queues[i], kernel_of(on, "add"), COUNT, &event);
    clSetEventCallback(event, CL_COMPLETE, callback, NULL);
    REQUIRE(clWaitForEvents(1, &event) == CL_SUCCESS);
    while (!called) {
    }
    cl_ulong end;
    REQUIRE(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL) ==
            (profiles ? CL_SUCCESS : CL_PROFILING_INFO_NOT_AVAILABLE));
    REQUIRE(clReleaseEvent(event) == CL_SUCCESS);
  }
  const size_t items = 17, group = 16;
  REQUIRE(clEnqueueNDRangeKernel(on.queue, kernel_of(on, "add"), 1, NULL, &items, &group, 0, NULL,
                                 NULL) == CL_INVALID_WORK_GROUP_SIZE);
}

static void linked(void) {
  struct setup on = begin();
  const char* texts[] = {"#include \"twice.h\"\nkernel void linked(global float* y) {\n"
                         "  y[get_global_id(0)] = twice(SEED);\n}\n",
                         "float twice(float x) { return FACTOR * x; }", "float twice(float x);"};
  const char *options[] = {"-DSEED=21", "-DFACTOR=2"}, *name = "twice.h";
  cl_program units[3];
  for (int i = 2; i >= 0; --i) {
    units[i] = clCreateProgramWithSource(on.context, 1, &texts[i], NULL, NULL);
    REQUIRE(i == 2 || !clCompileProgram(units[i], 0, 0, options[i], 1, &units[2], &name, 0, 0));
  }
  on.program = clLinkProgram(on.context, 0, NULL, "", 2, units, NULL, NULL, NULL);
  launch(on.queue, kernel_of(on, "linked"), COUNT, NULL);
  clFinish(on.queue);
}

// NUMBER small launches with hardly a wait, in ever new sizes. Prints the memory that it grew by.
static void flood(void) {
  struct setup on = begin();
  cl_kernel kernel = kernel_of(on, "add");
  struct rusage early, late;
  for (long i = 0; i < number; ++i) {
    launch(on.queue, kernel, 16 * (1 + i % 64), NULL);
    if (i % 1000 == 999) {
      clFinish(on.queue);
    }
    if (i == number / 10) {
      getrusage(RUSAGE_SELF, &early);
    }
  }
  clFinish(on.queue);
  getrusage(RUSAGE_SELF, &late);
  printf("grew by %ld KiB\n", late.ru_maxrss - early.ru_maxrss);
}

// NUMBER replays of a command buffer that holds one launch.
static void replays(cl_platform_id platform) {
  struct setup on = begin();
  const size_t items = COUNT;
#define EXTENSION(type, name) ((type(*)())clGetExtensionFunctionAddressForPlatform(platform, name))
  void* commands = EXTENSION(void*, "clCreateCommandBufferKHR")(1, &on.queue, NULL, NULL);
  REQUIRE(!EXTENSION(cl_int, "clCommandNDRangeKernelKHR")(
      commands, NULL, NULL, kernel_of(on, "add"), 1, NULL, &items, NULL, 0, NULL, NULL, NULL));
  REQUIRE(!EXTENSION(cl_int, "clFinalizeCommandBufferKHR")(commands));
  for (long i = 0; i < number; ++i) {
    REQUIRE(!EXTENSION(cl_int, "clEnqueueCommandBufferKHR")(0, NULL, commands, 0, NULL, NULL));
    clFinish(on.queue);
  }
}

// Does without the device if the kernels do not build.
static void optional(void) {
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  if (clBuildProgram(from_source(context), 0, NULL, "-DSTEP=1", NULL, NULL) == CL_SUCCESS) {
    passes(NULL);
  }
}

int main(int count, char** words) {
  const char* scene = words[1];
  number = count > 2 ? atol(words[2]) : 1;
  cl_platform_id platforms[8];
  cl_uint found = 0;
  clGetPlatformIDs(8, platforms, &found);
  // The child inherits the loaded layer, and leaves without running any exit handler.
  const pid_t child = strcmp(scene, "fork") == 0 ? fork() : -1;
  for (cl_uint i = 0; i < found && !device; ++i) {
    clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL);
  }
  if (strcmp(scene, "second") == 0) {
    cl_device_id both[2] = {0};
    clGetDeviceIDs(platforms[0], CL_DEVICE_TYPE_CPU, 2, both, NULL);
    device = both[1];
  }
  REQUIRE(device);
  pthread_t threads[3];
  if (strcmp(scene, "threads") == 0) {
    for (int i = 0; i < 3; ++i) {
      pthread_create(&threads[i], NULL, passes, NULL);
    }
    for (int i = 0; i < 3; ++i) {
      pthread_join(threads[i], NULL);
    }
  } else if (strcmp(scene, "unnoticed") == 0) {
    unnoticed();
  } else if (strcmp(scene, "linked") == 0) {
    linked();
  } else if (strcmp(scene, "replays") == 0) {
    cl_platform_id platform;
    clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    replays(platform);
  } else if (strcmp(scene, "optional") == 0) {
    optional();
  } else if (strcmp(scene, "flood") == 0) {
    flood();
  } else if (strcmp(scene, "looks") != 0) {
    if (strcmp(scene, "busy") == 0 || strcmp(scene, "idle") == 0) {
      pthread_create(threads, NULL, scene[0] == 'b' ? busy : idle, NULL);
    }
    passes(NULL);
  }
  if (child == 0) {
    _exit(0);
  }
  wait(NULL);
  return 0;
}
