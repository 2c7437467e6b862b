#include "bench.hpp"

#include <cstdlib>

#include "opencl/devices.hpp"

namespace clperf {

const device_info& test_device() {
  static const auto devices = find_devices();
  const char* selector = std::getenv("CLPERF_DEVICE");
  return select_device(devices, selector != nullptr ? selector : "");
}

record run_body(const std::function<void(state&)>& body,
                const std::function<void(options&)>& adjust, backend_factory backend,
                const device_info& device, element_type type) {
  const workload description{
      .name = "test", .types = {{type, body}}, .variants = {{.name = "only", .runs_on = backend}}};
  const std::vector<const char*> words = {"perf_test", "16", "3"};
  options chosen = parse_options(description, 3, words.data()).value();
  adjust(chosen);
  return run_case(description, chosen, device);
}

void on_each_path::SetUp() {
  const device_info& device = test_device();
  if (GetParam() != kernel_path::gpu && GetParam() != best_path(device)) {
    GTEST_SKIP() << "this path is not for " << device.name;
  }
  setup_.backend = opencl_backend(device);
  run_.emplace(
      case_run{chosen_, device, result_, nullptr, GetParam(), setup_.backend, setup_.programs});
  // The harness books every buffer until the case ends, and these tests make many in turn.
  run_->capacity = std::numeric_limits<std::uint64_t>::max();
  state_.emplace(*run_);
}

std::size_t on_each_path::tile_size(std::size_t fixed_width) const {
  std::size_t size = fixed_width;
  for (const auto& [name, value] : result_.tuning.values) {
    size *= name == "work_group" || name == "width" || name == "items" ? value : 1;
  }
  return size;
}

std::string path_name(const testing::TestParamInfo<kernel_path>& info) {
  return info.param == kernel_path::cpu ? "cpu" : info.param == kernel_path::gpu ? "gpu" : "ptx";
}

std::vector<std::size_t> sizes_around(std::size_t tile) {
  std::vector<std::size_t> sizes = {1, 2, 3};
  const auto bits = random_input<std::uint64_t>(8, tile);
  for (const std::size_t tiles : {1, 2, 5}) {
    const std::size_t edge = tiles * tile;
    sizes.insert(sizes.end(), {edge - 1, edge, edge + 1, 1 + bits[tiles] % edge});
  }
  return sizes;
}

int race_repeats() { return test_device().type == "gpu" ? 1000 : 20; }

}  // namespace clperf
