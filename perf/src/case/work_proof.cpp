#include "case/work_proof.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "clperf/errors.hpp"

namespace clperf {
namespace {

constexpr element_type byte_type = type_of<std::uint8_t>;

// Work that places its results at random can miss the sampled stretches by chance, so a shortfall
// counts only if it is there every time.
constexpr double least_share_written = 0.9;
constexpr int confirmations = 3;
// Work that is done on some calls only shows among this many, and long runs get fewer.
constexpr int steadiness_runs = 4;
constexpr int steadiness_runs_if_long = 2;
constexpr nanoseconds long_run = 100'000'000;
// A workload may write a different one of its buffers on each call, to keep them out of the cache.
constexpr int longest_rotation = 64;

// Poisoned runs count as doing more if the fastest of them takes this much longer than three
// quarters of the others. By chance, 16 pairs fall into such an order less than once in 100,000.
constexpr double more_work = 1.3;
constexpr nanoseconds more_work_slack = 5'000;
constexpr std::size_t fewest_pairs = 3;
constexpr std::size_t most_pairs = 16;
constexpr std::size_t most_poison_bytes = std::size_t{64} << 20U;

bool is_far_longer(nanoseconds time, nanoseconds than) {
  return static_cast<double>(time) > more_work * static_cast<double>(than) + more_work_slack;
}

void fill_whole(const any_buffer& buffer, std::uint32_t word) {
  const std::size_t rest = buffer.bytes() % sizeof(word);
  const std::size_t in_words = buffer.bytes() - rest;
  if (in_words > 0) {
    buffer.storage().fill(word, in_words);
  }
  if (rest > 0) {
    buffer.storage().write(in_words, &word, rest);
  }
}

std::vector<std::byte> contents_of(const any_buffer& buffer, std::size_t most = SIZE_MAX) {
  std::vector<std::byte> contents(std::min(buffer.bytes(), most));
  buffer.storage().read(0, contents.data(), contents.size());
  return contents;
}

// Contents that are shorter than the buffer are repeated.
void refill(const any_buffer& buffer, const std::vector<std::byte>& contents) {
  for (std::size_t at = 0; at < buffer.bytes(); at += contents.size()) {
    buffer.storage().write(at, contents.data(), std::min(contents.size(), buffer.bytes() - at));
  }
}

}  // namespace

void work_proof::watch(const std::shared_ptr<memory>& storage, std::size_t bytes,
                       const std::string& name) {
  if (plan_ == nullptr && bytes > 0) {
    const std::string numbered = fmt::format("buffer {}", buffers_.size() + 1);
    buffers_.push_back({name.empty() ? numbered : name, storage, {}, bytes});
  }
}

void work_proof::add_output(const any_buffer& output) {
  poisoned_.push_back(output);
  if (plan_ != nullptr || output.bytes() == 0) {
    return;
  }
  auto found = std::ranges::find(buffers_, &output.storage(),
                                 [](const watched& each) { return each.storage.lock().get(); });
  if (found == buffers_.end()) {
    watch(nullptr, output.bytes(), "");
    found = buffers_.end() - 1;
  }
  found->buffer = output;
  found->is_output = true;
}

void work_proof::poison_outputs() const {
  for (const any_buffer& output : poisoned_) {
    fill_whole(output, poison_word);
  }
}

bool work_proof::has_inputs() const { return !std::ranges::all_of(buffers_, &watched::is_output); }

void work_proof::begin(const trial_plan& plan, device_clock* clock) {
  plan_ = &plan;
  clock_ = clock;
  std::erase_if(buffers_,
                [](const watched& each) { return !each.buffer && each.storage.expired(); });
  plan.reset();
  clock->wait();
  for (watched& each : buffers_) {
    if (!each.is_output) {
      each.buffer = {each.storage.lock(), byte_type, each.bytes};
      each.initial = buffer_sample(each.buffer);
    }
  }
}

work_proof::selection work_proof::outputs() {
  selection found;
  for (watched& each : buffers_) {
    if (each.is_output) {
      found.push_back(&each);
    }
  }
  return found;
}

std::vector<buffer_sample> work_proof::sample_all() const {
  clock_->wait();
  std::vector<buffer_sample> samples;
  samples.reserve(buffers_.size());
  for (const watched& each : buffers_) {
    samples.emplace_back(each.buffer);
  }
  return samples;
}

nanoseconds work_proof::time_once() const {
  perf_timer timer(clock_);
  timer.start();
  plan_->timed();
  timer.stop();
  return timer.last_time();
}

work_proof::observation work_proof::run(const selection& poisoned) {
  for (const watched* each : poisoned) {
    fill_whole(each->buffer, poison_word);
  }
  plan_->reset();
  observation seen{.before = sample_all(), .after = {}, .time = time_once()};
  seen.after = sample_all();
  return seen;
}

void work_proof::require_same_writes(const selection& poisoned, const observation& verified) {
  std::vector<double> most(buffers_.size(), 0);
  for (int attempt = 1;; ++attempt) {
    const observation seen = run(poisoned);
    const watched* lacking = nullptr;
    for (std::size_t i = 0; i < buffers_.size(); ++i) {
      // A write of the value that is already there cannot be seen, so the run must start as the
      // verified one did.
      const bool comparable = seen.before[i].difference(verified.before[i]) == 0;
      most[i] = comparable ? std::max(most[i], seen.changed(i)) : 1;
      lacking = most[i] < least_share_written * verified.changed(i) ? &buffers_[i] : lacking;
    }
    if (lacking == nullptr) {
      return;
    }
    if (attempt == confirmations) {
      throw wrong_result(fmt::format(
          "the timed runs skip work: they write {} in full only once every output is poisoned, so "
          "they rely on what an earlier run left in one; reset that buffer before each trial",
          lacking->name));
    }
  }
}

void work_proof::require_same_time() {
  // Both kinds of run follow a write of the same size, which leaves the caches alike.
  const selection chosen = outputs();
  std::vector<std::vector<std::byte>> contents[2];
  for (const watched* each : chosen) {
    contents[0].push_back(contents_of(each->buffer));
  }
  poison_outputs();
  for (const watched* each : chosen) {
    contents[1].push_back(contents_of(each->buffer, most_poison_bytes));
  }
  std::vector<nanoseconds> times[2];
  auto& [steady, poisoned] = times;
  std::random_device coin;
  while (steady.size() < most_pairs) {
    const unsigned first = coin() % 2;
    for (const unsigned kind : {first, 1 - first}) {
      for (std::size_t i = 0; i < chosen.size(); ++i) {
        refill(chosen[i]->buffer, contents[kind][i]);
      }
      plan_->reset();
      times[kind].push_back(time_once());
    }
    if (steady.size() >= fewest_pairs &&
        !is_far_longer(std::ranges::min(poisoned), std::ranges::min(steady))) {
      return;
    }
  }
  if (is_far_longer(std::ranges::min(poisoned), perf_timer::percentile_of(steady, 75))) {
    throw wrong_result(fmt::format(
        "the timed runs skip work: one takes {} ns, but {} ns once the outputs are poisoned, so "
        "they rely on what an earlier run left there; reset that buffer before each trial",
        std::ranges::min(steady), std::ranges::min(poisoned)));
  }
}

void work_proof::find_leftovers(const observation& steady, std::vector<std::string>& warnings) {
  std::map<std::size_t, std::vector<std::byte>> backups;
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const watched& each = buffers_[i];
    if (!each.is_output && steady.changed(i) == 0 && steady.after[i].difference(each.initial) > 0) {
      backups[i] = contents_of(each.buffer);
      each.initial.write_to(each.buffer);
    }
  }
  if (backups.empty()) {
    return;
  }
  observation seen = run({});
  const auto rewritten = [&] {
    return std::ranges::count_if(backups, [&](const auto& b) { return seen.changed(b.first) > 0; });
  };
  for (int runs = 1; runs < longest_rotation && rewritten() >= runs; ++runs) {
    seen.after = rewritten() < std::ssize(backups) ? run({}).after : seen.after;
  }
  for (const auto& [i, backup] : backups) {
    watched& each = buffers_[i];
    if (seen.before[i].difference(each.initial) > 0) {
      continue;  // The workload's own reset writes it.
    }
    each.is_left_over = seen.changed(i) == 0;
    if (!each.is_left_over && seen.after[i].difference(steady.after[i]) > 0) {
      warnings.push_back(fmt::format(
          "the work changes {}, which nothing resets, so the trials time it on its own result; "
          "make the buffer in_place",
          each.name));
    }
    refill(each.buffer, backup);
  }
}

