#include "case/reference_outputs.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>
#include <optional>

#include "case/scalars.hpp"

namespace clperf {
namespace {

using byte_vector = std::vector<std::byte>;

// Goes through an output a bounded piece at a time, in the form that its file has.
class packed_pieces {
 public:
  explicit packed_pieces(const reference_output& output) : output_(output) {
    for (const output_field& field : output.fields) {
      if (field.offset + field.lanes * field.type.bytes > output.element_bytes) {
        throw std::logic_error(
            fmt::format("{}{} lies outside its element", output.name, field.name));
      }
      packed_bytes_ += field.lanes * field.type.bytes;
    }
    if (packed_bytes_ == 0) {
      throw std::logic_error(output.name + " has no fields");
    }
  }

  [[nodiscard]] std::size_t elements() const {
    return output_.buffer.bytes() / output_.element_bytes;
  }

  // Calls `visit(first element, count)` until it returns false.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    const std::size_t step =
        std::max<std::size_t>(1, (std::size_t{1} << 20U) / output_.element_bytes);
    for (std::size_t first = 0;
         first < elements() && visit(first, std::min(step, elements() - first));) {
      first += step;
    }
  }

  [[nodiscard]] byte_vector of(const any_buffer& buffer, std::size_t first,
                               std::size_t count) const {
    byte_vector raw(count * output_.element_bytes);
    buffer.storage().read(first * output_.element_bytes, raw.data(), raw.size());
    return packed(std::move(raw));
  }

  [[nodiscard]] byte_vector of(std::ifstream& file, std::size_t first, std::size_t count) const {
    byte_vector read(count * packed_bytes_);
    if (!file.seekg(static_cast<std::streamoff>(first * packed_bytes_))
             .read(reinterpret_cast<char*>(read.data()),
                   static_cast<std::streamsize>(read.size()))) {
      throw std::runtime_error("the reference's " + output_.name + " is cut short");
    }
    return read;
  }

  // What the output held before the run.
  [[nodiscard]] byte_vector before(std::size_t first, std::size_t count) const {
    if (output_.original) {
      return of(output_.original, first, count);
    }
    const auto poison = std::bit_cast<std::array<std::byte, sizeof(poison_word)>>(poison_word);
    byte_vector raw(count * output_.element_bytes);
    for (std::size_t i = 0; i < raw.size(); ++i) {
      raw[i] = poison[(first * output_.element_bytes + i) % poison.size()];
    }
    return packed(std::move(raw));
  }

  struct scalar {
    std::size_t element;  ///< Within the piece.
    std::size_t field;
    std::size_t lane;
    std::size_t at;  ///< Its first byte in the piece.
    element_type type;
  };

  template <typename Visit>
  void for_each_scalar(std::size_t count, const Visit& visit) const {
    for (std::size_t element = 0, at = 0; element < count; ++element) {
      for (std::size_t field = 0; field < output_.fields.size(); ++field) {
        const output_field& each = output_.fields[field];
        for (std::size_t lane = 0; lane < each.lanes; ++lane, at += each.type.bytes) {
          visit(scalar{element, field, lane, at, each.type});
        }
      }
    }
  }

  [[nodiscard]] std::size_t packed_bytes() const { return packed_bytes_; }

 private:
  [[nodiscard]] byte_vector packed(byte_vector raw) const {
    if (output_.fields.size() == 1 && packed_bytes_ == output_.element_bytes) {
      return raw;
    }
    byte_vector result;
    result.reserve(raw.size());
    for (std::size_t start = 0; start < raw.size(); start += output_.element_bytes) {
      for (const output_field& field : output_.fields) {
        const std::byte* from = &raw[start + field.offset];
        result.insert(result.end(), from, from + field.lanes * field.type.bytes);
      }
    }
    return result;
  }

