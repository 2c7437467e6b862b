#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "clperf/buffer.hpp"

namespace clperf {

/// Preprocessor definitions for a kernel build.
using defines = std::map<std::string, std::string>;

/// A one-dimensional launch. A `local` of 0 leaves the work-group size to the driver.
struct launch_range {
  launch_range(std::size_t global_size, std::size_t local_size = 0)
      : global(global_size), local(local_size) {}

  std::size_t global;
  std::size_t local;
};

class kernel {
 public:
  class implementation {
   public:
    virtual ~implementation() = default;
    virtual void set_argument(unsigned index, const void* value, std::size_t bytes) = 0;
    virtual void enqueue(launch_range range) = 0;
    virtual std::size_t max_work_group() = 0;
  };

  explicit kernel(std::shared_ptr<implementation> built) : built_(std::move(built)) {}

  /// Enqueues the kernel. Arguments are buffers, or scalars of exactly the parameter's size.
  template <typename... Arguments>
  void launch(launch_range range, const Arguments&... arguments) const {
    [[maybe_unused]] unsigned index = 0;
    (set_argument(index++, arguments), ...);
    built_->enqueue(range);
  }

  /// This kernel's own limit, which can be below the device's.
  [[nodiscard]] std::size_t max_work_group() const { return built_->max_work_group(); }

 private:
  template <typename T>
  void set_argument(unsigned index, const T& argument) const {
    if constexpr (std::is_base_of_v<any_buffer, T>) {
      const void* handle = argument.handle();
      built_->set_argument(index, &handle, sizeof(handle));
    } else {
      static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>);
      built_->set_argument(index, &argument, sizeof(T));
    }
  }

  std::shared_ptr<implementation> built_;
};

/// One built `.cl` file.
class program {
 public:
  virtual ~program() = default;
  virtual clperf::kernel kernel(const std::string& name) = 0;
};

}  // namespace clperf
