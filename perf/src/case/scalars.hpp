// Scalars whose type is known only at run time.
#pragma once

#include <cstddef>
#include <string>

#include "clperf/element_type.hpp"

namespace clperf {

/// On x86 and 64-bit Arm this holds every integer and floating-point value exactly.
using any_number = long double;

any_number read_scalar(const std::byte* bytes, element_type type);
std::string show_scalar(any_number value, element_type type);

/// The relative error of a short formula, or of one call of a function as inexact as OpenCL allows:
/// 32 roundings, or 4 of a half. 0 for an integer type.
double default_rtol(element_type type);
/// What a result may be off by because it underflowed; 0 for an integer type.
double underflow_error(element_type type);

}  // namespace clperf
