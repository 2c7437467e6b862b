// What `state` says of the case. The other state_*.cpp files hold the rest of it.
#include "clperf/state.hpp"

#include <fmt/core.h>

#include "case/case_run.hpp"
#include "opencl/kernel_files.hpp"
#include "support/numbers.hpp"

namespace clperf {

std::size_t state::size() const { return run_->result.size; }
const std::string& state::variant() const { return run_->result.variant; }
const device_info& state::device() const { return run_->device; }
kernel_path state::path() const { return run_->path; }

const std::string& state::kernel_dir() const { return run_->chosen.kernel_dir; }

const std::string& state::parameter(const std::string& name) const {
  const auto found = run_->chosen.parameters.find(name);
  if (found == run_->chosen.parameters.end()) {
    throw std::logic_error(fmt::format("the workload declares no parameter {}", name));
  }
  return found->second;
}

std::uint64_t state::number(const std::string& name) const {
  return parse_whole(parameter(name), name);
}

std::string state::file(const std::string& name) const {
  return kernel_files(kernel_dir()).require(name);
}

bool state::is_varied() const { return run_->chosen.varied.has_value(); }

value_choice state::note_drawing(bool floats) {
  (floats ? run_->result.drew_floats : run_->result.drew_integers) = true;
  return run_->chosen.varied.value_or(variation{}).choice;
}

std::uint64_t state::next_seed() { return scramble(run_->chosen.seed) + ++run_->seeds_drawn; }

}  // namespace clperf
