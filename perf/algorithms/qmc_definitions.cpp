#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <numbers>
#include <sstream>

#include "clperf/files.hpp"
#include "qmc.hpp"

namespace clperf::qmc {
namespace {

using number_rows = std::vector<std::vector<std::uint64_t>>;

// The lines that hold numbers. A # starts a comment.
number_rows read_rows(const std::string& text, const std::string& name) {
  number_rows rows;
  std::istringstream lines(text);
  std::size_t number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    std::replace(line.begin(), line.end(), ',', ' ');
    std::istringstream words(line.substr(0, line.find('#')));
    std::vector<std::uint64_t> row;
    for (std::string word; words >> word;) {
      const char* last = word.data() + word.size();
      const auto [end, error] = std::from_chars(word.data(), last, row.emplace_back());
      if (error != std::errc() || end != last || row.back() >> bits != 0) {
        throw usage_error(name + ": line " + std::to_string(number) +
                          " holds something that is not a whole number below 2^32");
      }
    }
    if (!row.empty()) {
      rows.push_back(row);
    }
  }
  return rows;
}

std::vector<std::uint32_t> generating_vector(const state& state, std::size_t d) {
  const bool built_in = state.parameter("vector") == "kuo";
  const std::string name = built_in ? "kuo_lattice.txt" : state.parameter("vector");
  const std::string text = built_in ? state.file(name) : read_text_file(name);
  const number_rows rows = read_rows(text, name);
  // Kuo's files number their lines, and LDData's begin with the dimension and the most points.
  bool numbered = rows.size() > 1;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    numbered = numbered && rows[i].size() == 2 && rows[i][0] == i + 1;
  }
  std::vector<std::uint32_t> vector;
  for (std::size_t i = text.starts_with("# lattice") ? 2 : 0; i < rows.size(); ++i) {
    vector.insert(vector.end(), rows[i].begin() + (numbered ? 1 : 0), rows[i].end());
  }
  if (vector.size() < d) {
    throw usage_error(name + " has " + std::to_string(vector.size()) + " components, and d is " +
                      std::to_string(d));
  }
  vector.resize(d);
  return vector;
}

// Bratley and Fox's recurrence, from a primitive polynomial and the first direction numbers.
std::vector<std::uint32_t> direction_numbers(const state& state, std::size_t d, order in) {
  const number_rows rows = read_rows(state.file("joe_kuo.txt"), "joe_kuo.txt");
  std::vector<std::uint32_t> table(2 * bits * d);
  for (std::size_t j = 0; j < d; ++j) {
    const std::uint64_t polynomial = rows.at(j).at(0);
    const std::size_t degree = std::bit_width(polynomial) - 1;
    const auto direction = [&](std::size_t b) -> std::uint32_t& { return table[b * d + j]; };
    std::uint32_t all_below = 0;
    for (std::size_t b = 0; b < bits; ++b) {
      if (degree == 0 || b < degree) {
        direction(b) = (degree == 0 ? 1 : rows[j].at(1 + b)) << (bits - 1 - b);
      } else {
        direction(b) = direction(b - degree) >> degree;
        for (std::size_t k = 1; k <= degree; ++k) {
          direction(b) ^= (polynomial >> (degree - k) & 1U) * direction(b - k);
        }
      }
      all_below ^= direction(b);
      direction(bits + b) = in == order::gray ? direction(b) : all_below;
    }
  }
  return table;
}

std::vector<std::uint32_t> first_primes(std::size_t count) {
  std::vector<std::uint32_t> primes;
  for (std::uint32_t next = 2; primes.size() < count; ++next) {
    if (std::none_of(primes.begin(), primes.end(), [&](auto p) { return next % p == 0; })) {
      primes.push_back(next);
    }
  }
  return primes;
}

template <typename Enum>
Enum position_in(const std::vector<std::string>& names, const std::string& name) {
  return static_cast<Enum>(std::find(names.begin(), names.end(), name) - names.begin());
}

}  // namespace

