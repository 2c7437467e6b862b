#include "layouts.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "clperf/parallel.hpp"
#include "tiling.hpp"

namespace clperf::layouts {
namespace {

using tuned::as_flag;
using tuned::divide_up;

struct memory_layout {
  std::size_t width = 1;  // Scalars that one access moves.
  std::size_t parts = 1;  // Accesses to an element.
  bool planes = false;
  std::size_t elements = 0;
  std::size_t offset = 0;
  std::size_t stride = 1;

  [[nodiscard]] std::size_t touched() const {
    return elements > offset ? divide_up(elements - offset, stride) : 0;
  }

  [[nodiscard]] bool touches(std::size_t scalar) const {
    const std::size_t place = scalar >> std::countr_zero(width);
    const std::size_t element = planes ? place % elements : place / parts;
    return place < elements * parts && element >= offset &&
           (stride == 1 || (element - offset) % stride == 0);
  }
};

memory_layout describe_memory(const state& state, element_type type) {
  const std::string& element = state.parameter("element");
  const std::string& align = state.parameter("align");
  const bool is_struct = element.starts_with("complex");
  const std::size_t digits = element.find_first_of("123456789");
  const std::size_t count = digits == std::string::npos ? 1 : std::stoul(element.substr(digits));

  memory_layout memory{.planes = state.parameter("layout") == "soa"};
  if (memory.planes && !is_struct) {
    throw unsupported("only a struct of complex numbers can be split into arrays");
  }
  if (align != "natural" && (memory.planes || !is_struct)) {
    throw unsupported("align applies to an array of structs");
  }
  if (memory.planes) {
    memory.width = 2;
    memory.parts = count;
  } else if (is_struct) {
    // A struct moves in pieces as wide as its alignment, padding included.
    memory.width = align == "natural" ? 1 : std::stoul(align) / type.bytes;
    memory.parts = divide_up(2 * count, memory.width);
  } else {
    (count == 3 ? memory.parts : memory.width) = count;
  }
  memory.elements = state.size() / (memory.width * memory.parts);
  memory.offset = state.number("offset");
  memory.stride = state.number("stride");
  if (memory.touched() == 0) {
    throw unsupported("at this size there is no element at offset " + state.parameter("offset"));
  }
  return memory;
}

std::size_t default_work_group(const state& state, std::size_t staged_bytes) {
  const bool on_cpu = state.path() == kernel_path::cpu;
  const std::size_t room = state.device().local_bytes / 2 / std::max<std::size_t>(staged_bytes, 1);
  const std::size_t wanted = on_cpu ? (staged_bytes > 0 ? 64 : 1) : 256;
  // It must divide a global size that was asked for.
  const std::size_t divisor = std::size_t{1} << std::countr_zero(state.number("global") | wanted);
  return std::bit_floor(std::clamp<std::size_t>(room, 1, divisor));
}

std::size_t global_threads(const state& state, std::size_t count, std::size_t work_group) {
  if (const std::size_t asked = state.number("global"); asked % work_group != 0) {
    throw unsupported("global is " + std::to_string(asked) + ", which is no multiple of local, " +
                      std::to_string(work_group));
  } else if (asked > 0) {
    return asked;
  }
  // A GPU does best with a work-item an element, unless each has a checksum to write.
  const std::size_t groups = divide_up(count, work_group);
  const bool capped = state.path() == kernel_path::cpu || state.parameter("access") == "read";
  return work_group * (capped ? std::min(groups, 32 * state.device().compute_units) : groups);
}

kernel build_layout(state& state, element_type type, const memory_layout& memory,
                    tuned::tiling& tile) {
  const std::string& access = state.parameter("access");
  const auto build = [&] {
    const defines macros = {
        {"PARTS", std::to_string(memory.parts)},
        {"OFFSET", std::to_string(memory.offset) + "UL"},
        {"STRIDE", std::to_string(memory.stride) + "UL"},
        {"SOA", as_flag(memory.planes)},
        {"STAGED", as_flag(state.parameter("layout") == "local")},
        {"READS", as_flag(access != "write")},
        {"WRITES", as_flag(access != "read")},
        {"RESTRICT", state.flag("restrict") ? "restrict" : "__attribute__(())"}};
    return state.kernel("layout", tuned::kernel_defines(state, type, tile, 0, macros));
  };
  if (state.number("local") == 0) {
    return tuned::build_fitted(state, tile, build);
  }
  tile.work_group = state.number("local");
  if (tile.work_group > state.device().max_work_group) {
    throw unsupported("local is over the device's limit of " +
                      std::to_string(state.device().max_work_group));
  }
  return build();
}

template <typename Input>
void verify_checksum(state& state, const memory_layout& memory, const Input& x,
                     const buffer<std::uint32_t>& checksums) {
  const std::uint32_t expected = parallel_sum(x.size(), [&](std::size_t i) -> std::uint32_t {
    const std::uint64_t bits = memory.touches(i) ? x[i] : 0;
    return bits + (bits >> 32U);
  });
  state.verify([&] {
    std::vector<std::uint32_t> sums(checksums.size());
    checksums.storage().read(0, sums.data(), checksums.bytes());
    const std::uint32_t total = std::accumulate(sums.begin(), sums.end(), std::uint32_t{0});
    if (total != expected) {
      throw wrong_result("the words that were read add up to " + std::to_string(total) + ", not " +
                         std::to_string(expected));
    }
  });
}

// Works on bit patterns, so that what must stay untouched can be compared with the poison.
template <typename T, typename Bits>
void measure_as(state& state) {
  const std::size_t n = state.size();
  const memory_layout memory = describe_memory(state, type_of<T>);
  const bool reads = state.parameter("access") != "write";
  const bool writes = state.parameter("access") != "read";
  const std::size_t element_bytes = memory.width * memory.parts * sizeof(T);
  const std::size_t staged_bytes = state.parameter("layout") == "local" ? element_bytes : 0;
  if (staged_bytes * state.number("local") > state.device().local_bytes) {
    throw unsupported("so many elements do not fit in local memory");
  }
  tuned::tiling tile{.work_group = default_work_group(state, staged_bytes), .width = memory.width};
  const kernel built = build_layout(state, type_of<T>, memory, tile);
  const std::size_t threads = global_threads(state, memory.touched(), tile.work_group);

  const auto x = generate(reads ? n : 1, [values = state.random<T>(n)](std::size_t i) {
    return std::bit_cast<Bits>(values[i]);
  });
  const auto from = state.upload(x);
  const auto to = state.output<Bits>(writes ? n : 1);
  const auto checksums = state.output<std::uint32_t>(writes ? 1 : threads);

  const std::size_t one_way = memory.touched() * element_bytes;
  state.moves_bytes((reads ? one_way : 0) + (writes ? one_way : checksums.bytes()));
  state.handles_items(memory.touched());
  state.measure([&] {
    built.launch({threads, tile.work_group}, std::uint64_t{memory.touched()},
                 std::uint64_t{memory.elements}, from, to, checksums);
  });

  if (!writes) {
    verify_checksum(state, memory, x, checksums);
    return;
  }
  constexpr auto poison = static_cast<Bits>(poison_word * std::uint64_t{0x100000001});
  state.verify(to, [&](std::size_t i) {
    return !memory.touches(i) ? poison
           : reads            ? x[i]
                              : std::bit_cast<Bits>(static_cast<T>(i & 0xFFFFFU));
  });
}

}  // namespace

std::vector<parameter> parameters() {
  constexpr std::uint64_t most = std::uint64_t{1} << 40U;
  return {{"access", {"copy", "read", "write"}},
          {"element",
           {"vec4", "scalar", "vec2", "vec3", "vec8", "vec16", "complex1", "complex3", "complex9",
            "complex12"}},
          parameter{"layout", {"aos", "soa", "local"}}.unless_default(),
          parameter{"restrict", {"true", "false"}}.unless_default(),
          parameter{"align", {"natural", "8", "16", "32"}}.unless_default(),
          parameter::number("global", 0, 0, most).unless_default(),
          parameter::number("local", 0, 0, 1U << 16U).unless_default(),
          parameter::number("offset", 0, 0, most).unless_default(),
          parameter::number("stride", 1, 1, most).unless_default()};
}

void measure(state& state, element_type type) {
  (type == type_of<float> ? measure_as<float, std::uint32_t>
                          : measure_as<double, std::uint64_t>)(state);
}

}  // namespace clperf::layouts
