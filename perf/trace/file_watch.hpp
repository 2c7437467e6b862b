#pragma once

#include <fstream>
#include <set>
#include <string>

#include "private_files.hpp"
#include "redirects.hpp"
#include "stopped_call.hpp"
#include "system_calls.hpp"

namespace clperf::trace {

/// Logs and redirects the paths in system calls.
///
/// An entry of the log has two fields, each of which ends with a null byte: a kind and a path.
/// The kinds are read, update (opened to read and write), write, private (written in the
/// program's own place), absent, moved (redirected), connect, bind, and unseen, whose path is a
/// reason why the log is not whole. An empty log means that nothing was traced.
class file_watch {
 public:
  file_watch(const std::string& log_file, const std::vector<rule>& rules);

  void inspect(stopped_call& call);
  void note(const std::string& kind, const std::string& path);

 private:
  void inspect_path(stopped_call& call, const path_argument& given);
  std::string to_read(const std::string& path, std::uint64_t flags);
  std::string to_write_privately(const std::string& named, use how, std::uint64_t flags);
  void lead_to(stopped_call& call, const path_argument& given, const std::string& path,
               const std::string& target);
  void lead_to_own_socket(stopped_call& call, const path_argument& given, const std::string& path);
  void inspect_socket(stopped_call& call, const path_argument& given);

  std::ofstream log_;
  std::set<std::string> logged_;
  redirects redirects_;
  private_files private_;
};

}  // namespace clperf::trace
