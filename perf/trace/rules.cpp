#include "rules.hpp"

#include <fstream>
#include <map>
#include <stdexcept>

namespace clperf::trace {

void rules::read(const std::string& file) {
  const std::map<std::string, paths*> sets = {{"closed", &closed}, {"absent", &absent},
                                              {"unread", &unread}, {"live", &live},
                                              {"pipe", &pipes},    {"shared", &shared}};
  std::ifstream fields(file);
  for (std::string kind, path, copy;
       getline(getline(getline(fields, kind, '\0'), path, '\0'), copy, '\0');) {
    if (const auto set = sets.find(kind); set != sets.end()) {
      set->second->insert(path);
    } else if (kind == "as-kept") {
      as_kept.emplace(path, std::stol(copy));
    } else if (kind == "include") {
      read(path);
    } else if (kind == "overlay") {
      overlays.push_back({path, copy});
    } else if (kind == "mirror") {
      overlays.push_back({path, copy});
      mirrors.push_back({path, copy});
    } else if (kind == "read-only") {
      read_only.push_back(path);
    } else if (kind == "private") {
      own_files = path;
      mirrors.push_back({"", path});
    } else if (kind == "output") {
      outputs.push_back({path, copy});
    } else {
      throw std::runtime_error("clperf_trace has no rule \"" + kind + "\"; build it again");
    }
  }
}

bool is_within(const std::string& path, const std::string& folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

}  // namespace clperf::trace
