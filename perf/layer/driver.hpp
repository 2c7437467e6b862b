#pragma once

#include <CL/cl_layer.h>

#include <cstring>
#include <mutex>
#include <string>

namespace clperf::layer {

/// What lies below this layer.
inline cl_icd_dispatch driver{};

/// Guards the layer's tables. It is never held during a call to the driver, which may call back.
inline std::mutex tables;

/// The one T of this process. It is never destroyed, since programs use OpenCL while they exit.
template <typename T>
T& lasting() {
  static T& only = *new T;
  return only;
}

/// The answer of a clGet...Info function, or zero.
template <typename T>
T info(auto query, auto... subject) {
  T value{};
  query(subject..., sizeof(T), &value, nullptr);  // NOLINT(bugprone-sizeof-expression)
  return value;
}

std::string text_info(auto query, auto... subject) {
  std::size_t size = 0;
  query(subject..., 0, nullptr, &size);
  std::string text(size, '\0');
  query(subject..., size, text.data(), nullptr);
  return text.substr(0, text.find('\0'));
}

/// Answers a query in the way of every clGet...Info function.
inline cl_int answer(const void* data, std::size_t bytes, std::size_t room, void* value,
                     std::size_t* size) {
  if (value != nullptr && room < bytes) {
    return CL_INVALID_VALUE;
  }
  if (value != nullptr && bytes > 0) {
    std::memcpy(value, data, bytes);
  }
  if (size != nullptr) {
    *size = bytes;
  }
  return CL_SUCCESS;
}

/// Each puts its functions into the layer's table.
void hook_calls(cl_icd_dispatch& table);
void hook_memory(cl_icd_dispatch& table);
void hook_extensions(cl_icd_dispatch& table);
void hook_programs(cl_icd_dispatch& table);
void hook_queues(cl_icd_dispatch& table);
void hook_devices(cl_icd_dispatch& table);
void hook_disguise(cl_icd_dispatch& table);
void hook_capture(cl_icd_dispatch& table);
void hook_digests(cl_icd_dispatch& table);

}  // namespace clperf::layer
