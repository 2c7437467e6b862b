// Memory and timing for the CUDA peers, on the card that the OpenCL device names.
#include <algorithm>

#include "cuda_support.hpp"
#include "peers.hpp"

namespace clperf::peers {
namespace {

// An idle stream stamps an event at once, so the span to the next event would include the wait for
// the first launch. The stream is therefore held in every trial, until all is enqueued.
class stream_hold {
 public:
  stream_hold() { check_cuda(cudaHostAlloc(&word_, sizeof(int), cudaHostAllocMapped)); }
  stream_hold(const stream_hold&) = delete;
  stream_hold& operator=(const stream_hold&) = delete;
  ~stream_hold() { cudaFreeHost(word_); }

  void hold() {
    *held() = 1;
    occupy_stream(held());
  }
  void release() { *held() = 0; }

 private:
  volatile int* held() { return static_cast<volatile int*>(word_); }

  void* word_ = nullptr;
};

class cuda_memory final : public memory {
 public:
  cuda_memory(std::size_t bytes, std::shared_ptr<stream_hold> stream) : stream_(std::move(stream)) {
    const cudaError_t status = cudaMalloc(&address_, bytes);
    if (status == cudaErrorMemoryAllocation) {
      throw unsupported("a buffer of " + std::to_string(bytes) + " bytes does not fit on the GPU");
    }
    check_cuda(status);
    check_cuda(cudaGetDevice(&card_));
  }
  ~cuda_memory() override { cudaFree(address_); }

  void write(std::size_t offset, const void* from, std::size_t bytes) override {
    check_cuda(cudaSetDevice(card_));
    transfer(at(offset), from, bytes);
  }
  void read(std::size_t offset, void* to, std::size_t bytes) override {
    check_cuda(cudaSetDevice(card_));
    transfer(to, at(offset), bytes);
  }
  void copy(memory& source, std::size_t bytes) override {
    transfer(address_, source.handle(), bytes);
  }
  void fill(std::uint32_t word, std::size_t bytes) override {
    write(0, &word, sizeof(word));
    for (std::size_t filled = sizeof(word); filled < bytes; filled *= 2) {
      transfer(at(filled), address_, std::min(filled, bytes - filled));
    }
  }
  void* handle() override { return address_; }

 private:
  void* at(std::size_t offset) { return static_cast<std::byte*>(address_) + offset; }

  void transfer(void* to, const void* from, std::size_t bytes) {
    // Timed work may include a transfer, which waits for the stream.
    stream_->release();
    check_cuda(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
    check_cuda(cudaStreamSynchronize(nullptr));
  }

  std::shared_ptr<stream_hold> stream_;
  int card_ = 0;  ///< Any thread may read and write, and each has a current card of its own.
  void* address_ = nullptr;
};

void choose_card(const device_info& device) {
  int cards = 0;
  if (device.nvidia_architecture > 0 && device.pci_bus &&
      cudaGetDeviceCount(&cards) == cudaSuccess) {
    for (int card = 0; card < cards; ++card) {
      int bus = -1;
      check_cuda(cudaDeviceGetAttribute(&bus, cudaDevAttrPciBusId, card));
      int domain = -1;
      check_cuda(cudaDeviceGetAttribute(&domain, cudaDevAttrPciDomainId, card));
      if (bus == *device.pci_bus && domain == device.pci_domain) {
        check_cuda(cudaSetDevice(card));
        return;
      }
    }
  }
  throw unsupported(device.name + " is not a CUDA device");
}

class cuda final : public backend {
 public:
  explicit cuda(const device_info& device) : cache_bytes_(device.cache_bytes) {
    choose_card(device);
    stream_ = std::make_shared<stream_hold>();
    check_cuda(cudaEventCreate(&began_));
    check_cuda(cudaEventCreate(&ended_));
  }
  ~cuda() override {
    cudaEventDestroy(began_);
    cudaEventDestroy(ended_);
  }

  std::shared_ptr<memory> allocate(std::size_t bytes) override {
    return std::make_shared<cuda_memory>(bytes, stream_);
  }

  std::uint64_t capacity() override {
    std::size_t free_bytes = 0;
    std::size_t total_bytes = 0;
    check_cuda(cudaMemGetInfo(&free_bytes, &total_bytes));
    return free_bytes;
  }

  void evict_cache() override {
    const std::size_t bytes = eviction_bytes(cache_bytes_);
    if (!ballast_) {
      ballast_ = allocate(bytes);
      ballast_->fill(poison_word, bytes);
    }
    read_through_cache(ballast_->handle(), bytes);
  }

  void wait() override { check_cuda(cudaStreamSynchronize(nullptr)); }
  void begin() override {
    stream_->hold();
    check_cuda(cudaEventRecord(began_));
  }
  void end() override {
    check_cuda(cudaEventRecord(ended_));
    stream_->release();
  }

  std::optional<nanoseconds> elapsed() override {
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, began_, ended_));
    return static_cast<nanoseconds>(static_cast<double>(milliseconds) * 1e6);
  }

 private:
  std::uint64_t cache_bytes_;
  std::shared_ptr<stream_hold> stream_;
  cudaEvent_t began_ = nullptr;
  cudaEvent_t ended_ = nullptr;
  std::shared_ptr<memory> ballast_;
};

}  // namespace

std::unique_ptr<backend> cuda_backend(const device_info& device) {
  return std::make_unique<cuda>(device);
}

work cuda_copy(state& /*state*/, const any_buffer& from, const any_buffer& to) {
  return [=] {
    check_cuda(cudaMemcpyAsync(to.handle(), from.handle(), from.bytes(), cudaMemcpyDeviceToDevice));
  };
}

}  // namespace clperf::peers
