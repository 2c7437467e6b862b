#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "case/buffer_sample.hpp"
#include "clperf/buffer.hpp"
#include "clperf/perf_timer.hpp"

namespace clperf {

/// Shows that the timed runs did the work of the run that is verified.
///
/// They could differ in two ways. A result may be left over from the first run, in a buffer that
/// nothing resets. Or the poison in the verified run may itself set the work going, by clearing a
/// mark of "done". A few more runs after the trials, outside the clock, bring out both.
class work_proof {
 public:
  /// A buffer that the workload may free before it measures. An empty name numbers it.
  void watch(const std::shared_ptr<memory>& storage, std::size_t bytes, const std::string& name);
  /// A buffer that is poisoned before the run that is verified.
  void add_output(const any_buffer& output);
  void poison_outputs() const;
  [[nodiscard]] bool has_inputs() const;

  /// Before the work's first run. `plan` and `clock` must outlive this object's use.
  void begin(const trial_plan& plan, device_clock* clock);
  /// After the trials, whose fastest took `fastest`. Throws `wrong_result` if they skipped work.
  void prove(nanoseconds fastest, std::vector<std::string>& warnings);
  /// The share of each buffer that the work writes, by name, once `prove` has run.
  [[nodiscard]] const std::map<std::string, double>& written() const { return written_; }
  /// Throws `wrong_result` if what is about to be verified is left over from the first run. Null
  /// stands for a check that could read any buffer.
  void require_fresh(const any_buffer* verified) const;

  enum class reaction { no_inputs, no_outputs, changed, unchanged };
  /// What the outputs do when every input is zeroed, which spoils the case.
  reaction blank_inputs();

 private:
  struct watched {
    std::string name;
    std::weak_ptr<memory> storage;
    any_buffer buffer;  ///< Set from `begin` on, and for an output from the start.
    std::size_t bytes = 0;
    bool is_output = false;
    bool is_left_over = false;
    buffer_sample initial{};
  };
  using selection = std::vector<watched*>;
  /// Of each buffer, around one run.
  struct observation {
    std::vector<buffer_sample> before;
    std::vector<buffer_sample> after;
    nanoseconds time = 0;

    [[nodiscard]] double changed(std::size_t i) const { return before[i].difference(after[i]); }
  };

  selection outputs();
  [[nodiscard]] std::vector<buffer_sample> sample_all() const;
  [[nodiscard]] nanoseconds time_once() const;
  observation run(const selection& poisoned);
  /// Whether both wrote the same buffers. Throws `wrong_result` if only one wrote any.
  [[nodiscard]] bool writes_alike(const observation& one, const observation& other) const;
  void require_same_writes(const selection& poisoned, const observation& verified);
  void require_same_time();
  void find_leftovers(const observation& steady, std::vector<std::string>& warnings);

  std::vector<watched> buffers_;
  std::vector<any_buffer> poisoned_;  ///< Also those made too late to be watched.
  const trial_plan* plan_ = nullptr;
  device_clock* clock_ = nullptr;
  std::map<std::string, double> written_;
};

}  // namespace clperf
