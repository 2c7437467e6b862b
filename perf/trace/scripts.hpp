#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "stopped_call.hpp"

namespace clperf::trace {

/// The one or two words after `#!`, as the kernel splits them. None unless it would run the file
/// so.
std::vector<std::string> interpreter_of(const std::string& file);

/// The addresses of a program's arguments, without its name, from the array at `address`.
std::vector<std::uint64_t> arguments_of(const stopped_call& call, std::uint64_t address);

}  // namespace clperf::trace