bool work_proof::writes_alike(const observation& one, const observation& other) const {
  double totals[2] = {0, 0};
  bool alike = true;
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    totals[0] += one.changed(i);
    totals[1] += other.changed(i);
    alike = alike && (one.changed(i) > 0) == (other.changed(i) > 0);
  }
  if (std::ranges::min(totals) == 0 && std::ranges::max(totals) > 0.5) {
    throw wrong_result("the timed runs skip work: some of them write nothing");
  }
  return alike;
}

void work_proof::prove(nanoseconds fastest, std::vector<std::string>& warnings) {
  const selection all = outputs();
  const observation verified = run(all);
  nanoseconds fastest_poisoned = verified.time;
  for (int i = 1; i < (fastest < long_run ? steadiness_runs : steadiness_runs_if_long); ++i) {
    const observation seen = run(all);
    if (!writes_alike(verified, seen)) {
      return;  // It rotates its buffers, so no two runs can be compared.
    }
    fastest_poisoned = std::min(fastest_poisoned, seen.time);
  }

  bool changes_inputs = false;
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const watched& each = buffers_[i];
    const double share =
        verified.after[i].difference(each.is_output ? verified.before[i] : each.initial);
    written_[each.name] = share;
    changes_inputs = changes_inputs || (!each.is_output && share > 0);
  }
  for (watched* each : all.size() > 1 ? all : selection()) {
    require_same_writes({each}, verified);
  }
  if (changes_inputs) {
    require_same_writes({}, verified);
    find_leftovers(run({}), warnings);
  }
  if (!all.empty() && is_far_longer(fastest_poisoned, fastest)) {
    require_same_time();
  }
}

