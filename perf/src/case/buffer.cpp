#include "clperf/buffer.hpp"

#include <algorithm>

#include "clperf/parallel.hpp"
#include "host/host.hpp"

namespace clperf {
namespace {

enum class direction { to_buffer, from_buffer };

void stage(const any_buffer& buffer, direction way, const any_buffer::range_function& function) {
  constexpr std::size_t staging_bytes = std::size_t{16} << 20U;
  const std::size_t width = buffer.type().bytes;
  const std::size_t step = std::min(buffer.size(), staging_bytes / width);
  const host_pages staging(step * width);
  for (std::size_t first = 0; first < buffer.size(); first += step) {
    const std::size_t count = std::min(step, buffer.size() - first);
    if (way == direction::from_buffer) {
      buffer.storage().read(first * width, staging.data(), count * width);
    }
    parallel_for(count, [&](std::size_t begin, std::size_t end) {
      function(staging.data() + begin * width, first + begin, first + end);
    });
    if (way == direction::to_buffer) {
      buffer.storage().write(first * width, staging.data(), count * width);
    }
  }
}

}  // namespace

void any_buffer::write_ranges(const range_function& produce) const {
  stage(*this, direction::to_buffer, produce);
}

void any_buffer::read_ranges(const range_function& consume) const {
  stage(*this, direction::from_buffer, consume);
}

}  // namespace clperf
