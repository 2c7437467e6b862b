// What a program in the style of Boost.Compute's perf/ folder expects of "perf.hpp". It needs no
// library. clperf gates such a program by its `time: X ms` line, and reports it as unverified.
#pragma once

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <stdexcept>
#include <vector>

inline std::size_t PERF_N = 1024;
inline std::size_t PERF_TRIALS = 3;

/// Reads `[N [TRIALS]]`, or exits with code 2.
inline void perf_parse_args(int argc, char* argv[]) {
  for (int i = 1; i < argc && i <= 2; ++i) {
    std::size_t& target = i == 1 ? PERF_N : PERF_TRIALS;
    const char* last = argv[i] + std::strlen(argv[i]);
    const auto [end, error] = std::from_chars(argv[i], last, target);
    if (error != std::errc() || end != last || target == 0) {
      std::cerr << "error: " << (i == 1 ? "N" : "TRIALS") << " is \"" << argv[i]
                << "\"; give a whole number from 1 up\n";
      std::exit(2);
    }
  }
}

/// Values of `std::rand`, whatever T is.
template <typename T>
std::vector<T> generate_random_vector(std::size_t size) {
  std::vector<T> values;
  values.reserve(size);
  while (values.size() < size) {
    values.push_back(static_cast<T>(std::rand()));
  }
  return values;
}

/// The host's clock, in nanoseconds. The program must wait for its device before `stop`.
class perf_timer {
 public:
  using nanosecond_type = std::int64_t;

  void start() { started_ = std::chrono::steady_clock::now(); }
  void stop() {
    times.push_back(std::chrono::nanoseconds(std::chrono::steady_clock::now() - started_).count());
  }
  void clear() { times.clear(); }

  [[nodiscard]] std::size_t trials() const { return times.size(); }
  [[nodiscard]] nanosecond_type last_time() const { return taken().back(); }
  [[nodiscard]] nanosecond_type min_time() const {
    return *std::min_element(taken().begin(), taken().end());
  }
  [[nodiscard]] nanosecond_type max_time() const {
    return *std::max_element(taken().begin(), taken().end());
  }

  std::vector<nanosecond_type> times;

 private:
  [[nodiscard]] const std::vector<nanosecond_type>& taken() const {
    if (times.empty()) {
      throw std::logic_error("perf_timer has no trials yet");
    }
    return times;
  }

  std::chrono::steady_clock::time_point started_;
};

/// MiB a second, for `count` elements of T in `time`.
template <typename T>
double perf_rate(std::size_t count, perf_timer::nanosecond_type time) {
  return static_cast<double>(count * sizeof(T)) / (1 << 20) * 1e9 / static_cast<double>(time);
}