void work_proof::require_fresh(const any_buffer* verified) const {
  const auto is_fresh = [&](const watched& each) {
    const auto share = written_.find(each.name);
    return !each.is_left_over && share != written_.end() && share->second > 0;
  };
  const bool any_fresh = std::ranges::any_of(buffers_, is_fresh);
  for (const watched& each : buffers_) {
    if (each.is_left_over &&
        (verified != nullptr ? &each.buffer.storage() == &verified->storage() : !any_fresh)) {
      throw wrong_result(fmt::format(
          "the timed runs skip work: {} holds the result of an earlier run, and they do not write "
          "it again",
          each.name));
    }
  }
}

work_proof::reaction work_proof::blank_inputs() {
  if (!has_inputs()) {
    return reaction::no_inputs;
  }
  const selection all = outputs();
  const observation whole = run(all);
  poison_outputs();
  plan_->reset();
  clock_->wait();
  for (const watched& each : buffers_) {
    if (!each.is_output) {
      refill(each.buffer, std::vector<std::byte>(each.bytes));
    }
  }
  [[maybe_unused]] const nanoseconds time = time_once();
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    if (buffers_[i].is_output && buffer_sample(buffers_[i].buffer).difference(whole.after[i]) > 0) {
      return reaction::changed;
    }
  }
  return all.empty() ? reaction::no_outputs : reaction::unchanged;
}

}  // namespace clperf
