#include <fmt/core.h>

#include <algorithm>

#include "case/case_run.hpp"
#include "host/host.hpp"
#include "opencl/guard_zones.hpp"
#include "support/npy.hpp"

namespace clperf {
namespace {

// Whole 32-bit words, so that `memory::fill` covers them.
std::size_t padded_bytes(element_type type, std::size_t count) {
  return std::max<std::size_t>(4, (count * type.bytes + 3) / 4 * 4);
}

// Books `count` elements against the case's memory, and returns their padded bytes.
std::size_t reserve(case_run& run, element_type type, std::size_t count) {
  if (count > (run.capacity - std::min(run.capacity, run.result.buffer_bytes)) / type.bytes) {
    throw unsupported(fmt::format(
        "the case does not fit: it needs {} more elements of {}, with {} of {} bytes in use", count,
        type.name(), run.result.buffer_bytes, run.capacity));
  }
  run.result.buffer_bytes += count * type.bytes;
  return padded_bytes(type, count);
}

any_buffer watched(case_run& run, const std::shared_ptr<memory>& storage, element_type type,
                   std::size_t count, const std::string& name = {}) {
  run.proof.watch(storage, count * type.bytes, name);
  return {storage, type, count};
}

// A comparison or `fmax` passes over a NaN, but not over both a high and a low value.
guard_contents guards_for(const variation& varied) {
  using kind = value_choice::kind;
  const kind values = varied.choice.values;
  if (varied.other_guards) {
    return guard_contents::arbitrary;
  }
  if (values == kind::usual) {
    return guard_contents::usual;
  }
  return values == kind::zeros || values == kind::large ? guard_contents::high
                                                        : guard_contents::low;
}

}  // namespace

any_buffer state::allocate(element_type type, std::size_t count) {
  return watched(*run_, run_->backend->allocate(reserve(*run_, type, count)), type, count);
}

any_buffer state::restored_copy(const any_buffer& original) {
  any_buffer copy = allocate(original.type(), original.size());
  before_each_trial([=] { copy.storage().copy(original.storage(), original.bytes()); });
  run_->originals[&copy.storage()] = original;
  return copy;
}

any_buffer state::scratch(element_type type, std::size_t count) {
  any_buffer buffer(run_->backend->allocate(reserve(*run_, type, count)), type, count);
  buffer.storage().fill(0, padded_bytes(type, count));
  run_->result.scratch_bytes += buffer.bytes();
  return buffer;
}

any_buffer state::host_buffer(element_type type, std::size_t count, host_memory kind) {
  const std::size_t bytes = reserve(*run_, type, count);
  if (bytes > available_host_bytes()) {
    throw unsupported(fmt::format("{} bytes do not fit in the host's free memory", bytes));
  }
  const bool pinned = kind == host_memory::pinned;
  return watched(*run_, pinned ? run_->opencl().allocate_pinned(bytes) : allocate_on_host(bytes),
                 type, count);
}

any_buffer state::temporary(element_type type, std::size_t count) {
  return {run_->backend->allocate_plain(padded_bytes(type, count)), type, count};
}

any_buffer state::temporary_on_host(element_type type, std::size_t count) {
  return {allocate_on_host(padded_bytes(type, count), false), type, count};
}

any_buffer state::guarded(const std::string& name, element_type type, std::size_t count) {
  if (run_->chosen.sanitize) {
    return allocate(type, count);
  }
  reserve(*run_, type, count);
  const guarded_buffer made = allocate_guarded(
      run_->opencl(), name, type, count, guards_for(run_->chosen.varied.value_or(variation{})));
  run_->guard_checks.push_back(made.check);
  return watched(*run_, made.inside, type, count, name);
}

any_buffer state::image(const std::string& name, const image_format& format) {
  reserve(*run_, format.scalar, format.scalars());
  return watched(*run_, run_->opencl().allocate_image(format), format.scalar, format.scalars(),
                 name);
}

void state::renew(const any_buffer& input, std::function<void(std::uint64_t)> fill) {
  if (run_->chosen.fresh_seed != 0) {
    run_->renewals.push_back({input, std::move(fill)});
  }
}

void state::poison_before_last_trial(const any_buffer& output) { run_->proof.add_output(output); }

void state::dump(const any_buffer& buffer, const char* role) {
  if (const std::string& folder = run_->chosen.dump_folder; !folder.empty()) {
    write_npy(buffer, fmt::format("{}/{}{}.npy", folder, role, run_->dumped[role]++));
  }
}

}  // namespace clperf
