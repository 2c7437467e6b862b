#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "clperf/buffer.hpp"
#include "clperf/device.hpp"
#include "clperf/input.hpp"
#include "clperf/kernel.hpp"
#include "clperf/perf_timer.hpp"
#include "clperf/reference_output.hpp"
#include "clperf/verify.hpp"
#include "clperf/verify_sort.hpp"

namespace clperf {

struct case_run;
struct image_format;

/// Host memory for one end of a transfer. Pinned memory is the driver's, and is page-locked.
enum class host_memory { pageable, pinned };

/// What a workload sees of one case. It makes inputs, calls `measure` once, and then verifies;
/// a case that leaves out either is `broken`.
class state {
 public:
  explicit state(case_run& run) : run_(&run) {}

  // The case.

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] const std::string& variant() const;
  [[nodiscard]] const std::string& parameter(const std::string& name) const;
  [[nodiscard]] std::uint64_t number(const std::string& name) const;
  [[nodiscard]] bool flag(const std::string& name) const { return parameter(name) == "true"; }
  [[nodiscard]] const device_info& device() const;
  [[nodiscard]] kernel_path path() const;
  /// What --kernel-dir names; empty without it.
  [[nodiscard]] const std::string& kernel_dir() const;
  /// A file's text, embedded or from --kernel-dir.
  [[nodiscard]] std::string file(const std::string& name) const;

  // Inputs and buffers.

  /// A new seed each call, derived from --seed.
  std::uint64_t next_seed();

  template <typename T>
  auto random(std::size_t count) {
    return random_input<T>(count, next_seed(), note_drawing(std::is_floating_point_v<T>));
  }

  template <typename Input, typename T = typename Input::value_type>
  buffer<T> upload(const Input& input) {
    buffer<T> uploaded(allocate(type_of<T>, input.size()));
    uploaded.write(input);
    dump(uploaded, "input");
    if constexpr (std::is_same_v<Input, generated_input<random_function<T>>>) {
      renew(uploaded, [uploaded](std::uint64_t seed) {
        uploaded.write(random_input<T>(uploaded.size(), seed));
      });
    }
    return uploaded;
  }

  /// To confirm a speed-up, the gate times the work on inputs that it has not met before. `fill`
  /// gives `input` such contents, from a seed that goes up by one with each trial.
  void renew(const any_buffer& input, std::function<void(std::uint64_t seed)> fill);

  /// A buffer that the work overwrites. It holds `input` again before each trial.
  template <typename Input, typename T = typename Input::value_type>
  buffer<T> in_place(const Input& input) {
    return buffer<T>(restored_copy(upload(input)));
  }

  /// A buffer that the work fills. It is poisoned before the trial that is verified.
  template <typename T>
  buffer<T> output(std::size_t count) {
    buffer<T> result(allocate(type_of<T>, count));
    poison_before_last_trial(result);
    return result;
  }

  /// An algorithm's working memory, zeroed once and reported as `scratch_bytes`.
  any_buffer scratch(element_type type, std::size_t count);
  any_buffer host_buffer(element_type type, std::size_t count, host_memory kind);
  /// For work whose allocations are to be timed. They are not counted against the case's memory.
  any_buffer temporary(element_type type, std::size_t count);
  any_buffer temporary_on_host(element_type type, std::size_t count);
  /// An OpenCL buffer between two guard zones. A write to either makes the case `wrong`.
  any_buffer guarded(const std::string& name, element_type type, std::size_t count);
  /// An OpenCL image, which the host reads and writes like a buffer of its channels, row by row.
  /// clperf/image.hpp has the format. Throws `unsupported` if the device lacks it.
  any_buffer image(const std::string& name, const image_format& format);
  void poison_before_last_trial(const any_buffer& output);

  // OpenCL.

  /// Builds `<file>.cl`, embedded or from --kernel-dir. Before `measure`, the same file and macros
  /// give the same program again.
  std::shared_ptr<clperf::program> program(const std::string& file, const defines& macros = {});
  /// Builds `source`, which messages call `name`.
  std::shared_ptr<clperf::program> build(const std::string& name, const std::string& source,
                                         const std::string& options = {});
  /// The kernel `name` in `<name>.cl`.
  clperf::kernel kernel(const std::string& name, const defines& macros = {});
  /// Enqueues a copy by the driver. One side may be a `host_buffer`.
  void enqueue_copy(const any_buffer& from, const any_buffer& to);
  /// The `cl_command_queue`, to time a library. Device time then runs from marker to marker.
  /// clperf/opencl.hpp has this and the next two with OpenCL's types.
  void* queue();
  void* context();
  /// Calls `command(queue, event)`, which enqueues one command and passes `event`, a `cl_event*`
  /// that may be null, on to OpenCL. Device time is then the command's own.
  void enqueue(const std::function<void(void* queue, void* event)>& command);

