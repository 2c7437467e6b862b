#include "redirects.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>

namespace clperf::trace {
namespace {

constexpr const char* nowhere = "/proc/self/absent";

mode_t kind_of(const std::string& path) {
  struct stat found {};
  return stat(path.c_str(), &found) == 0 ? found.st_mode & S_IFMT : 0;
}

}  // namespace

bool is_within(const std::string& path, const std::string& folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

std::vector<rule> read_rules(const std::string& file) {
  std::ifstream fields(file);
  std::vector<rule> rules;
  for (rule each;
       getline(getline(getline(fields, each.kind, '\0'), each.path, '\0'), each.copy, '\0');) {
    rules.push_back(each);
  }
  return rules;
}

redirects::redirects(const std::vector<rule>& rules) {
  for (const auto& [kind, path, copy] : rules) {
    if (kind == "absent") {
      absent_.insert(path);
    } else if (kind == "origin") {
      origins_.push_back({path, copy});
    } else if (kind == "overlay" || kind == "mirror") {
      overlays_.push_back({path, copy});
      mirror_ = kind == "mirror" ? copy : mirror_;
    }
  }
}

std::string redirects::outside_mirror(const std::string& path) const {
  const bool inside = !mirror_.empty() && path != mirror_ && is_within(path, mirror_);
  return inside ? path.substr(mirror_.size()) : path;
}

bool redirects::is_copy(const std::string& path) const {
  return std::ranges::any_of(overlays_, [&](const auto& o) { return is_within(path, o.copy); });
}

std::string redirects::for_reading(const std::string& path) const {
  std::string live = outside_mirror(path);
  if (written_.contains(live)) {
    return live;
  }
  for (const auto& [folder, copy] : origins_) {
    if (is_within(path, copy) && kind_of(path) == 0) {
      live = folder + path.substr(copy.size());
    }
  }
  if (is_copy(path) && (live == path || kind_of(path) != 0)) {
    return path;
  }
  for (const auto& [folder, copy] : overlays_) {
    if (is_within(live, folder)) {
      std::string kept = copy + live.substr(folder.size());
      // A folder stands in only for one that is gone, since the copy holds just a part of it.
      const mode_t kind = kind_of(kept);
      if (kind == S_IFREG || (kind == S_IFDIR && kind_of(live) == 0)) {
        return kept;
      }
    }
  }
  return absent_.contains(live) ? nowhere : live;
}

std::string redirects::for_writing(const std::string& path) {
  return *written_.insert(outside_mirror(path)).first;
}

}  // namespace clperf::trace
