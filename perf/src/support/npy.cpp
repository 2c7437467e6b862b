#include "support/npy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <vector>

namespace clperf {

void write_npy(const any_buffer& buffer, const std::string& path) {
  // Version 1.0, with a description of 118 bytes, so that the data starts at 128.
  const std::string_view magic("\x93NUMPY\x01\x00\x76\x00", 10);
  const std::string description =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({},)}}",
                  std::endian::native == std::endian::little ? '<' : '>',
                  "uif"[static_cast<int>(buffer.type().kind)], buffer.type().bytes, buffer.size());
  std::ofstream file(path, std::ios::binary);
  file << magic << fmt::format("{:<117}\n", description);
  std::vector<char> piece(std::size_t{1} << 20U);
  for (std::size_t offset = 0; offset < buffer.bytes() && file; offset += piece.size()) {
    const std::size_t bytes = std::min(piece.size(), buffer.bytes() - offset);
    buffer.storage().read(offset, piece.data(), bytes);
    file.write(piece.data(), static_cast<std::streamsize>(bytes));
  }
  if (!file.flush()) {
    throw usage_error(fmt::format("cannot write {}: {}", path, std::strerror(errno)));
  }
}

}  // namespace clperf