  const reference_output& output_;
  std::size_t packed_bytes_ = 0;
};

// Looks only at the scalars that the run changed.
std::string why_blank(const reference_output& output) {
  const packed_pieces pieces(output);
  std::vector<std::optional<any_number>> first_seen(pieces.packed_bytes());
  bool wrote = false;
  bool wrote_numbers = false;
  bool repeats = false;
  bool nonzero = false;
  bool varies = false;
  pieces.for_each([&](std::size_t first, std::size_t count) {
    const byte_vector now = pieces.of(output.buffer, first, count);
    const byte_vector before = pieces.before(first, count);
    pieces.for_each_scalar(now == before ? 0 : count, [&](const auto& scalar) {
      if (varies || std::memcmp(&now[scalar.at], &before[scalar.at], scalar.type.bytes) == 0) {
        return;
      }
      wrote = true;
      if (const any_number value = read_scalar(&now[scalar.at], scalar.type); !std::isnan(value)) {
        auto& seen = first_seen[scalar.at % pieces.packed_bytes()];
        wrote_numbers = true;
        repeats = repeats || seen.has_value();
        nonzero = nonzero || value != 0;
        varies = seen.value_or(value) != value;
        seen = value;
      }
    });
    return !varies;
  });
  // A single result, such as a sum, counts unless it is 0.
  const bool constant = !varies && (repeats || !nonzero);
  return !wrote ? "untouched" : !wrote_numbers ? "all NaN" : constant ? "constant" : "";
}

struct allowance {
  double relative;
  double absolute;
};

// Where a field takes both signs, its values near 0 come from terms that cancel, and are as inexact
// as the others. So by default those get the error of the field's geometric mean.
std::vector<allowance> allowances(const reference_output& output, std::ifstream& file) {
  struct tally {
    double exponents = 0;
    double count = 0;
    bool negative = false;
    bool positive = false;
  };
  const packed_pieces pieces(output);
  std::vector<tally> tallies(output.fields.size());
  pieces.for_each([&](std::size_t first, std::size_t count) {
    const byte_vector old = pieces.of(file, first, count);
    pieces.for_each_scalar(count, [&](const auto& scalar) {
      const auto value = static_cast<double>(read_scalar(&old[scalar.at], scalar.type));
      if (tally& own = tallies[scalar.field]; std::isnormal(value)) {
        own.exponents += std::ilogb(value) + 0.5;
        own.count += 1;
        (value < 0 ? own.negative : own.positive) = true;
      }
    });
    return !output.allowed.absolute;
  });
  std::vector<allowance> found;
  for (const output_field& field : output.fields) {
    const tally& own = tallies[found.size()];
    const double relative = output.allowed.relative.value_or(default_rtol(field.type));
    const double typical = own.negative && own.positive ? std::exp2(own.exponents / own.count) : 0;
    found.push_back({relative, output.allowed.absolute.value_or(relative * typical +
                                                                underflow_error(field.type))});
    // In a struct, a tolerance for its floats must not excuse its counters.
    if (output.fields.size() > 1 && field.type.kind != element_type::family::floating_point) {
      found.back() = {0, 0};
    }
  }
  return found;
}

std::string place_of(const reference_output& output, std::size_t element, const output_field& field,
                     std::size_t lane) {
  std::string index;
  for (std::size_t axis = output.picture.size(); axis-- > 1;) {
    index = fmt::format(", {}{}", element % output.picture[axis], index);
    element /= output.picture[axis];
  }
  const std::string part = field.lanes == 1     ? ""
                           : field.name.empty() ? fmt::format(".s{:x}", lane)
                                                : fmt::format("[{}]", lane);
  return fmt::format("{}[{}{}]{}{}", output.name, element, index, field.name, part);
}

}  // namespace

output_record describe_output(const reference_output& output) {
  const std::size_t elements = packed_pieces(output).elements();
  const output_field& first = output.fields.front();
  output_record found{output.name,       "", output.allowed.absolute.value_or(0) == 0,
                      why_blank(output), {}, first.type};
  std::vector<std::string> parts;
  for (const output_field& field : output.fields) {
    parts.push_back(fmt::format("{}: {} {}", field.name, field.lanes, field.type.name()));
    found.exact = found.exact && output.allowed.relative.value_or(default_rtol(field.type)) == 0;
  }
  // An array of vectors can be compared with one of scalars.
  found.form = first.name.empty()
                   ? fmt::format("{} of {}", elements * first.lanes, first.type.name())
                   : fmt::format("{} of {{{}}}", elements, fmt::join(parts, ", "));
  if (!output.picture.empty()) {
    found.picture = {elements / output.picture.back(), output.picture.back(), first.lanes};
  }
  return found;
}

void save_output(const reference_output& output, const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  const packed_pieces pieces(output);
  pieces.for_each([&](std::size_t first, std::size_t count) {
    const byte_vector piece = pieces.of(output.buffer, first, count);
    return file
        .write(reinterpret_cast<const char*>(piece.data()),
               static_cast<std::streamsize>(piece.size()))
        .good();
  });
  if (!file.flush()) {
    throw std::runtime_error(
        fmt::format("cannot write {} to {}: {}", output.name, path, std::strerror(errno)));
  }
}

std::string difference_from(const reference_output& output, const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  const packed_pieces pieces(output);
  std::vector<allowance> allowed;
  std::string first_bad;
  std::size_t differing = 0;
  std::size_t all = 0;
  any_number largest = 0;
  for (const output_field& field : output.fields) {
    all += pieces.elements() * field.lanes;
  }
  pieces.for_each([&](std::size_t first, std::size_t count) {
    const byte_vector now = pieces.of(output.buffer, first, count);
    const byte_vector old = pieces.of(file, first, count);
    if (now == old) {
      return true;
    }
    if (allowed.empty()) {
      allowed = allowances(output, file);
    }
    pieces.for_each_scalar(count, [&](const auto& scalar) {
      const any_number got = read_scalar(&now[scalar.at], scalar.type);
      const any_number expected = read_scalar(&old[scalar.at], scalar.type);
      if (got == expected || (std::isnan(got) && std::isnan(expected))) {
        return;
      }
      const auto [relative, absolute] = allowed[scalar.field];
      const any_number most =
          std::isfinite(expected) ? absolute + relative * std::abs(expected) : 0;
      const any_number error = std::abs(got - expected);
      if (error <= most) {
        return;
      }
      largest = std::isnan(error) ? INFINITY : std::max(largest, error);
      if (differing++ == 0) {
        first_bad = fmt::format(
            "{}: got {}, and the reference has {}{}",
            place_of(output, first + scalar.element, output.fields[scalar.field], scalar.lane),
            show_scalar(got, scalar.type), show_scalar(expected, scalar.type),
            most > 0 ? fmt::format(" +- {:.2g}", static_cast<double>(most)) : "");
      }
    });
    return true;
  });
  return differing == 0 ? ""
                        : fmt::format("{}; {} of {} values differ, and the largest error is {:.3g}",
                                      first_bad, differing, all, static_cast<double>(largest));
}

}  // namespace clperf
