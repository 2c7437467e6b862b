#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "clperf/buffer.hpp"

namespace clperf {

/// Preprocessor definitions for a kernel build.
using defines = std::map<std::string, std::string>;

/// A launch of one to three dimensions. A `local` of 0 leaves the work-group size to the driver.
struct launch_range {
  launch_range(std::size_t global_size, std::size_t local_size = 0)
      : global{global_size, 1, 1}, local{local_size, 1, 1} {}
  /// `local_sizes` is empty, or as long as `global_sizes`.
  static launch_range of(const std::vector<std::size_t>& global_sizes,
                         const std::vector<std::size_t>& local_sizes = {});

  unsigned dimensions = 1;
  std::array<std::size_t, 3> global;
  std::array<std::size_t, 3> local;
  /// The id of the first work-item.
  std::array<std::size_t, 3> offset{};
};

/// The argument for a parameter in local memory.
struct local_memory {
  std::size_t bytes;
};

struct kernel_parameter {
  std::string name;
  std::string type;   ///< Such as "float4*". Empty if the driver does not say.
  std::string space;  ///< "global", "constant", "local" or "private"
};

class kernel {
 public:
  class implementation {
   public:
    virtual ~implementation() = default;
    virtual void set_argument(unsigned index, const void* value, std::size_t bytes) = 0;
    virtual void enqueue(const launch_range& range) = 0;
    virtual std::size_t max_work_group() = 0;
    /// Names and types need the build option -cl-kernel-arg-info.
    virtual std::vector<kernel_parameter> parameters() = 0;
    /// The `cl_kernel`.
    virtual void* handle() { return nullptr; }
  };

  explicit kernel(std::shared_ptr<implementation> built) : built_(std::move(built)) {}

  /// Enqueues the kernel. Arguments are buffers, `local_memory`, or scalars of exactly the
  /// parameter's size. Throws `unsupported` if the work-group is too large for the device.
  template <typename... Arguments>
  void launch(const launch_range& range, const Arguments&... arguments) const {
    [[maybe_unused]] unsigned index = 0;
    (set_argument(index++, arguments), ...);
    built_->enqueue(range);
  }

  /// This kernel's own limit, which can be below the device's.
  [[nodiscard]] std::size_t max_work_group() const { return built_->max_work_group(); }
  /// For arguments that are known only at run time.
  [[nodiscard]] implementation& untyped() const { return *built_; }

 private:
  template <typename T>
  void set_argument(unsigned index, const T& argument) const {
    if constexpr (std::is_base_of_v<any_buffer, T>) {
      const void* handle = argument.handle();
      built_->set_argument(index, &handle, sizeof(handle));
    } else if constexpr (std::is_same_v<T, local_memory>) {
      built_->set_argument(index, nullptr, argument.bytes);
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
  virtual std::vector<std::string> kernel_names() { return {}; }
};

}  // namespace clperf
