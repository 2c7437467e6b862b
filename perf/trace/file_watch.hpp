#pragma once

#include <fstream>
#include <set>
#include <string>

#include "redirects.hpp"
#include "stopped_call.hpp"
#include "system_calls.hpp"

namespace clperf::trace {

/// Logs and redirects the paths in system calls.
///
/// An entry of the log has two fields, each of which ends with a null byte: a kind and a path.
/// The kinds are read, update (opened to read and write), write, absent, moved (redirected),
/// connect, bind, and unseen, whose path is a reason why the log is not whole. An empty log means
/// that nothing was traced.
class file_watch {
 public:
  file_watch(const std::string& log_file, const std::string& rules_file);

  void inspect(stopped_call& call);
  void note(const std::string& kind, const std::string& path);

 private:
  void inspect_path(stopped_call& call, const path_argument& given);
  void inspect_socket(const stopped_call& call, const path_argument& given);

  std::ofstream log_;
  std::set<std::string> logged_;
  redirects redirects_;
};

}  // namespace clperf::trace
