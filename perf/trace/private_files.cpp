#include "private_files.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace clperf::trace {
namespace {

namespace fs = std::filesystem;

// Every failure shows as that of the program's own call.
std::error_code ignored;

bool is_there(const fs::path& path) { return fs::exists(fs::symlink_status(path, ignored)); }

void make_empty_like(const fs::path& original, const fs::path& place) {
  if (fs::is_directory(original, ignored)) {
    fs::create_directory(place, ignored);
  } else {
    const std::ofstream created(place);
  }
}

void copy_with_contents(const fs::path& original, const fs::path& place) {
  fs::copy_file(original, place, ignored);
  fs::last_write_time(place, fs::last_write_time(original, ignored), ignored);
  // A reference's files are kept read-only.
  fs::permissions(place, fs::perms::owner_write, fs::perm_options::add, ignored);
}

}  // namespace

private_files::private_files(const std::vector<rule>& rules) {
  for (const rule& each : rules) {
    if (each.kind == "private") {
      files_ = each.copy + "/files";
      listings_ = each.copy + "/listings/";
    } else if (each.kind == "shared") {
      shared_.push_back(each.path);
    }
  }
}

bool private_files::takes(const std::string& path) const {
  const std::string whole = path + '/';
  return !files_.empty() && std::ranges::none_of(shared_, [&](const std::string& part) {
    return whole.find(part) != std::string::npos;
  });
}

std::string private_files::as_program_sees(const std::string& path) const {
  std::size_t start = 0;
  if (!files_.empty() && is_within(path, files_)) {
    start = files_.size();
  } else if (!files_.empty() && path.starts_with(listings_)) {
    start = path.find('/', listings_.size());
  }
  return start < path.size() ? path.substr(start) : "/";
}

// Two names of one folder must lead to one place.
std::string private_files::place_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  const auto [folder, is_new] = real_folders_.try_emplace(path.substr(0, slash));
  if (is_new && slash > 0) {
    const std::string real = fs::weakly_canonical(folder->first, ignored);
    folder->second = real.empty() ? folder->first : real;
  }
  return files_ + folder->second + path.substr(slash);
}

bool private_files::is_hidden(const std::string& place) const {
  for (std::size_t end = place.size(); end > files_.size(); end = place.rfind('/', end - 1)) {
    if (hidden_.contains(place.substr(0, end))) {
      return true;
    }
  }
  return false;
}

std::optional<std::string> private_files::changed(const std::string& path) {
  if (!takes(path)) {
    return std::nullopt;
  }
  const std::string place = place_of(path);
  const fs::file_status found = fs::symlink_status(place, ignored);
  // Most of our folders only lead to files, and hold a small part of what the real ones do.
  const bool only_leads = fs::is_directory(found) && is_there(path);
  return (fs::exists(found) && !only_leads) || is_hidden(place) ? std::optional(place)
                                                                : std::nullopt;
}

std::optional<std::string> private_files::listing(const std::string& path,
                                                  const std::string& seen) {
  if (!takes(path)) {
    return std::nullopt;
  }
  const fs::path own = fs::path(place_of(path + "/.")).parent_path();
  std::map<fs::path, fs::path> entries;
  bool differs = false;
  if (!fs::is_directory(own, ignored) || !fs::is_directory(seen, ignored)) {
    return std::nullopt;
  }
  for (const auto& entry : fs::directory_iterator(seen, ignored)) {
    if (hidden_.contains(own / entry.path().filename())) {
      differs = true;
    } else {
      entries.emplace(entry.path().filename(), entry.path());
    }
  }
  for (const auto& entry : fs::directory_iterator(own, ignored)) {
    differs = entries.emplace(entry.path().filename(), entry.path()).second || differs;
  }
  if (!differs) {
    return std::nullopt;
  }
  fs::path names = listings_ + std::to_string(listed_++) + path;
  fs::create_directories(names, ignored);
  for (const auto& [name, original] : entries) {
    make_empty_like(original, names / name);
  }
  return names;
}

std::string private_files::for_writing(const std::string& path, const std::string& seen,
                                       bool seen_folder, bool keeps_contents) {
  std::string place = place_of(path);
  if (is_hidden(place) || !seen_folder) {
    return place;
  }
  fs::create_directories(fs::path(place).parent_path(), ignored);
  if (is_there(place) || !is_there(seen)) {
    return place;
  }
  if (keeps_contents && fs::is_regular_file(seen, ignored)) {
    copy_with_contents(seen, place);
  } else {
    make_empty_like(seen, place);
  }
  return place;
}

void private_files::hide(const std::string& path) { hidden_.insert(place_of(path)); }

std::string private_files::past_own_links(std::string path) {
  constexpr int most_links = 8;
  for (int links = 0; links < most_links && takes(path); ++links) {
    // The link may be any folder on the way.
    std::size_t end = 0;
    fs::path target;
    while (target.empty() && end < path.size()) {
      end = std::min(path.find('/', end + 1), path.size());
      target = fs::read_symlink(place_of(path.substr(0, end)), ignored);
    }
    if (target.empty()) {
      break;
    }
    const fs::path led = fs::path(path.substr(0, end)).parent_path() / target;
    path = as_program_sees(led.lexically_normal().string() + path.substr(end));
  }
  return path;
}

}  // namespace clperf::trace
