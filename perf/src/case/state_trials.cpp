#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iostream>

#include "../../layer/body_mark.hpp"
#include "case/case_run.hpp"
#include "case/reference_outputs.hpp"
#include "cli/serve.hpp"
#include "host/code_pages.hpp"
#include "host/host.hpp"

namespace clperf {
namespace {

void require_measured(const case_run& run, const char* call) {
  if (run.measured_at == 0) {
    throw std::logic_error(fmt::format("the workload called {} before measure", call));
  }
}

void complete_plan(case_run& run, work timed) {
  run.plan.timed = layer::marked(std::move(timed));
  run.plan.reset = [&run] {
    for (const work& step : run.resets) {
      step();
    }
    if (run.chosen.cold) {
      run.backend->evict_cache();
    }
    ++run.runs;
    run.building_in_run = 0;
  };
  run.plan.before_last = [&run] { run.proof.poison_outputs(); };
  run.plan.trials = run.chosen.trials;
  run.plan.budget = static_cast<nanoseconds>(run.chosen.budget_seconds * 1e9);
  run.plan.batch = run.chosen.batch;
}

// Rates are worked out from the fastest trial, so they must count that trial's elements.
void scale_to_fastest(record& result) {
  const auto fastest = std::min_element(result.samples.begin(), result.samples.end());
  const std::size_t size = result.sample_sizes.at(fastest - result.samples.begin());
  for (std::uint64_t* amount : {&result.bytes, &result.items}) {
    *amount = std::llround(static_cast<double>(*amount) / result.size * size);
  }
}

// Where each trial has a size of its own, each is verified. A simulator's runs are too slow to
// spare.
proof_request proof_due(const case_run& run) {
  return run.plan.after_trial || run.chosen.sanitize ? proof_request::none : run.chosen.proof;
}

// Ends the case, unless only the workload's own check can tell what blank inputs did.
void try_blank_inputs(case_run& run) {
  const work_proof::reaction found = run.proof.blank_inputs();
  run.result.blanked = found != work_proof::reaction::no_inputs;
  if (found == work_proof::reaction::changed) {
    throw wrong_result("the inputs were zeroed, as CLPERF_PROOF asked, and the outputs changed");
  }
  if (found != work_proof::reaction::no_outputs) {
    throw unsupported("zeroing the inputs, as CLPERF_PROOF asked, changed no output");
  }
}

// Leaves the buffers as the run that is to be verified leaves them.
void prove_work(case_run& run) {
  if (proof_due(run) == proof_request::blank_inputs) {
    try_blank_inputs(run);
  } else if (proof_due(run) == proof_request::full) {
    run.proof.prove(std::ranges::min(run.result.samples), run.result.warnings);
    run.result.written = run.proof.written();
    run.plan.before_last();
    perf_timer(run.backend.get()).run_untimed(run.plan);
  }
}

// Returns what puts the first contents back, for the run that is verified.
work renew_before_each_trial(case_run& run) {
  if (run.renewals.empty() || run.plan.before_trial) {
    return nullptr;
  }
  std::vector<std::vector<std::byte>> first;
  for (const renewal& each : run.renewals) {
    auto& contents = first.emplace_back(each.input.bytes());
    each.input.storage().read(0, contents.data(), contents.size());
  }
  run.plan.before_trial = [&run, trial = std::uint64_t{0}]() mutable {
    for (std::size_t i = 0; i < run.renewals.size(); ++i) {
      run.renewals[i].fill(scramble(run.chosen.fresh_seed + i) / 2 + trial);
    }
    ++trial;
  };
  return [&run, first = std::move(first)] {
    for (std::size_t i = 0; i < first.size(); ++i) {
      run.renewals[i].input.storage().write(0, first[i].data(), first[i].size());
    }
  };
}

bool is_on_cpu(const case_run& run) {
  return run.device.type == "cpu" || run.chosen.variant->runs_on == host_backend;
}

void pin(case_run& run, std::optional<pinning>& pinned, std::size_t place) {
  if (run.chosen.threads > 0 && is_on_cpu(run)) {
    pinned.reset();
    pinned.emplace(run.chosen.threads, place);
  }
}

void pin_for_trials(case_run& run, std::optional<pinning>& pinned) {
  pin(run, pinned, run.chosen.trial_place);
  if (pinned) {
    run.result.threads = run.chosen.threads;
    run.result.cpus = pinned->cpus();
  }
}

// Leaves the output of a poisoned run to verify, and at least one sample. All sides are timed on
// the same processors, so each makes its untimed runs in a place of its own.
void serve_trials(case_run& run, perf_timer& timer, std::optional<pinning>& pinned) {
  pin(run, pinned, run.chosen.place);
  nanoseconds run_ns = timer.warm_up(run.plan);
  // A first run may build what the later ones keep.
  if (run.runs == 1 && run.building_in_run > 0) {
    run_ns = std::min(run_ns, timer.run_untimed(run.plan));
  }
  const nanoseconds building_ns = run.building_in_run;
  // A compiler does not feel the poison, and another run to verify would cost as much as a trial.
  const bool poisons_trials = 4 * building_ns > run_ns && !run.plan.before_trial;
  if (poisons_trials) {
    run.plan.before_trial = run.plan.before_last;
  }
  if (is_on_cpu(run)) {
    // Only now has the driver loaded the kernels.
    move_code_to_private_pages();
  }
  pin_for_trials(run, pinned);
  send_line(run.replies, run.chosen.tells_outlook
                             ? fmt::format("ready {} {} {} {}", run_ns, run.result.threads,
                                           run.result.buffer_bytes, building_ns)
                             : "ready");
  serve(timer, run.plan, std::cin, run.replies);
  if (timer.trials() > 0) {
    pin(run, pinned, run.chosen.place);
  }
  if (timer.trials() == 0) {
    run.plan.before_last();
    timer.run_trial(run.plan);
  } else if (!poisons_trials) {
    run.plan.before_last();
    timer.run_untimed(run.plan);
  }
}

void check_guards(const case_run& run) {
  for (const work& check : run.guard_checks) {
    check();
  }
}

}  // namespace

void state::moves_bytes(std::uint64_t bytes) { run_->result.bytes = bytes; }
void state::handles_items(std::uint64_t items) { run_->result.items = items; }
void state::before_each_trial(work reset) { run_->resets.push_back(std::move(reset)); }

void state::time_on_host() { run_->on_host_clock = true; }
std::size_t state::trial_size() const { return run_->trial_size > 0 ? run_->trial_size : size(); }

void state::randomize_size(std::size_t least, work before, work after) {
  least = std::clamp<std::size_t>(least, 1, size());
  case_run& run = *run_;
  run.plan.before_trial = [&run, least, before = std::move(before),
                           drawn = random<std::uint64_t>(0)] {
    auto& sizes = run.result.sample_sizes;
    run.trial_size = least + drawn[sizes.size()] % (run.result.size - least + 1);
    sizes.push_back(run.trial_size);
    run.plan.before_last();
    before();
  };
  run.plan.after_trial = [&run, after = std::move(after)] {
    try {
      after();
    } catch (const wrong_result& error) {
      throw wrong_result(fmt::format("at size {}: {}", run.trial_size, error.what()));
    }
    run.trial_size = 0;
  };
}

void state::measure(work timed) {
  case_run& run = *run_;
  record& result = run.result;
  if (run.measured_at != 0) {
    throw std::logic_error("the workload called measure twice");
  }
  for (const auto& [name, value] : run.chosen.tune) {
    if (!result.tuning.values.contains(name)) {
      throw usage_error(fmt::format("{} has no tuning value {}", result.case_name(), name));
    }
  }
  complete_plan(run, std::move(timed));
  if (proof_due(run) != proof_request::none) {
    run.proof.begin(run.plan, run.backend.get());
  }

  if (run.chosen.hold) {
    run.backend->hold_each_trial();
  }
  const work restore_inputs = renew_before_each_trial(run);
  perf_timer timer(run.backend.get());
  std::optional<pinning> pinned;
  if (is_varied()) {
    pin(run, pinned, run.chosen.place);
    run.plan.before_last();
    timer.run_trial(run.plan);
  } else if (run.replies != nullptr) {
    serve_trials(run, timer, pinned);
  } else {
    pin_for_trials(run, pinned);
    timer.run(run.plan);
  }
  result.batch = run.plan.batch;
  result.samples = timer.samples();
  result.batch_means = timer.batch_means();
  if (!run.on_host_clock && !is_varied()) {
    result.device_samples = timer.device_samples();
    if (const std::string warning = timer.clock_warning(); !warning.empty()) {
      result.warnings.push_back(warning);
    }
  }
  if (!result.sample_sizes.empty()) {
    scale_to_fastest(result);
  }
  run.measured_at = perf_timer::steady_now();
  if (restore_inputs) {
    restore_inputs();
    rerun();
  }
  // An overrun can spoil what the proof looks at, and is the better explanation.
  check_guards(run);
  prove_work(run);
  if (run.chosen.fresh_seed == 0 && run.chosen.proof != proof_request::blank_inputs &&
      !run.plan.after_trial) {
    run.known = {run.chosen.known_outputs,
                 fmt::format("{} with seed {}", result.case_name(), result.seed),
                 run.chosen.proof == proof_request::full};
  }
  if (run.replies != nullptr && run.chosen.tells_outlook) {
    const nanoseconds began = perf_timer::steady_now();
    wait_to_verify(std::cin, run.replies);
    run.measured_at += perf_timer::steady_now() - began;
  }
}

void state::rerun() {
  require_measured(*run_, "rerun");
  run_->plan.before_last();
  perf_timer(run_->backend.get()).run_untimed(run_->plan);
}

void state::leave_unverified() {
  begin_verifying(nullptr);
  run_->result.verified = false;
}

void state::begin_verifying(const any_buffer* output) {
  require_measured(*run_, "verify");
  run_->proof.require_fresh(output);
  run_->verified = run_->verified_on_host = true;
}

void state::check_unless_known(const any_buffer& output, const std::function<void()>& check) {
  run_->known.verify(output, check);
}

void state::verify_against_reference(reference_output output) {
  case_run& run = *run_;
  require_measured(run, "verify");
  run.proof.require_fresh(&output.buffer);
  run.verified = true;
  if (!output.original) {
    output.original = run.originals[&output.buffer.storage()];
  }
  output.may_be_filled = output.may_be_filled || !run.proof.has_inputs();
  if (is_varied()) {
    run.result.census = with_census_of(output, run.result.census.value_or(output_census{}));
  }
  const std::string number = std::to_string(run.result.outputs.size());
  output_record& found = run.result.outputs.emplace_back(describe_output(output));
  if (!run.chosen.leave_outputs.empty()) {
    save_output(output, run.chosen.leave_outputs + "/" + number);
  }
  const std::string expected = run.chosen.expected_outputs + "/" + number;
  found.compared = !run.chosen.expected_outputs.empty() && std::filesystem::exists(expected);
  if (found.compared && run.mismatch.empty()) {
    const difference seen = difference_from(output, expected, run.chosen.varied);
    run.mismatch = seen.words;
    found.may_be_rounding = seen.may_be_rounding;
  }
}

}  // namespace clperf
