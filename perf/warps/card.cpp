#include "card.hpp"

namespace clperf::warps {
namespace {

double figure(const llvm::json::Object& file, const char* table, const char* name) {
  return *file.getObject(table)->getNumber(name);
}

std::size_t shape(const llvm::json::Object& file, const char* name) {
  return static_cast<std::size_t>(figure(file, "shape", name));
}

}  // namespace

card::card(const llvm::json::Object& file)
    : units(shape(file, "units")),
      warp(shape(file, "warp")),
      unit_warps(shape(file, "unit_warps")),
      unit_groups(shape(file, "unit_groups")),
      unit_local_bytes(shape(file, "unit_local_bytes")),
      l1_bytes(shape(file, "l1_bytes")),
      l2_bytes(shape(file, "l2_bytes")),
      banks(shape(file, "banks")),
      sector_bytes(shape(file, "sector_bytes")),
      burst_bytes(shape(file, "burst_bytes")),
      line_bytes(shape(file, "line_bytes")),
      step_ns(figure(file, "wait_ns", "step")),
      barrier_ns(figure(file, "wait_ns", "barrier")),
      local_ns(figure(file, "wait_ns", "local")),
      l1_ns(figure(file, "wait_ns", "l1")),
      l2_ns(figure(file, "wait_ns", "l2")),
      memory_ns(figure(file, "wait_ns", "memory")) {
  for (int kind = instruction; kind <= barrier; ++kind) {
    weight[kind] =
        figure(file, "work_ns", count_names[kind]) / figure(file, "work_ns", "instruction");
  }
}

}  // namespace clperf::warps
