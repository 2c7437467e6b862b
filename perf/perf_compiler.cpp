#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "clperf/clperf.hpp"
#include "clperf/image.hpp"
#include "kernel_caches.hpp"

namespace {

using namespace clperf;
using std::size_t;
using std::uint32_t;

// A GPU starts only so many groups a second. With groups of 64, that rate alone sets the time of
// these kernels, whatever the compiler makes of them.
size_t largest_group(const device_info& device) {
  return std::bit_floor(std::min<size_t>(device.type == "gpu" ? 256 : 64, device.max_work_group));
}

// One kernel of compiler.cl, over the case's size rounded up to whole groups.
class plain_kernel {
 public:
  plain_kernel(state& state, const std::string& macro, const std::string& name)
      : state_(state), group_(largest_group(state.device())), kernel_(build(macro, name)) {
    while (kernel_.max_work_group() < group_) {
      group_ /= 2;
      kernel_ = build(macro, name);
    }
  }

  [[nodiscard]] size_t group() const { return group_; }
  [[nodiscard]] size_t items() const { return (state_.size() + group_ - 1) / group_ * group_; }

  /// Times it on `x`, and returns the output.
  template <typename Input, typename T = typename Input::value_type>
  buffer<T> measure(const Input& x) const {
    auto y = state_.output<T>(items());
    const auto device_x = state_.upload(x);
    measure(device_x, y, device_x.bytes() + y.bytes());
    return y;
  }

  void measure(const any_buffer& x, const any_buffer& y, size_t bytes) const {
    state_.moves_bytes(bytes);
    state_.handles_items(items());
    state_.measure([=, *this] { kernel_.launch({items(), group_}, x, y); });
  }

 private:
  [[nodiscard]] kernel build(const std::string& macro, const std::string& name) const {
    return state_.program("compiler", {{macro, "1"}, {"GROUP", std::to_string(group_)}})
        ->kernel(name);
  }

