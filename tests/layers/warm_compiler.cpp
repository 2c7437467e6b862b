// An OpenCL layer that has tests/python/warm_compiler.py build each program first. The driver's own
// build then finds it in PoCL's cache. Whatever goes wrong here only costs that time again.
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "entry.hpp"

namespace {

const cl_icd_dispatch* driver = nullptr;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// The server closes the connection when it has finished.
void ask_server(const std::string& request) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  variable("WARM_COMPILER").copy(address.sun_path, sizeof(address.sun_path) - 1);
  const int server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connect(server, reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0) {
    send(server, request.data(), request.size(), MSG_NOSIGNAL);
    shutdown(server, SHUT_WR);
    char nothing = 0;
    recv(server, &nothing, 1, 0);
  }
  close(server);
}

cl_int build(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
             void (*notify)(cl_program, void*), void* data) {
  size_t size = 0;
  driver->clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, nullptr, &size);
  if (size > 1 && variable("POCL_KERNEL_CACHE") != "0") {
    std::string request(size, '\0');
    driver->clGetProgramInfo(program, CL_PROGRAM_SOURCE, size, request.data(), nullptr);
    request += options != nullptr ? options : "";
    const std::string extra = variable("POCL_EXTRA_BUILD_FLAGS");
    ask_server(extra.empty() ? request : request + ' ' + extra);
  }
  return driver->clBuildProgram(program, count, devices, options, notify, data);
}

}  // namespace

cl_icd_dispatch calls_over(const cl_icd_dispatch* below) {
  driver = below;
  cl_icd_dispatch layer = *driver;
  layer.clBuildProgram = build;
  return layer;
}
