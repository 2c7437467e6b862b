#include <bit>
#include <cmath>

#include "clperf/clperf.hpp"
#include "peers.hpp"

namespace {

using namespace clperf;

const variant_table<qmc::function> variants = {
    {{"tuned"}, qmc::on_device},
    {{"host", host_backend}, peers::host_qmc},
    {peers::cufft.only("problem", {"fft"}), CLPERF_IF_CUFFT(peers::cufft_transform)},
};

template <typename Input, typename T = typename Input::value_type>
any_buffer place(state& state, const Input& input) {
  if (state.parameter("scope") == "process") {
    return state.upload(input);
  }
  buffer<T> on_host(state.host_buffer(type_of<T>, input.size(), host_memory::pageable));
  on_host.write(input);
  return on_host;
}

// What a caller with arrays on the host waits for. Returns the answer, on the host.
any_buffer whole_call(state& state, const qmc::task& wanted, const qmc::work_on& compute,
                      const qmc::operands& given) {
  any_buffer answer = state.temporary_on_host(wanted.type, wanted.scalars());
  if (state.variant() == "host") {
    compute({given.table, given.x, answer});
    return answer;
  }
  const auto sent = [&](const any_buffer& from) {
    any_buffer to = state.temporary(from.type(), from.size());
    to.storage().write(0, from.handle(), from.bytes());
    return to;
  };
  const qmc::operands on_device{sent(given.table), given.x ? sent(given.x) : any_buffer(),
                                state.temporary(wanted.type, wanted.scalars())};
  compute(on_device);
  on_device.y.storage().read(0, answer.handle(), answer.bytes());
  return answer;
}

any_buffer measure(state& state, const qmc::task& wanted, qmc::operands given) {
  const qmc::work_on compute = prepare(variants, state, wanted);
  state.moves_bytes((wanted.is_transform() ? 2 : 1) * wanted.scalars() * wanted.type.bytes);
  state.handles_items(wanted.n * wanted.d);
  if (state.parameter("scope") == "call") {
    state.time_on_host();
    state.measure([&] {
      given.y = {};
      given.y = whole_call(state, wanted, compute, given);
    });
  } else {
    given.y = with_type<float, double>(wanted.type, [&]<typename T>(T) -> any_buffer {
      return state.output<T>(wanted.scalars());
    });
    state.measure([&] { compute(given); });
  }
  return given.y;
}

template <typename T>
void points(state& state, const qmc::task& wanted) {
  const buffer<T> y(measure(state, wanted, {place(state, wanted.table), {}, {}}));
  // Halton's take two conversions, a sum, and two divisions of up to five roundings each.
  state.verify(
      y, [&](std::size_t i) { return qmc::coordinate(wanted, i / wanted.d, i % wanted.d); },
      wanted.what == qmc::problem::halton ? tolerance{.roundings = 13} : exactly);
}

template <typename T>
void transform(state& state, const qmc::task& wanted) {
  const auto x = generate(wanted.scalars(), [unit = state.random<T>(0)](std::size_t i) -> T {
    return 2 * unit[i] - 1;
  });
  const auto turns = qmc::twiddles(wanted.d);
  const any_buffer input = place(state, x);
  const any_buffer table = place(state, std::vector<T>(turns.begin(), turns.end()));
  const buffer<T> y(measure(state, wanted, {table, input, {}}));

  const std::size_t length = wanted.scalars() / wanted.n;
  const auto expected = [&](std::size_t i) {
    thread_local std::vector<long double> row;
    thread_local std::size_t start = 0;
    if (row.empty() || i - start >= length) {
      start = i / length * length;
      row.resize(length);
      for (std::size_t k = 0; k < length; ++k) {
        row[k] = x[start + k];
      }
      qmc::transform_precisely(wanted.what, turns, row);
    }
    return row[i - start];
  };
  // Each stage errs by under 7 roundings of the row's norm: a twiddle, a product and a sum.
  state.verify(y, expected,
               {.roundings = 7.0 * std::countr_zero(wanted.d), .magnitude = std::sqrt(length)});
}

template <typename T>
void quasi_monte_carlo(state& state) {
  const qmc::task wanted = qmc::describe(state, type_of<T>);
  (wanted.is_transform() ? transform<T> : points<T>)(state, wanted);
}

}  // namespace

int main(int argc, char** argv) {
  return run(
      {.name = "qmc",
       .summary = "N quasi-Monte Carlo points of d dimensions, or N fast transforms of length d",
       .types = {{type_of<double>, quasi_monte_carlo<double>},
                 {type_of<float>, quasi_monte_carlo<float>}},
       .variants = variants_of(variants),
       .parameters = {{"problem", {"lattice", "dnb2", "halton", "fwht", "fft"}},
                      parameter::number("d", 64, 1, qmc::most_dimensions),
                      parameter{"order", {"natural", "linear", "gray"}}.unless_default(),
                      parameter::flag("shift"),
                      parameter{"vector", {"kuo"}, parameter::form::file}.unless_default(),
                      parameter{"scope", {"process", "call"}}.unless_default(),
                      parameter{"scheme", {"tuned", "nd", "capped"}}.unless_default().only_for(
                          "tuned")},
       .also_gate = {"problem=dnb2", "problem=halton", "problem=fwht", "problem=fft"},
       .buffers_times = "d",
       .cpu_sizes = {{1U << 12U}, 1U << 18U, 16},
       .gpu_sizes = {{1U << 19U}, 1U << 22U, 16},
       .one_queue = true,
       .shares_process = true},
      argc, argv);
}
