#include "clperf/clperf.hpp"
#include "layouts.hpp"
#include "peers.hpp"

namespace {

using namespace clperf;

work driver_copy(state& state, const any_buffer& from, const any_buffer& to) {
  return [=, &state] { state.enqueue_copy(from, to); };
}

// No kernel reaches host memory, so a transfer is the driver's in any case.
work tuned_copy(state& state, const any_buffer& from, const any_buffer& to) {
  return (state.parameter("transfer") == "copy" ? tuned::copy : driver_copy)(state, from, to);
}

variant copy_only(const variant& peer) { return peer.only("transfer", {"copy"}); }

const variant_table<copy_function> variants = {
    {{"tuned"}, tuned_copy},
    {copy_only({"driver"}), driver_copy},
    {copy_only({"layout"}), nullptr},
#ifndef CLPERF_WITHOUT_PEERS
    {peers::boost, peers::boost_copy},
    {copy_only(peers::stl), peers::stl_copy},
    {copy_only(peers::openmp), CLPERF_IF_OPENMP(peers::openmp_copy)},
    {copy_only(peers::tbb), CLPERF_IF_TBB(peers::tbb_copy)},
    {copy_only(peers::cuda_memcpy), CLPERF_IF_CUDA(peers::cuda_copy)},
    {copy_only(peers::thrust), CLPERF_IF_CUDA(peers::thrust_copy)},
#endif
};

template <typename T>
void bandwidth(state& state) {
  if (state.variant() == "layout") {
    layouts::measure(state, type_of<T>);
    return;
  }
  const std::size_t n = state.size();
  const std::string& transfer = state.parameter("transfer");
  const auto on_host = [&] {
    const auto kind = transfer.ends_with("pinned") ? host_memory::pinned : host_memory::pageable;
    return buffer<T>(state.host_buffer(type_of<T>, n, kind));
  };
  const auto x = state.random<T>(n);
  buffer<T> from;
  buffer<T> to;
  if (transfer.starts_with("upload")) {
    from = on_host();
    from.write(x);
  } else {
    from = state.upload(x);
  }
  if (transfer.starts_with("download")) {
    to = on_host();
    state.poison_before_last_trial(to);
  } else {
    to = state.output<T>(n);
  }

  // A copy reads and writes the same memory; a transfer crosses the link once.
  state.moves_bytes((transfer == "copy" ? 2 : 1) * n * sizeof(T));
  state.measure(prepare(variants, state, from, to));

  state.verify(
      to, [&](std::size_t i) { return x[i]; }, exactly);
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<parameter> parameters = {
      {"transfer", {"copy", "upload", "upload-pinned", "download", "download-pinned"}}};
  for (const parameter& axis : layouts::parameters()) {
    parameters.push_back(axis.only_for("layout"));
  }
  return run({.name = "bandwidth",
              .summary = "copies on the device, to it and from it, and in many memory layouts",
              .types = {{type_of<float>, bandwidth<float>}, {type_of<double>, bandwidth<double>}},
              .variants = variants_of(variants),
              .parameters = parameters,
              .also_gate = {"transfer=upload-pinned", "transfer=download",
                            "variant=layout/access=read/element=complex3/layout=soa",
                            "variant=layout/access=write/element=complex9/layout=local"},
              .buffers = 2,
              .one_queue = true,
              .shares_process = true},
             argc, argv);
}
