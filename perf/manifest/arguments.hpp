#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cli/plan.hpp"
#include "clperf/state.hpp"

namespace clperf {

using buffer_map = std::map<std::string, any_buffer>;

/// Sets kernels' arguments, and owns the samplers and sub-buffers that it makes for them.
class argument_setter {
 public:
  argument_setter(state& state, const buffer_map& buffers) : state_(state), buffers_(buffers) {}

  /// Throws a `usage_error` that names the argument which the driver refuses.
  void set_all(const kernel& built, const planned_step& step);

 private:
  void* object_for(const planned_argument& given);

  state& state_;
  const buffer_map& buffers_;
  std::vector<std::shared_ptr<void>> owned_;
};

}  // namespace clperf
