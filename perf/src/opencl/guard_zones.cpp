#include "opencl/guard_zones.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "clperf/input.hpp"

namespace clperf {
namespace {

// Room for the overrun of a whole work-group of the widest vectors, or of a long row.
constexpr std::size_t guard_bytes = std::size_t{128} << 10U;
using guard_zone = std::vector<std::uint8_t>;

// Each buffer has its own pattern, so that a copy from one guard zone to another shows. For
// floating point it is a signalling NaN: reading one spoils the result, and any arithmetic changes
// it.
guard_zone guard_pattern(const std::string& name, element_type type) {
  const auto drawn = random_input<std::uint64_t>(guard_bytes, std::hash<std::string>()(name));
  guard_zone bytes(guard_bytes);
  for (std::size_t i = 0; i < guard_bytes; i += sizeof(std::uint64_t)) {
    std::uint64_t word = drawn[i];
    if (type == type_of<double>) {
      word = (word | 0x7FF0000000000001U) & ~0x0008000000000000U;
    } else if (type == type_of<float>) {
      word = (word | 0x7F8000017F800001U) & ~0x0040000000400000U;
    }
    std::memcpy(&bytes[i], &word, sizeof(word));
  }
  return bytes;
}

guard_zone pattern_of(guard_contents contents, const std::string& name, element_type type) {
  if (contents == guard_contents::usual) {
    return guard_pattern(name, type);
  }
  guard_zone bytes = guard_pattern(name + " again", type_of<std::uint8_t>);
  if (contents != guard_contents::arbitrary) {
    // As the top byte of a floating-point number of any width, these leave it finite and huge.
    const unsigned top = contents == guard_contents::high ? 0x78U : 0xF8U;
    for (std::uint8_t& byte : bytes) {
      byte = static_cast<std::uint8_t>(top | (byte & 3U));
    }
  }
  return bytes;
}

}  // namespace

guarded_buffer allocate_guarded(opencl& device, const std::string& name, element_type type,
                                std::size_t count, guard_contents contents) {
  const std::size_t bytes = count * type.bytes;
  const auto whole = device.allocate(bytes + 2 * guard_bytes);
  const guard_zone pattern = pattern_of(contents, name, type);
  for (const std::size_t offset : {std::size_t{0}, guard_bytes + bytes}) {
    whole->write(offset, pattern.data(), guard_bytes);
  }
  const auto check = [=] {
    guard_zone found(guard_bytes);
    whole->read(guard_bytes + bytes, found.data(), guard_bytes);
    const std::size_t after =
        std::mismatch(found.begin(), found.end(), pattern.begin()).first - found.begin();
    whole->read(0, found.data(), guard_bytes);
    const std::size_t before =
        std::mismatch(found.rbegin(), found.rend(), pattern.rbegin()).first - found.rbegin();
    if (after < guard_bytes || before < guard_bytes) {
      const std::string index = after < guard_bytes ? std::to_string(count + after / type.bytes)
                                                    : fmt::format("-{}", before / type.bytes + 1);
      throw wrong_result(
          fmt::format("a write out of bounds: {} holds {} of {}, and index {} was written", name,
                      count, type.name(), index));
    }
  };
  return {device.part_of(whole, guard_bytes, bytes), check};
}

}  // namespace clperf
