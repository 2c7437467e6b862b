// Outputs with no formula, on their way to and from files. A file holds each element's fields one
// after another, without padding, so two layouts of one struct give the same file.
#pragma once

#include <optional>
#include <string>

#include "case/record.hpp"
#include "cli/options.hpp"
#include "clperf/reference_output.hpp"

namespace clperf {

output_record describe_output(const reference_output& output);
output_census with_census_of(const reference_output& output, output_census so_far);
void save_output(const reference_output& output, const std::string& path);

struct difference {
  std::string words;  ///< Empty if the output matches the file.
  bool may_be_rounding = false;
};

difference difference_from(const reference_output& output, const std::string& path,
                           const std::optional<variation>& varied);

}  // namespace clperf
