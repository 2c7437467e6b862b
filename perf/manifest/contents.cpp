#include "contents.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>

#include "case/scalars.hpp"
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

std::string place(const planned_buffer& planned, std::size_t scalar) {
  const std::size_t stored = planned.element_bytes / planned.type.bytes;
  const std::size_t part = scalar % stored;
  for (const output_field& field : planned.fields) {
    if (!field.name.empty() && part - field.offset < field.lanes * field.type.bytes) {
      return fmt::format("{}[{}]{}", planned.name, scalar / stored, field.name);
    }
  }
  return fmt::format("{}[{}]{}", planned.name, scalar / stored,
                     stored > 1 ? fmt::format(".s{:x}", part) : "");
}

// For each scalar of an element, whether a field holds it.
std::vector<bool> without_padding(const planned_buffer& planned) {
  std::vector<bool> held(planned.element_bytes / planned.type.bytes);
  for (const output_field& field : planned.fields) {
    std::fill_n(held.begin() + static_cast<std::ptrdiff_t>(field.offset / planned.type.bytes),
                field.lanes * field.type.bytes / planned.type.bytes, true);
  }
  return held;
}

// Calls `visit(index, found, filed)` for each scalar but padding, with that of the file at `path`.
template <typename Found, typename Filed, typename Visit>
void beside_file(const planned_buffer& planned, const any_buffer& buffer, const std::string& path,
                 const Visit& visit) {
  const std::vector<bool> held = without_padding(planned);
  const bool padded = std::ranges::count(held, false) > 0;
  buffer.read_ranges([&](const void* elements, std::size_t begin, std::size_t end) {
    std::vector<Filed> filed(end - begin);
    read_part(path, begin * sizeof(Filed), filed.data(), filed.size() * sizeof(Filed));
    for (std::size_t i = begin; i < end; ++i) {
      if (!padded || held[i % held.size()]) {
        visit(i, static_cast<const Found*>(elements)[i - begin], filed[i - begin]);
      }
    }
  });
}

template <typename T>
void check_floats(const planned_buffer& planned, const any_buffer& buffer) {
  const double rtol = planned.allowed.relative.value_or(default_rtol(planned.type));
  const double atol = planned.allowed.absolute.value_or(underflow_error(planned.type));
  beside_file<T, double>(planned, buffer, planned.expected, [&](auto i, T found, double expected) {
    const double value = std::is_integral_v<T>
                             ? read_scalar(reinterpret_cast<const std::byte*>(&found), planned.type)
                             : found;
    const double allowed = atol + rtol * std::abs(expected);
    // The host's wider type does not overflow where the kernel's does.
    const bool overflowed = std::is_same_v<T, float> && value == static_cast<float>(expected);
    // In a buffer without contents of its own, NaN marks what was never written.
    const bool masked = std::isnan(expected) && std::isnan(value) && !planned.initial.empty();
    if ((std::isfinite(expected) && std::abs(value - expected) <= allowed) || value == expected ||
        overflowed || masked) {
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

void load_contents(const std::string& path, const any_buffer& buffer) {
  const std::size_t bytes = buffer.type().bytes;
  buffer.write_ranges([&](void* elements, std::size_t begin, std::size_t end) {
    read_part(path, begin * bytes, elements, (end - begin) * bytes);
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
      // Only an image's channels are rounded to integers.
      if (found != expected && (!planned.image || std::abs(static_cast<double>(found) - expected) >
                                                      planned.allowed.absolute.value_or(0))) {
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
