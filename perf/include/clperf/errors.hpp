// The ways a case can end early. Any other exception makes it `broken`.
#pragma once

#include <stdexcept>

namespace clperf {

/// The command line or an input file is at fault. Exit code 2.
struct usage_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The output differs from the host's answer. Outcome `wrong`, exit code 3.
struct wrong_result : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// This device cannot run the case. Outcome `skipped`, exit code 77.
struct unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace clperf
