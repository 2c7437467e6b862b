#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "algorithms.hpp"
#include "tiling.hpp"

namespace clperf::tuned {

inline constexpr std::size_t digits = 256;

/// The input, and a spare of the same size. Pass p reads side p % 2, so the last writes the input.
struct sides {
  sides(state& state, const any_buffer& input_keys, const any_buffer& input_values)
      : keys{input_keys, state.scratch(input_keys.type(), input_keys.size())},
        values{input_values, input_values ? state.scratch(input_values.type(), input_values.size())
                                          : any_buffer()} {}

  std::array<any_buffer, 2> keys;
  std::array<any_buffer, 2> values;
};

struct sort_job {
  const any_buffer& keys;
  const any_buffer& values;

  [[nodiscard]] std::uint32_t passes() const {
    return static_cast<std::uint32_t>(keys.type().bytes);
  }
  [[nodiscard]] bool wide() const {
    return keys.size() > std::numeric_limits<std::uint32_t>::max();
  }

  std::shared_ptr<program> build(state& state, const std::string& file, const tiling& tile,
                                 defines macros) const {
    using family = element_type::family;
    macros.insert({{"INDEX", wide() ? "ulong" : "uint"},
                   {"PAIRS", values ? "1" : "0"},
                   {"SIGNED", keys.type().kind == family::signed_integer ? "1" : "0"},
                   {"FLOATING", keys.type().kind == family::floating_point ? "1" : "0"}});
    const element_type bits{family::unsigned_integer, keys.type().bytes};
    macros = kernel_defines(state, bits, tile, 2 * (keys.bytes() + values.bytes()), macros);
    return file == "sort_onesweep" ? program_between_groups(state, file, macros)
                                   : state.program(file, macros);
  }
};

work sort_by_merging(state& state, const sort_job& job);
work sort_on_cpu(state& state, const sort_job& job);

}  // namespace clperf::tuned
