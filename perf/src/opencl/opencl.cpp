#include "opencl/opencl.hpp"

#include <fmt/core.h>

#include <boost/compute/buffer.hpp>
#include <cstring>
#include <vector>

#include "host/host.hpp"
#include "opencl/clock_probe.hpp"
#include "opencl/images.hpp"
#include "opencl/opencl_program.hpp"
#include "opencl/opencl_queue.hpp"

namespace clperf {
namespace {

namespace compute = boost::compute;
using queue_pointer = std::shared_ptr<timed_queue>;

// Reading leaves clean lines, so the next trial does not pay for writing them back.
constexpr const char* eviction_source = R"(
kernel void evict(global uint* ballast) {
  if (ballast[get_global_id(0) * 8] == 0) ballast[0] = 1;
})";
constexpr std::size_t eviction_stride = 32;

// After a fill, or a write to a part of a buffer, Oclgrind takes all of it for uninitialised.
bool is_simulated(timed_queue& queue) {
  return queue.raw().get_device().name().starts_with("Oclgrind");
}

class device_memory final : public memory {
 public:
  device_memory(queue_pointer queue, std::size_t bytes, bool on_host) : queue_(std::move(queue)) {
    if (on_host) {
      pages_.emplace(bytes);
    }
    buffer_ = compute::buffer(queue_->raw().get_context(), bytes,
                              CL_MEM_READ_WRITE | (on_host ? CL_MEM_USE_HOST_PTR : 0),
                              on_host ? pages_->data() : nullptr);
  }
  device_memory(const std::shared_ptr<device_memory>& whole, std::size_t offset, std::size_t bytes)
      : queue_(whole->queue_),
        whole_(whole),
        buffer_(whole->buffer_.create_subbuffer(CL_MEM_READ_WRITE, offset, bytes)) {}
  // Commands in flight may still use `pages_`.
  ~device_memory() override { clFinish(queue_->raw().get()); }

  void write(std::size_t offset, const void* from, std::size_t bytes) override {
    if (!is_simulated(*queue_)) {
      queue_->raw().enqueue_write_buffer(buffer_, offset, bytes, from);
      return;
    }
    std::vector<std::byte> whole(buffer_.size());
    read(0, whole.data(), whole.size());
    std::memcpy(&whole.at(offset), from, bytes);
    queue_->raw().enqueue_write_buffer(buffer_, 0, whole.size(), whole.data());
  }
  void read(std::size_t offset, void* to, std::size_t bytes) override {
    queue_->raw().enqueue_read_buffer(buffer_, offset, bytes, to);
  }
  void copy(memory& source, std::size_t bytes) override {
    const auto& from = dynamic_cast<device_memory&>(source).buffer_;
    queue_->raw().enqueue_copy_buffer(from, buffer_, 0, 0, bytes).wait();
  }
  void fill(std::uint32_t word, std::size_t bytes) override {
    if (is_simulated(*queue_)) {
      write(0, std::vector(bytes / sizeof(word), word).data(), bytes);
      return;
    }
    // Some drivers count a fill's elements in 32 bits.
    constexpr std::size_t step = std::size_t{1} << 30U;
    for (std::size_t offset = 0; offset < bytes; offset += step) {
      const std::size_t part = std::min(step, bytes - offset);
      queue_->raw().enqueue_fill_buffer(buffer_, &word, sizeof(word), offset, part).wait();
    }
  }
  void* handle() override { return buffer_.get(); }

 private:
  queue_pointer queue_;
  std::optional<host_pages> pages_;
  std::shared_ptr<memory> whole_;
  compute::buffer buffer_;
};

class mapped_buffer {
 public:
  mapped_buffer(queue_pointer queue, std::size_t bytes)
      : queue_(std::move(queue)),
        buffer_(queue_->raw().get_context(), bytes, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR),
        address_(queue_->raw().enqueue_map_buffer(buffer_, CL_MAP_READ | CL_MAP_WRITE, 0, bytes)) {}
  ~mapped_buffer() {
    clEnqueueUnmapMemObject(queue_->raw().get(), buffer_.get(), address_, 0, nullptr, nullptr);
    clFinish(queue_->raw().get());
  }

  [[nodiscard]] void* address() const { return address_; }

 private:
  queue_pointer queue_;
  compute::buffer buffer_;
  void* address_;
};

class opencl_device final : public opencl {
 public:
  explicit opencl_device(const device_info& device)
      : device_(device),
        queue_(
            std::make_shared<timed_queue>(compute::device(static_cast<cl_device_id>(device.id)))) {}

  void wait() override {
    if (const cl_int status = clFinish(queue_->raw().get())) {
      check_status(status, "waiting for the device");
    }
  }
  void hold_each_trial() override { queue_->hold_each_span(); }
  void begin() override { queue_->begin(); }
  void end() override { queue_->end(); }
  std::optional<nanoseconds> elapsed() override { return queue_->elapsed(); }
  std::string test_clock() override { return probe_clock(queue_->raw()); }

