// Outputs with no formula, on their way to and from files. A file holds each element's fields one
// after another, without padding, so two layouts of one struct give the same file.
#pragma once

#include <string>

#include "case/record.hpp"
#include "clperf/reference_output.hpp"

namespace clperf {

output_record describe_output(const reference_output& output);
void save_output(const reference_output& output, const std::string& path);
/// In words; empty if the output matches the file.
std::string difference_from(const reference_output& output, const std::string& path);

}  // namespace clperf
