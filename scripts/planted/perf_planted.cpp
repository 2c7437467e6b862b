// A workload that has whichever regressions the name of its folder lists, as in "waits+comment".
#include <chrono>
#include <clperf/clperf.hpp>
#include <clperf/opencl.hpp>
#include <filesystem>
#include <vector>

namespace {

bool planted(const std::string& name) {
  const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path().filename();
  return ("+" + folder.string() + "+").find("+" + name + "+") != std::string::npos;
}

std::string source() {
  return std::string(planted("comment") ? "// Triples each value.\n" : "") +
         "kernel void triple(global const float* x, global float* y, float one) {\n"
         "  float v = x[get_global_id(0)];\n"
         "#pragma unroll\n" +
         (planted("source") ? "  for (int i = 0; i < 48; ++i) v *= one;\n"
                            : "  for (int i = 0; i < 12; ++i) v *= one;\n") +
         "  y[get_global_id(0)] = 3 * v;\n}\n";
}

void spin_for(std::chrono::microseconds time) {
  for (const auto end = std::chrono::steady_clock::now() + time;
       std::chrono::steady_clock::now() < end;) {
  }
}

void body(clperf::state& state) {
  const std::size_t n = state.size();
  const auto x = state.random<float>(n);
  const auto device_x = state.upload(x);
  const auto device_y = state.output<float>(n);
  const auto spare = state.scratch(clperf::type_of<float>, 4 * n);
  const std::vector<float> zeros(4 * n);
  const auto kernel = state.build("triple", source(), planted("options") ? "-cl-opt-disable" : "")
                          ->kernel("triple");
  const bool launches = planted("launches"), transfers = planted("transfers"),
             allocations = planted("allocations");
  const bool builds = planted("builds"), waits = planted("waits"), host = planted("host"),
             pieces = planted("pieces");
  const clperf::launch_range range(n, planted("geometry") ? 1 : 256);
  cl_command_queue queue = clperf::queue_of(state);
  state.measure([&] {
    if (builds) {
      state.build("again", source());
    }
    for (int i = 0; allocations && i < 40; ++i) {
      clReleaseMemObject(clCreateBuffer(clperf::context_of(state), CL_MEM_COPY_HOST_PTR,
                                        n * sizeof(float), const_cast<float*>(zeros.data()),
                                        nullptr));
    }
    const std::size_t parts = pieces ? 512 : 1;
    const std::size_t bytes = (transfers ? 4 * n : n / 16) * sizeof(float) / parts;
    for (std::size_t i = 0; i < (transfers ? 6 : parts); ++i) {
      clEnqueueWriteBuffer(queue, clperf::mem_of(spare), CL_FALSE, 0, bytes, zeros.data(), 0,
                           nullptr, nullptr);
    }
    for (int i = 0; i < (launches ? 96 : 32); ++i) {
      kernel.launch(range, device_x, device_y, 1.0F);
      if (waits) {
        clFinish(queue);
      }
    }
    if (host) {
      spin_for(std::chrono::microseconds(2000));
    }
  });
  state.verify(device_y, [&](std::size_t i) { return 3.0 * x[i]; });
}

}  // namespace

int main(int argc, char** argv) {
  return clperf::run({.name = "planted", .types = {{clperf::type_of<float>, body}}}, argc, argv);
}
