#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace clperf::warps {

/// What is counted. An instruction or a request is that of one warp. model/cards.py and
/// model/estimates.py have the same names.
enum count : std::uint8_t {
  instruction,
  logic,
  double_step,
  special,
  division,
  root,
  exponential,
  trigonometric,
  power,
  integer_division,
  double_division,
  double_function,
  barrier,
  local_pass,
  local_atomic,
  constant_pass,
  l1_line,
  read_sector,
  read_line,
  write_sector,
  write_line,
  atomic,
  burst,           ///< Those that the group's share of the L2 did not hold.
  paired_burst,    ///< The same, in the groups whose neighbours were simulated too.
  unshared_burst,  ///< Those of them that no neighbour touched.
  execution,       ///< Of an instruction that costs anything.
  lane,            ///< The work-items that took part in those.
  request,
  sector,            ///< That requests touched.
  least_sector,      ///< That the same bytes would need side by side.
  constant_address,  ///< That requests to constant memory named.
  wait_ns,           ///< Of warps, on a card that has nothing else to do.
  counts_end
};

constexpr std::array<const char*, counts_end> count_names{
    "instruction",      "logic",           "double",
    "special",          "division",        "root",
    "exponential",      "trigonometric",   "power",
    "integer-division", "double-division", "double-function",
    "barrier",          "local-pass",      "local-atomic",
    "constant-pass",    "l1-line",         "read-sector",
    "read-line",        "write-sector",    "write-line",
    "atomic",           "burst",           "paired-burst",
    "unshared-burst",   "execution",       "lane",
    "request",          "sector",          "least-sector",
    "constant-address", "wait-ns"};

using counts = std::array<double, counts_end>;

}  // namespace clperf::warps
