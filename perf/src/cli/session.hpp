// One process's cases. Loading a driver takes longer than most cases' trials, so clperf may ask a
// serving process to stay for another; docs/formats.md has the protocol.
#pragma once

#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include "cli/options.hpp"

namespace clperf {

class session {
 public:
  session(int argc, const char* const* argv);

  /// Calls `one_case` for the command line, and for each later one. Returns the last exit code.
  int run(const std::function<int(int argc, const char* const* argv)>& one_case);

  /// Keeps stdout for the protocol: whatever else writes there, such as a kernel's printf, goes to
  /// stderr from now on. Also ends this process when its parent ends.
  std::FILE* replies();

  /// Sets the variables that a driver reads as it loads. If it is too late for them, the program
  /// starts afresh, and this does not return.
  void prepare_driver(const workload& description, const options& chosen);

 private:
  bool await_case();
  void set_variable(const std::string& setting);

  std::vector<std::string> command_;
  /// As clperf gave them. Khronos's loader cuts OCL_ICD_FILENAMES short where it stands.
  std::vector<std::string> variables_;
  std::FILE* replies_ = nullptr;
  bool is_first_ = true;
  bool stays_ = false;
};

/// Does what one command line asks, and returns its exit code.
int run_in(session& process, const workload& description, int argc, const char* const* argv);

}  // namespace clperf
