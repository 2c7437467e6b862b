#include "opencl/images.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/compute/buffer.hpp>
#include <cstring>
#include <optional>
#include <vector>

#include "host/host.hpp"

namespace clperf {
namespace {

using place = std::array<std::size_t, 3>;

cl_image_desc description_of(const image_format& format) {
  cl_image_desc described{};
  described.image_type = format.kind;
  described.image_width = format.region[0];
  const bool rows_are_images = format.kind == CL_MEM_OBJECT_IMAGE1D_ARRAY;
  const bool slices_are_images = format.kind == CL_MEM_OBJECT_IMAGE2D_ARRAY;
  (rows_are_images ? described.image_array_size : described.image_height) = format.region[1];
  (slices_are_images ? described.image_array_size : described.image_depth) = format.region[2];
  return described;
}

class image_memory final : public memory {
 public:
  image_memory(std::shared_ptr<timed_queue> queue, const image_format& format, bool on_host)
      : queue_(std::move(queue)),
        region_(format.region),
        row_bytes_(region_[0] * format.lanes * format.scalar.bytes) {
    const auto context = queue_->raw().get_context();
    const std::size_t bytes = row_bytes_ * region_[1] * region_[2];
    cl_mem_flags flags = CL_MEM_READ_WRITE | (on_host ? CL_MEM_USE_HOST_PTR : 0);
    void* address = on_host ? pages_.emplace(bytes).data() : nullptr;
    cl_image_desc described = description_of(format);
    if (format.kind == CL_MEM_OBJECT_IMAGE1D_BUFFER) {
      backing_ = boost::compute::buffer(context, bytes, std::exchange(flags, CL_MEM_READ_WRITE),
                                        std::exchange(address, nullptr));
      described.buffer = backing_.get();
    }
    const cl_image_format pixel{format.order, format.channel};
    cl_int status = CL_SUCCESS;
    image_ = boost::compute::buffer(
        clCreateImage(context.get(), flags, &pixel, &described, address, &status), false);
    if (status == CL_IMAGE_FORMAT_NOT_SUPPORTED || status == CL_INVALID_IMAGE_SIZE ||
        status == CL_INVALID_OPERATION) {
      throw unsupported(fmt::format("the device has no image of this format and size ({})",
                                    boost::compute::opencl_error::to_string(status)));
    }
    check_status(status, "making an image");
  }
  // Commands in flight may still use `pages_`.
  ~image_memory() override { clFinish(queue_->raw().get()); }

  void write(std::size_t offset, const void* from, std::size_t bytes) override {
    for_each_block(offset, bytes, [&](const block& rows, std::size_t done) {
      std::vector<std::byte> contents(rows.count * row_bytes_);
      if (rows.used < contents.size()) {
        read_rows(rows, contents.data());
      }
      std::memcpy(&contents[rows.skipped], static_cast<const std::byte*>(from) + done, rows.used);
      check_status(
          clEnqueueWriteImage(queue_->raw().get(), image_.get(), CL_TRUE, rows.origin.data(),
                              region_of(rows).data(), 0, 0, contents.data(), 0, nullptr, nullptr),
          "writing an image");
    });
  }

  void read(std::size_t offset, void* to, std::size_t bytes) override {
    for_each_block(offset, bytes, [&](const block& rows, std::size_t done) {
      std::vector<std::byte> contents(rows.count * row_bytes_);
      read_rows(rows, contents.data());
      std::memcpy(static_cast<std::byte*>(to) + done, &contents[rows.skipped], rows.used);
    });
  }

  void copy(memory& source, std::size_t /*bytes*/) override {
    check_status(clEnqueueCopyBufferToImage(queue_->raw().get(),
                                            static_cast<cl_mem>(source.handle()), image_.get(), 0,
                                            place{}.data(), region_.data(), 0, nullptr, nullptr),
                 "copying to an image");
    queue_->raw().finish();
  }

  void fill(std::uint32_t word, std::size_t bytes) override {
    constexpr std::size_t step = std::size_t{4} << 20U;
    const std::vector words(std::min(step, bytes) / sizeof(word), word);
    for (std::size_t offset = 0; offset < bytes; offset += step) {
      write(offset, words.data(), std::min(step, bytes - offset));
    }
  }

  void* handle() override { return image_.get(); }

 private:
  // Whole rows of one slice, of whose bytes `used` are meant, after the first `skipped`.
  struct block {
    place origin;
    std::size_t count;
    std::size_t skipped;
    std::size_t used;
  };

  template <typename Visit>
  void for_each_block(std::size_t offset, std::size_t bytes, const Visit& visit) const {
    for (std::size_t done = 0; done < bytes;) {
      const std::size_t row = (offset + done) / row_bytes_;
      const std::size_t skipped = (offset + done) % row_bytes_;
      const std::size_t count = std::min(region_[1] - row % region_[1],
                                         (skipped + bytes - done + row_bytes_ - 1) / row_bytes_);
      const std::size_t used = std::min(count * row_bytes_ - skipped, bytes - done);
      visit(block{{0, row % region_[1], row / region_[1]}, count, skipped, used}, done);
      done += used;
    }
  }

  [[nodiscard]] place region_of(const block& rows) const { return {region_[0], rows.count, 1}; }

  void read_rows(const block& rows, void* to) {
    check_status(clEnqueueReadImage(queue_->raw().get(), image_.get(), CL_TRUE, rows.origin.data(),
                                    region_of(rows).data(), 0, 0, to, 0, nullptr, nullptr),
                 "reading an image");
  }

  std::shared_ptr<timed_queue> queue_;
  place region_;
  std::size_t row_bytes_;
  std::optional<host_pages> pages_;
  boost::compute::buffer backing_;
  boost::compute::buffer image_;
};

}  // namespace

std::shared_ptr<memory> make_image(std::shared_ptr<timed_queue> queue, const image_format& format,
                                   bool on_host) {
  return std::make_shared<image_memory>(std::move(queue), format, on_host);
}

}  // namespace clperf
