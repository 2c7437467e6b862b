#include "case/reference_outputs.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>

#include "case/scalars.hpp"

namespace clperf {
namespace {

using byte_vector = std::vector<std::byte>;

bool same(any_number one, any_number other) {
  return one == other || (std::isnan(one) && std::isnan(other));
}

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

// Calls `visit(scalar, now, before)` for each that the run changed, until it returns false.
template <typename Visit>
void for_each_written(const reference_output& output, const Visit& visit) {
  const packed_pieces pieces(output);
  bool goes_on = true;
  pieces.for_each([&](std::size_t first, std::size_t count) {
    const byte_vector now = pieces.of(output.buffer, first, count);
    const byte_vector before = pieces.before(first, count);
    pieces.for_each_scalar(now == before ? 0 : count, [&](const auto& scalar) {
      if (goes_on && std::memcmp(&now[scalar.at], &before[scalar.at], scalar.type.bytes) != 0) {
        goes_on = visit(scalar, read_scalar(&now[scalar.at], scalar.type),
                        read_scalar(&before[scalar.at], scalar.type));
      }
    });
    return goes_on;
  });
}

struct allowance {
  double relative;
  double absolute;

  [[nodiscard]] any_number at(any_number value) const {
    return std::isfinite(value) ? absolute + relative * std::abs(value) : 0;
  }
  // Whether one number is close enough to both.
  [[nodiscard]] bool joins(any_number least, any_number most) const {
    return most - at(most) <= least + at(least);
  }
};

// In a struct, a tolerance for its floats must not excuse its counters.
allowance allowance_for(const reference_output& output, element_type type, closeness given) {
  if (output.fields.size() > 1 && type.kind != element_type::family::floating_point) {
    return {0, 0};
  }
  return {given.relative.value_or(default_rtol(type)),
          given.absolute.value_or(underflow_error(type))};
}

// What the run wrote, as far as it takes to see that a check of it can fail.
struct survey {
  std::size_t written = 0;
  bool has_numbers = false;
  bool repeats = false;
  bool nonzero = false;
  bool varies = false;
  // Each of these is by more than the tolerance.
  bool left_zero = false;
  bool left_first_contents = false;
  bool left_any_constant = false;

  explicit survey(const reference_output& output) {
    std::vector<std::optional<std::pair<any_number, any_number>>> ranges(
        packed_pieces(output).packed_bytes());
    for_each_written(output, [&](const auto& scalar, any_number value, any_number before) {
      ++written;
      if (std::isnan(value)) {
        return true;
      }
      const allowance allowed = allowance_for(output, scalar.type, output.allowed);
      auto& range = ranges[scalar.at % ranges.size()];
      repeats = repeats || range.has_value();
      const auto [least, most] = range.value_or(std::pair(value, value));
      range = {std::min(least, value), std::max(most, value)};
      has_numbers = true;
      nonzero = nonzero || value != 0;
      varies = varies || !allowance_for(output, scalar.type, {}).joins(range->first, range->second);
      left_zero = left_zero || std::abs(value) > allowed.at(value);
      left_first_contents = left_first_contents || !(std::abs(value - before) <= allowed.at(value));
      left_any_constant = left_any_constant || !allowed.joins(range->first, range->second);
      return !(left_any_constant && left_first_contents);
    });
  }

  // A single result, such as a sum, counts unless it is 0.
  [[nodiscard]] bool is_constant() const {
    return has_numbers && !left_any_constant && !varies && (repeats || !nonzero);
  }
};

std::size_t scalars_in(const reference_output& output) {
  std::size_t lanes = 0;
  for (const output_field& field : output.fields) {
    lanes += field.lanes;
  }
  return lanes * packed_pieces(output).elements();
}

// A constant is a real answer where there is no input to depend on, or where it marks some elements
// among others. Elsewhere it shows only that the inputs gave the work nothing to do.
std::string why_blank(const reference_output& output, const survey& seen) {
  if (!seen.has_numbers) {
    return seen.written == 0 ? "untouched" : "all NaN";
  }
  if (!seen.left_first_contents) {
    return "within its tolerance of its first contents";
  }
  if (!seen.left_any_constant && (seen.varies || (seen.nonzero && !seen.left_zero))) {
    return "within its tolerance of a constant";
  }
  const bool marks_some = output.original && seen.written < scalars_in(output);
  return seen.is_constant() && !output.may_be_filled && !marks_some ? "constant" : "";
}

// The sizes of one field's values, by their binary exponents.
struct magnitudes {
  std::map<int, std::size_t> counts;
  std::size_t total = 0;
  bool negative = false;
  bool positive = false;

  void add(double value) {
    if (std::isnormal(value)) {
      ++counts[std::ilogb(value)];
      ++total;
      (value < 0 ? negative : positive) = true;
    }
  }

  [[nodiscard]] double geometric_mean() const {
    double sum = 0;
    for (const auto& [exponent, count] : counts) {
      sum += (exponent + 0.5) * static_cast<double>(count);
    }
    return std::exp2(sum / static_cast<double>(total));
  }