  /// Chooses the entry of the tuning files that `tunable` reads.
  void use_tuning(const std::string& entry);
  /// The value from --tune, else from the tuning files, else `fallback`. `perf.py tune` searches
  /// `candidates`.
  std::size_t tunable(const std::string& name, std::size_t fallback,
                      const std::vector<std::size_t>& candidates);

  // Measuring.

  /// The bytes that one run must read and write.
  void moves_bytes(std::uint64_t bytes);
  /// The items that one run handles, if not `size()`.
  void handles_items(std::uint64_t items);
  void before_each_trial(work reset);
  void measure(work timed);
  /// Gives each trial a seeded size from `least` to `size()`, and calls `before` and `after`,
  /// untimed, around it. Warm-up and `rerun` keep the whole size.
  void randomize_size(std::size_t least, work before, work after);
  /// How many elements the work is to take now.
  [[nodiscard]] std::size_t trial_size() const;
  /// Leaves out device times, for work whose cost on the host is the point.
  void time_on_host();
  /// Poisons, resets and runs the measured work again, untimed, to verify it on a changed input.
  void rerun();

  // Verifying.

  template <typename T, typename Expected>
  void verify(const buffer<T>& output, const Expected& expected, tolerance allowed = {}) {
    begin_verifying(&output);
    dump(output, "output");
    if constexpr (std::is_floating_point_v<T>) {
      allowed = is_varied() ? eased(allowed, output.size(), expected) : allowed;
    }
    check_unless_known(output, [&] { check_elements(output, expected, allowed); });
  }

  /// For a check of the workload's own, which throws `wrong_result`.
  template <typename Check>
  void verify(const Check& check) {
    static_assert(std::is_void_v<decltype(check())>, "a check throws; nothing reads its value");
    begin_verifying(nullptr);
    check();
  }

  /// For an output with no formula: it must match what the baseline's code, or side A of a
  /// comparison, makes of the same inputs. A run that has neither is marked unverified.
  template <typename T>
  void verify_against_reference(const std::string& name, const buffer<T>& output,
                                const closeness& allowed = {}) {
    verify_against_reference({name, output, sizeof(T), {{"", type_of<T>}}, allowed});
  }
  /// The same for vectors, structs and images.
  void verify_against_reference(reference_output output);

  /// Stands in for `verify` where there is no answer to check. Every report then says so.
  void leave_unverified();

  template <typename T, typename Next>
  void verify_recurrence(const buffer<T>& output, precise<T> first, const Next& next) {
    begin_verifying(&output);
    check_unless_known(output, [&] { check_recurrence(output, first, next); });
  }

  template <typename T, typename Input>
  void verify_sorted(const buffer<T>& keys, const Input& input) {
    begin_verifying(&keys);
    check_unless_known(keys, [&] { check_sorted(keys, keys_of(input)); });
  }

  /// For pairs whose values went in as 0, 1, 2, ...
  template <typename T, typename Input>
  void verify_sorted(const buffer<T>& keys, const buffer<std::uint32_t>& values,
                     const Input& input) {
    verify_sorted(keys, input);
    check_unless_known(values, [&] { check_stable_order(values, keys_of(input)); });
  }

 private:
  template <typename Input>
  static key_source keys_of(const Input& input) {
    return [&input](std::size_t i) -> std::uint64_t { return ordered_bits(input[i]); };
  }

  value_choice note_drawing(bool floats);
  [[nodiscard]] bool is_varied() const;
  any_buffer allocate(element_type type, std::size_t count);
  any_buffer restored_copy(const any_buffer& original);
  /// `output` is null if the check may read any buffer.
  void begin_verifying(const any_buffer* output);
  /// Unless another process of this verdict has passed `check` with the same bytes.
  void check_unless_known(const any_buffer& output, const std::function<void()>& check);
  void dump(const any_buffer& buffer, const char* role);

  case_run* run_;
};

}  // namespace clperf
