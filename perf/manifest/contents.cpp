#include "contents.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <fstream>

#include "clperf/verify.hpp"

namespace clperf {
namespace {

void read_part(const std::string& path, std::size_t offset, void* to, std::size_t bytes) {
  std::ifstream file(path, std::ios::binary);
  if (!file.seekg(static_cast<std::streamoff>(offset))
           .read(static_cast<char*>(to), static_cast<std::streamsize>(bytes))) {
    throw std::runtime_error("cannot read the case's data from " + path);
  }
}

double from_half(std::uint16_t bits) {
  const int exponent = bits >> 10U & 31U;
  const int fraction = bits & 1023U;
  const double size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                      : exponent == 0 ? std::ldexp(fraction, -24)
                                      : std::ldexp(1024 + fraction, exponent - 25);
  return bits >> 15U != 0 ? -size : size;
}

std::string place(const planned_buffer& planned, std::size_t scalar) {
  const std::size_t stored = std::bit_ceil(planned.lanes);
  return fmt::format("{}[{}]{}", planned.name, scalar / stored,
                     stored > 1 ? fmt::format(".s{:x}", scalar % stored) : "");
}

// Calls `visit(index, found, filed)` for each scalar but padding, with that of the file at `path`.
template <typename Found, typename Filed, typename Visit>
void beside_file(const planned_buffer& planned, const any_buffer& buffer, const std::string& path,
                 const Visit& visit) {
  buffer.read_ranges([&](const void* elements, std::size_t begin, std::size_t end) {
    std::vector<Filed> filed(end - begin);
    read_part(path, begin * sizeof(Filed), filed.data(), filed.size() * sizeof(Filed));
    for (std::size_t i = begin; i < end; ++i) {
      if (planned.lanes != 3 || i % 4 != 3) {
        visit(i, static_cast<const Found*>(elements)[i - begin], filed[i - begin]);
      }
    }
  });
}

template <typename T>
void check_floats(const planned_buffer& planned, const any_buffer& buffer) {
  beside_file<T, double>(planned, buffer, planned.expected, [&](auto i, T found, double expected) {
    const double value = std::is_integral_v<T> ? from_half(found) : found;
    const double allowed = planned.atol + planned.rtol * std::abs(expected);
    if ((std::isfinite(expected) && std::abs(value - expected) <= allowed) || value == expected) {
      return;
    }
    const char* hint = std::isnan(value) ? "; it was not written, or comes from outside a buffer"
                                         : "; rtol and atol set what is allowed";
    throw wrong_result(fmt::format("{}: got {}, expected {} +- {:.2g}{}", place(planned, i),
                                   detail::show(value, planned.type),
                                   detail::show(expected, planned.type), allowed, hint));
  });
}

template <typename Function>
void with_integer(element_type type, const Function& function) {
  with_type<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t,
            std::int64_t, std::uint64_t>(type, function);
}

}  // namespace

void load_initial(const planned_buffer& planned, const any_buffer& buffer) {
  buffer.write_ranges([&](void* elements, std::size_t begin, std::size_t end) {
    read_part(planned.initial, begin * planned.type.bytes, elements,
              (end - begin) * planned.type.bytes);
  });
}

void check_output(const planned_buffer& planned, const any_buffer& buffer) {
  if (planned.type.kind == element_type::family::floating_point) {
    (planned.type == type_of<float>    ? check_floats<float>
     : planned.type == type_of<double> ? check_floats<double>
                                       : check_floats<std::uint16_t>)(planned, buffer);
    return;
  }
  with_integer(planned.type, [&]<typename T>(T) {
    beside_file<T, T>(planned, buffer, planned.expected, [&](auto i, T found, T expected) {
      if (found != expected) {
        throw wrong_result(place(planned, i) + ": got " + detail::show(found) + ", expected " +
                           detail::show(expected));
      }
    });
  });
}

void check_unchanged(const planned_buffer& planned, const any_buffer& buffer) {
  with_type<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(
      {element_type::family::unsigned_integer, planned.type.bytes}, [&]<typename T>(T) {
        beside_file<T, T>(planned, buffer, planned.initial, [&](auto i, T found, T initial) {
          if (found != initial) {
            throw wrong_result(place(planned, i) +
                               " is an input, and was overwritten; if that is meant, give the "
                               "buffer in_place = true");
          }
        });
      });
}

}  // namespace clperf
