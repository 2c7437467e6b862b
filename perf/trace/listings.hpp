#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "stopped_call.hpp"
#include "view.hpp"

namespace clperf::trace {

/// Answers getdents64 with the entries of the program's view.
///
/// The call becomes an lseek, so the descriptor's own offset counts the entries that were handed
/// out. Rewinding, duplicating and closing it then need no help.
class listings {
 public:
  explicit listings(view& seen) : view_(seen) {}

  void answer(stopped_call& call, const node_ptr& folder);

 private:
  view& view_;
  /// The records of each listing that is under way, by thread, descriptor and path.
  std::map<std::tuple<pid_t, int, std::string>, std::vector<std::string>> records_;
};

}  // namespace clperf::trace
