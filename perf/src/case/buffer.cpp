#include "clperf/buffer.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "clperf/parallel.hpp"
#include "host/host.hpp"

namespace clperf {
namespace {

enum class direction { to_buffer, from_buffer };

// Each thread takes its range through a piece of memory that fits its cache, and works on that
// while the others transfer theirs.
void stage(const any_buffer& buffer, direction way, const any_buffer::range_function& function) {
  constexpr std::size_t staging_bytes = std::size_t{32} << 20U;
  constexpr std::size_t fewest_pieces = 16;
  const std::size_t width = buffer.type().bytes;
  const std::size_t pieces = std::max(most_ranges(), fewest_pieces);
  const std::size_t step = std::min(buffer.size(), staging_bytes / pieces / width);
  const host_pages staging(most_ranges() * step * width);
  std::atomic<std::size_t> taken = 0;
  std::mutex transferring;
  parallel_for(buffer.size(), [&](std::size_t begin, std::size_t end) {
    std::byte* piece = staging.data() + taken++ * step * width;
    for (std::size_t first = begin; first < end; first += step) {
      const std::size_t count = std::min(step, end - first);
      if (way == direction::from_buffer) {
        const std::scoped_lock turn(transferring);
        buffer.storage().read(first * width, piece, count * width);
      }
      function(piece, first, first + count);
      if (way == direction::to_buffer) {
        const std::scoped_lock turn(transferring);
        buffer.storage().write(first * width, piece, count * width);
      }
    }
  });
}

}  // namespace

void any_buffer::write_ranges(const range_function& produce) const {
  stage(*this, direction::to_buffer, produce);
}

void any_buffer::read_ranges(const range_function& consume) const {
  stage(*this, direction::from_buffer, consume);
}

}  // namespace clperf