  std::uint64_t capacity() override {
    return on_host() ? std::min(device_.global_bytes, available_host_bytes())
                     : device_.global_bytes;
  }

  std::shared_ptr<memory> allocate(std::size_t bytes) override {
    return if_it_fits(bytes, [&] {
      auto block = std::make_shared<device_memory>(queue_, bytes, on_host());
      // Drivers allocate at first use; make a refusal happen here.
      if (const char first_byte = 0; !is_simulated(*queue_)) {
        block->write(0, &first_byte, 1);
      }
      return block;
    });
  }

  std::shared_ptr<memory> allocate_plain(std::size_t bytes) override {
    return if_it_fits(bytes, [&] { return std::make_shared<device_memory>(queue_, bytes, false); });
  }

  std::shared_ptr<memory> part_of(const std::shared_ptr<memory>& whole, std::size_t offset,
                                  std::size_t bytes) override {
    return std::make_shared<device_memory>(std::dynamic_pointer_cast<device_memory>(whole), offset,
                                           bytes);
  }

  std::shared_ptr<memory> allocate_pinned(std::size_t bytes) override {
    return if_it_fits(bytes, [&] {
      const auto mapped = std::make_shared<mapped_buffer>(queue_, bytes);
      return memory_at(mapped->address(), mapped);
    });
  }

  std::shared_ptr<memory> allocate_image(const image_format& format) override {
    return if_it_fits(format.scalars() * format.scalar.bytes,
                      [&] { return make_image(queue_, format, on_host()); });
  }

  void evict_cache() override {
    const std::size_t bytes =
        std::min<std::size_t>(eviction_bytes(device_.cache_bytes), device_.max_allocation_bytes);
    if (!evict_) {
      ballast_ = any_buffer(allocate(bytes), type_of<std::uint8_t>, bytes);
      ballast_.storage().fill(poison_word, bytes);
      evict_ = build("the cache eviction kernel", eviction_source, "")->kernel("evict");
    }
    evict_->launch(bytes / eviction_stride, ballast_);
  }

  std::shared_ptr<program> build(const std::string& name, const std::string& source,
                                 const std::string& options) override {
    return program_on(queue_, build_program(queue_->raw().get_context(), queue_->raw().get_device(),
                                            name, source, options));
  }

  void enqueue_copy(memory& from, memory& to, std::size_t bytes) override {
    static const std::string action = "copying a buffer";
    const auto as_buffer = [](memory& side) {
      return dynamic_cast<device_memory*>(&side) != nullptr ? static_cast<cl_mem>(side.handle())
                                                            : nullptr;
    };
    cl_mem source = as_buffer(from);
    cl_mem target = as_buffer(to);
    queue_->enqueue(action, [&](cl_command_queue queue, cl_event* event) {
      if (source == nullptr) {
        return clEnqueueWriteBuffer(queue, target, CL_FALSE, 0, bytes, from.handle(), 0, nullptr,
                                    event);
      }
      if (target == nullptr) {
        return clEnqueueReadBuffer(queue, source, CL_FALSE, 0, bytes, to.handle(), 0, nullptr,
                                   event);
      }
      return clEnqueueCopyBuffer(queue, source, target, 0, 0, bytes, 0, nullptr, event);
    });
  }

  void enqueue(const std::function<void(void*, void*)>& command) override {
    queue_->enqueue({}, [&](cl_command_queue queue, cl_event* event) {
      command(queue, static_cast<void*>(event));
      return CL_SUCCESS;
    });
  }

  void* context() override { return queue_->raw().get_context().get(); }

  void* share_queue() override {
    queue_->use_markers();
    return queue_->raw().get();
  }

 private:
  [[nodiscard]] bool on_host() const { return device_.type == "cpu"; }

  template <typename Allocate>
  std::shared_ptr<memory> if_it_fits(std::size_t bytes, const Allocate& allocate) {
    if (bytes > device_.max_allocation_bytes) {
      throw unsupported(fmt::format("a buffer of {} bytes is over the device's limit of {}", bytes,
                                    device_.max_allocation_bytes));
    }
    try {
      return allocate();
    } catch (const compute::opencl_error& error) {
      if (error.error_code() != CL_MEM_OBJECT_ALLOCATION_FAILURE &&
          error.error_code() != CL_OUT_OF_HOST_MEMORY) {
        throw;
      }
      throw unsupported(fmt::format("a buffer of {} bytes does not fit: {}", bytes, error.what()));
    }
  }

  device_info device_;
  queue_pointer queue_;
  any_buffer ballast_;
  std::optional<kernel> evict_;
};

}  // namespace

std::unique_ptr<backend> opencl_backend(const device_info& device) {
  return std::make_unique<opencl_device>(device);
}

}  // namespace clperf