task describe(state& state, element_type type) {
  const std::string& name = state.parameter("problem");
  task wanted{position_in<problem>({"lattice", "dnb2", "halton", "fwht", "fft"}, name),
              position_in<order>({"linear", "natural", "gray"}, state.parameter("order")),
              state.size(), state.number("d"), type};
  const bool lattice = wanted.what == problem::lattice;
  const bool base_2 = lattice || wanted.what == problem::dnb2;
  const auto refuse = [&](bool given, const std::string& what) {
    if (given) {
      throw unsupported(name + " does not take " + what);
    }
  };
  refuse(wanted.n >> bits != 0, "2^32 rows or more");
  refuse(wanted.is_transform() && !std::has_single_bit(wanted.d), "a d that is no power of two");
  refuse(!base_2 && state.flag("shift"), "a shift");
  refuse(!lattice && state.parameter("vector") != "kuo", "a vector");
  refuse(wanted.in == order::linear ? !lattice : wanted.in == order::gray && !base_2, "this order");
  if (wanted.is_transform()) {
    return wanted;
  }
  const auto shifts = state.random<std::uint32_t>(wanted.d);
  for (std::size_t j = 0; j < wanted.d; ++j) {
    wanted.table.push_back(state.flag("shift") ? shifts[j] : 0);
  }
  const auto generators = lattice  ? generating_vector(state, wanted.d)
                          : base_2 ? direction_numbers(state, wanted.d, wanted.in)
                                   : first_primes(wanted.d);
  wanted.table.insert(wanted.table.end(), generators.begin(), generators.end());
  return wanted;
}

std::vector<long double> twiddles(std::size_t d) {
  std::vector<long double> turns = {1, 0};
  for (std::size_t k = 1; k < d / 2; ++k) {
    const long double angle = -2 * std::numbers::pi_v<long double> * k / d;
    turns.insert(turns.end(), {std::cos(angle), std::sin(angle)});
  }
  return turns;
}

long double coordinate(const task& points, std::size_t i, std::size_t j) {
  const std::uint32_t* column = &points.table[points.d + j];
  const std::uint32_t generator = *column;
  if (points.what == problem::halton) {
    long double sum = 0;
    long double weight = 1;
    for (auto rest = static_cast<std::uint32_t>(i); rest > 0; rest /= generator) {
      weight /= generator;
      sum += weight * (rest % generator);
    }
    return sum;
  }
  std::uint32_t fraction = points.table[j];
  if (points.in == order::linear) {
    fraction += (i * generator % points.n << bits) / points.n;
  } else {
    for (auto digits = points.in == order::gray ? i ^ (i >> 1U) : i; digits != 0;
         digits &= digits - 1) {
      const int b = std::countr_zero(digits);
      fraction = points.what == problem::dnb2 ? fraction ^ column[b * points.d]
                                              : fraction + (generator << (bits - 1 - b));
    }
  }
  return (points.type == type_of<float> ? fraction & ~0xFFU : fraction) * 0x1p-32L;
}

// Decimation in frequency, where the kernels decimate in time, so that they share no mistake.
void transform_precisely(problem what, const std::vector<long double>& turns,
                         std::vector<long double>& row) {
  const std::size_t planes = what == problem::fft ? 2 : 1;
  const std::size_t d = row.size() / planes;
  for (std::size_t span = d / 2, step = 1; span > 0; span /= 2, step *= 2) {
    for (std::size_t b = 0; b < d / 2; ++b) {
      const std::size_t k = b & (span - 1);
      long double* low = &row[(2 * b - k) * planes];
      long double* high = low + span * planes;
      for (std::size_t p = 0; p < planes; ++p) {
        high[p] = std::exchange(low[p], low[p] + high[p]) - high[p];
      }
      if (planes == 2) {
        const long double* w = &turns[2 * k * step];
        const long double real = high[0] * w[0] - high[1] * w[1];
        high[1] = high[0] * w[1] + high[1] * w[0];
        high[0] = real;
      }
    }
  }
  for (std::size_t i = 0, mirror = 0; planes == 2 && i + 1 < d; ++i) {
    if (i < mirror) {
      std::swap_ranges(&row[2 * i], &row[2 * i + 2], &row[2 * mirror]);
    }
    mirror ^= d - (d >> (std::countr_one(i) + 1));
  }
}

}  // namespace clperf::qmc
