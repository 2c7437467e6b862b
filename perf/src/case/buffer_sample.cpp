#include "case/buffer_sample.hpp"

#include <algorithm>
#include <cstring>

namespace clperf {
namespace {

constexpr std::size_t stretches = 24;
constexpr std::size_t stretch_bytes = 256;
constexpr std::size_t word_bytes = 4;

// Calls `visit(offset in the buffer, offset in the sample, bytes)`, from its start to its end.
template <typename Visit>
void for_each_stretch(std::size_t bytes, const Visit& visit) {
  if (bytes <= stretches * stretch_bytes) {
    if (bytes > 0) {
      visit(0, 0, bytes);
    }
    return;
  }
  constexpr std::size_t widest_element = 8;
  const std::size_t last = (bytes - stretch_bytes) / widest_element;
  for (std::size_t i = 0; i < stretches; ++i) {
    visit(last * i / (stretches - 1) * widest_element, i * stretch_bytes, stretch_bytes);
  }
}

}  // namespace

buffer_sample::buffer_sample(const any_buffer& buffer)
    : bytes_(std::min(buffer.bytes(), stretches * stretch_bytes)) {
  for_each_stretch(buffer.bytes(), [&](std::size_t there, std::size_t here, std::size_t count) {
    buffer.storage().read(there, &bytes_[here], count);
  });
}

void buffer_sample::write_to(const any_buffer& buffer) const {
  for_each_stretch(buffer.bytes(), [&](std::size_t there, std::size_t here, std::size_t count) {
    buffer.storage().write(there, &bytes_[here], count);
  });
}

double buffer_sample::difference(const buffer_sample& other) const {
  double words = 0;
  double differing = 0;
  for (std::size_t at = 0; at < bytes_.size(); at += word_bytes, ++words) {
    const std::size_t count = std::min(word_bytes, bytes_.size() - at);
    differing += std::memcmp(&bytes_[at], &other.bytes_.at(at), count) != 0 ? 1 : 0;
  }
  return differing / std::max(words, 1.0);
}

}  // namespace clperf