  state& state_;
  size_t group_;
  kernel kernel_;
};

// The check of the vectorise kernel: x + x^2 + ... + x^64, with two roundings a term.
template <typename Input>
void verify_series(state& state, const buffer<float>& y, const Input& x) {
  constexpr int terms = 64;
  state.verify(y,
               [&](size_t i) {
                 const double v = x[i];
                 return v * (1 - std::pow(v, terms)) / (1 - v);
               },
               {.roundings = 2 * terms + 1});
}

void vectorise(state& state) {
  const plain_kernel plain(state, "VECTORISE", "vectorise");
  const auto x = state.random<float>(plain.items());
  verify_series(state, plain.measure(x), x);
}

void unroll(state& state) {
  constexpr size_t side = 4;
  const plain_kernel plain(state, "UNROLL", "unroll");
  const auto x = state.random<float>(plain.items() + side * side);
  const auto filtered = [&](size_t i) {
    double sum = 0;
    for (size_t k = 0; k < side * side; ++k) {
      const size_t divisor = 1 + k / side + k % side;
      sum += x[i + k] / static_cast<double>(divisor);
    }
    return sum;
  };
  // A division may be 2.5 ulp out, which is five roundings. The product and 15 sums follow.
  state.verify(plain.measure(x), filtered, {.roundings = 5 + side * side});
}

void private_array(state& state) {
  const plain_kernel plain(state, "PRIVATE", "private_array");
  const auto x = state.random<float>(plain.items() + 4);
  const auto median = [&](size_t i) {
    std::array window = {x[i], x[i + 1], x[i + 2], x[i + 3], x[i + 4]};
    std::ranges::nth_element(window, window.begin() + 2);
    return window[2];
  };
  state.verify(plain.measure(x), median, exactly);
}

void barriers(state& state) {
  const plain_kernel plain(state, "BARRIERS", "barriers");
  const auto x = state.random<uint32_t>(plain.items());
  state.verify_recurrence(plain.measure(x), x[0], [&](size_t i, uint32_t before) {
    return x[i] + (i % plain.group() == 0 ? 0 : before);
  });
}

void atomics(state& state) {
  const plain_kernel plain(state, "ATOMICS", "atomics");
  const auto x = state.random<uint32_t>(plain.items());
  std::vector<uint32_t> counts(16);
  const auto bins = state.in_place(counts);
  plain.measure(state.upload(x), bins, x.size() * sizeof(uint32_t));
  for (size_t i = 0; i < x.size(); ++i) {
    ++counts[x[i] % counts.size()];
  }
  state.verify(bins, [&](size_t bin) { return counts[bin]; });
}

void branches(state& state) {
  const plain_kernel plain(state, "BRANCHES", "branches");
  const auto x = state.random<uint32_t>(plain.items());
  state.verify(plain.measure(x), [&](size_t i) {
    uint32_t v = x[i];
    for (int step = 0; step < 16; ++step) {
      v = v % 2 == 0 ? v / 2 : v % 8 < 4 ? 3 * v + 1 : (v >> 3U) ^ (v << 5U);
    }
    return v;
  });
}

void maths(state& state) {
  const plain_kernel plain(state, "MATHS", "maths");
  const auto x = state.random<float>(plain.items());
  const auto sum = [&](size_t i) {
    const double v = x[i];
    return std::exp(v) + std::sin(v) + std::log1p(v) + std::sqrt(v);
  };
  // OpenCL allows sin 4 ulp, which is 8 roundings, and the others less. There are four additions.
  state.verify(plain.measure(x), sum, {.roundings = 8 + 4});
}

void images(state& state) {
  // Near square, since every device allows 2048 pixels each way and few allow many more.
  const size_t width = std::bit_ceil(static_cast<size_t>(std::sqrt(state.size())));
  const size_t height = (state.size() + largest_group(state.device()) + width - 1) / width;
  const auto pixels = state.random<uint32_t>(width * height);
  const any_buffer image = state.image(
      "the image",
      {.channel = CL_UNORM_INT8, .region = {width, height, 1}, .scalar = type_of<std::uint8_t>});
  buffer<uint32_t>(image.as(type_of<uint32_t>, pixels.size())).write(pixels);
  const plain_kernel plain(state, "IMAGES", "images");
  const auto y = state.output<float>(plain.items());
  plain.measure(image, y, 2 * y.bytes());

  const auto blurred = [&](size_t i) {
    const size_t column = i % width;
    const size_t row = i / width;
    uint32_t sum = 0;
    for (const size_t at : {i, column > 0 ? i - 1 : i, column + 1 < width ? i + 1 : i,
                            row > 0 ? i - width : i, row + 1 < height ? i + width : i}) {
      for (unsigned shift = 0; shift < 32; shift += 8) {
        sum += pixels[at] >> shift & 0xFFU;
      }
    }
    return sum / 255.0;
  };
  // OpenCL allows a channel's conversion 1.5 ulp. Seven additions lie between it and the output.
  state.verify(y, blurred, {.roundings = 3 + 7});
}

void doubles(state& state) {
  if (!state.device().fp64) {
    throw unsupported(state.device().name + " has no double precision");
  }
  const plain_kernel plain(state, "DOUBLE", "doubles");
  const auto x = state.random<double>(plain.items());
  const auto root = [&](size_t i) {
    long double found = 1;
    for (int step = 0; step < 4; ++step) {
      found = (found + (1.0L + x[i]) / found) / 2;
    }
    return found;
  };
  // Each step corrects the errors of those before it.
  state.verify(plain.measure(x), root, {.roundings = 4});
}

// The inputs are the 1024 halves from 1 up to 2, so integers can work out a rounded product.
void halves(state& state) {
  constexpr uint32_t fraction_bits = 10;
  constexpr uint32_t unit = 1U << fraction_bits;
  constexpr uint32_t one = 0x3C00;
  const plain_kernel plain(state, "HALF", "halves");
  const auto drawn = state.random<uint32_t>(plain.items() + 1);
  const auto x = generate(
      drawn.size(), [=](size_t i) { return static_cast<std::uint16_t>(one + drawn[i] % unit); });
  state.verify(plain.measure(x), [&](size_t i) {
    const uint32_t exact = (unit + x[i] % unit) * (unit + x[i + 1] % unit);
    const uint32_t exponent = exact >= 2 * unit * unit ? 1 : 0;
    const double scaled = std::ldexp(exact, -static_cast<int>(fraction_bits + exponent));
    return static_cast<std::uint16_t>(one + exponent * unit + std::lrint(scaled) - unit);
  });
}

// From source to the end of a first launch, since some drivers put off most of the work until then.
void build(state& state) {
  constexpr size_t items = 64;
  const auto x = state.random<float>(items);
  const auto device_x = state.upload(x);
  const auto y = state.output<float>(items);
  const std::string text = state.file("compiler.cl");
  std::string name;
  std::string source;
  // No cache may know the program. What is random is in a comment, so that the gate can see when
  // two versions build the same code.
  size_t builds = 0;
  state.before_each_trial([&] {
    name = "fresh_" + std::to_string(builds);
    source = text + "// " + std::to_string(std::random_device()());
  });

  state.time_on_host();
  state.handles_items(1);
  state.measure([&] {
    ++builds;
    state.build("compiler.cl", source, "-DVECTORISE -Dvectorise=" + name)
        ->kernel(name)
        .launch(items, device_x, y);
  });
  verify_series(state, y, x);
}

const std::vector<std::pair<std::string, void (*)(state&)>> features = {
    {"vectorise", vectorise}, {"unroll", unroll},   {"private", private_array},
    {"barriers", barriers},   {"atomics", atomics}, {"branches", branches},
    {"maths", maths},         {"images", images},   {"double", doubles},
    {"half", halves},         {"build", build}};

void lean_on_feature(state& state) {
  std::ranges::find(features, state.parameter("feature"), [](const auto& row) {
    return row.first;
  })->second(state);
}

}  // namespace

int main(int argc, char** argv) {
  workload compiler{.name = "compiler",
                    .summary = "plain kernels that each lean on one skill of the driver's compiler",
                    .types = {{type_of<float>, lean_on_feature}},
                    .parameters = {{"feature", {}}},
                    .buffers = 2,
                    .cpu_sizes = {{1U << 16U}, 1U << 22U},
                    .gpu_sizes = {{1U << 24U}, 1U << 26U},
                    .one_queue = true,
                    .before_driver =
                        [](const settings& chosen) {
                          if (chosen.at("feature") == "build") {
                            turn_off_kernel_caches();
                          }
                        },
                    .shares_process = true};
  for (const auto& [name, body] : features) {
    compiler.parameters[0].values.push_back(name);
    if (name != features.front().first) {
      compiler.also_gate.push_back("feature=" + name);
    }
  }
  return run(compiler, argc, argv);
}
