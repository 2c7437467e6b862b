#include "clperf/workload.hpp"

namespace clperf {

parameter parameter::number(std::string name, std::uint64_t fallback, std::uint64_t least,
                            std::uint64_t most) {
  return {std::move(name), {std::to_string(fallback)}, form::number, least, most};
}

parameter parameter::flag(std::string name) {
  return {.name = std::move(name), .values = {"false", "true"}, .implied = true};
}

parameter parameter::unless_default() const {
  parameter changed = *this;
  changed.implied = true;
  return changed;
}

parameter parameter::only_for(std::string variant_name) const {
  parameter changed = *this;
  changed.variant = std::move(variant_name);
  return changed;
}

}  // namespace clperf