  // Nine in ten are smaller.
  [[nodiscard]] double upper() const {
    std::size_t below = 0;
    for (const auto& [exponent, count] : counts) {
      below += count;
      if (10 * below >= 9 * total) {
        return std::exp2(exponent + 1);
      }
    }
    return 0;
  }
};

struct field_allowance {
  allowance always;
  // The most that is added to it where the old answer is itself in doubt; none for no limit.
  std::optional<allowance> in_doubt;
};

// On the timed inputs, doubt never widens a tolerance that was chosen. Nor does it excuse the loss
// of half the digits there or at ties, since then a jump or a chaotic kernel could not fail.
std::optional<allowance> most_doubt(const reference_output& output, element_type type,
                                    const magnitudes& sizes,
                                    const std::optional<variation>& varied) {
  if (varied && !varied->has_ties) {
    return std::nullopt;
  }
  const bool is_chosen = !varied && (output.allowed.relative || output.allowed.absolute);
  const double share = is_chosen ? 0 : std::sqrt(default_rtol(type));
  return allowance{share, share * sizes.upper()};
}

// Where a field takes both signs, its values near 0 come from terms that cancel, and are as inexact
// as the others. So by default those get the error of the field's geometric mean.
//
// A tolerance was not chosen with a variation's inputs in view, and the faults that those bring out
// are gross. So there it is wider, and errors count against the field's larger values.
std::vector<field_allowance> allowances(const reference_output& output, std::ifstream& file,
                                        const std::optional<variation>& varied) {
  const packed_pieces pieces(output);
  std::vector<magnitudes> sizes(output.fields.size());
  pieces.for_each([&](std::size_t first, std::size_t count) {
    const byte_vector old = pieces.of(file, first, count);
    pieces.for_each_scalar(count, [&](const auto& scalar) {
      sizes[scalar.field].add(static_cast<double>(read_scalar(&old[scalar.at], scalar.type)));
    });
    return varied || !output.allowed.absolute;
  });
  std::vector<field_allowance> found;
  for (const output_field& field : output.fields) {
    const magnitudes& own = sizes[found.size()];
    allowance allowed = allowance_for(output, field.type, output.allowed);
    if (varied && field.type.kind == element_type::family::floating_point) {
      const bool is_large = varied->choice.values == value_choice::kind::large;
      allowed.relative *= output.allowed.relative || field.type.bytes == 2 ? 2 : 8;
      allowed.absolute *= is_large ? std::max(own.upper(), 1.0) : 1;
      allowed.absolute += allowed.relative * own.upper();
    } else if (!output.allowed.absolute && own.negative && own.positive) {
      allowed.absolute += allowed.relative * own.geometric_mean();
    }
    found.push_back({allowed, most_doubt(output, field.type, own, varied)});
  }
  return found;
}

// What the old code made of inputs that were moved by a few roundings: PATH.0, PATH.1 and so on.
std::vector<std::ifstream> neighbours_of(const std::string& path) {
  std::vector<std::ifstream> found;
  while (std::ifstream next{fmt::format("{}.{}", path, found.size()), std::ios::binary}) {
    found.push_back(std::move(next));
  }
  return found;
}

// How far the old code's own answer is in doubt.
any_number doubt_of(any_number expected, const packed_pieces::scalar& scalar,
                    const std::vector<byte_vector>& neighbours) {
  constexpr int margin = 4;
  any_number most = 0;
  for (const byte_vector& each : neighbours) {
    if (const any_number near = read_scalar(&each[scalar.at], scalar.type); !same(near, expected)) {
      const any_number gap = std::abs(near - expected);
      most = std::isnan(gap) ? INFINITY : std::max(most, margin * gap);
    }
  }
  return most;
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
  const survey seen(output);
  output_record found{
      output.name, "",        output.allowed.absolute.value_or(0) == 0, why_blank(output, seen),
      {},          first.type};
  found.constant = seen.is_constant();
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

output_census with_census_of(const reference_output& output, output_census so_far) {
  so_far.scalars += scalars_in(output);
  for_each_written(output, [&](const auto&, any_number value, any_number) {
    ++so_far.written;
    so_far.not_finite += std::isfinite(value) ? 0 : 1;
    return true;
  });
  return so_far;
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

difference difference_from(const reference_output& output, const std::string& path,
                           const std::optional<variation>& varied) {
  std::ifstream file(path, std::ios::binary);
  const packed_pieces pieces(output);
  if (varied && std::filesystem::file_size(path) != pieces.elements() * pieces.packed_bytes()) {
    throw unsupported(output.name + " has another length than the reference's");
  }
  std::vector<std::ifstream> neighbours = neighbours_of(path);
  std::vector<field_allowance> allowed;
  std::string first_bad;
  std::size_t differing = 0;
  any_number largest = 0;
  bool are_all_near = !varied;
  pieces.for_each([&](std::size_t first, std::size_t count) {
    const byte_vector now = pieces.of(output.buffer, first, count);
    const byte_vector old = pieces.of(file, first, count);
    if (now == old) {
      return true;
    }
    if (allowed.empty()) {
      allowed = allowances(output, file, varied);
    }
    std::vector<byte_vector> near;
    near.reserve(neighbours.size());
    for (std::ifstream& each : neighbours) {
      near.push_back(pieces.of(each, first, count));
    }
    pieces.for_each_scalar(count, [&](const auto& scalar) {
      const any_number got = read_scalar(&now[scalar.at], scalar.type);
      const any_number expected = read_scalar(&old[scalar.at], scalar.type);
      if (same(got, expected)) {
        return;
      }
      const auto& [always, in_doubt] = allowed[scalar.field];
      const any_number limit = in_doubt ? in_doubt->at(expected) : INFINITY;
      const any_number most =
          always.at(expected) + std::min(doubt_of(expected, scalar, near), limit);
      const any_number error = std::abs(got - expected);
      if (error <= most || std::isinf(most)) {
        return;
      }
      are_all_near = are_all_near && error <= always.at(expected) + limit;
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
  if (differing == 0) {
    return {};
  }
  return {fmt::format("{}; {} of {} values differ, and the largest error is {:.3g}", first_bad,
                      differing, scalars_in(output), static_cast<double>(largest)),
          are_all_near};
}

}  // namespace clperf
