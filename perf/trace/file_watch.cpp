#include "file_watch.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

namespace clperf::trace {
namespace {

std::string tidied(const std::string& path) {
  std::string tidy = std::filesystem::path(path).lexically_normal();
  return tidy.size() > 1 && tidy.back() == '/' ? tidy.substr(0, tidy.size() - 1) : tidy;
}

// Unlike `tidied`, it follows a link that comes before a `..`, as the kernel would.
std::string absolute_form(const std::string& path) {
  const std::size_t last = path.rfind("/../");
  if (last == std::string::npos) {
    return tidied(path);
  }
  std::error_code failed;
  const std::string head = std::filesystem::canonical(path.substr(0, last + 3), failed);
  return tidied(failed ? path : head + path.substr(last + 3));
}

// These hold no code, and what they name differs between the program and its tracer.
bool is_virtual(const std::string& path) {
  return path.starts_with("/proc/") || path.starts_with("/sys/") ||
         (path.starts_with("/dev/") && !path.starts_with("/dev/shm/"));
}

bool is_never_kept(const std::string& path) {
  return path.starts_with("/usr/lib") || path.starts_with("/lib") || path.starts_with("/etc/");
}

std::uint64_t open_flags(const stopped_call& call, const path_argument& given) {
  std::uint64_t flags = given.use == use::open ? call.argument(given.path + 1) : O_RDONLY;
  if (given.use == use::open_how) {
    const std::string how = call.bytes_at(call.argument(given.path + 1), sizeof(flags));
    std::memcpy(&flags, how.data(), how.size());
  }
  return flags;
}

}  // namespace

file_watch::file_watch(const std::string& log_file, const std::vector<rule>& rules)
    : log_(log_file, std::ios::app), redirects_(rules), private_(rules) {}

void file_watch::note(const std::string& kind, const std::string& path) {
  // A program that it built for itself is none of the user's files.
  if (private_.as_program_sees(path) != path && !path.empty()) {
    return;
  }
  if (const auto [entry, is_new] = logged_.insert(kind + '\0' + path + '\0'); is_new) {
    log_ << *entry << std::flush;
  }
}

void file_watch::inspect(stopped_call& call) {
  for (const path_argument& given : path_arguments()) {
    if (given.call == call.number() && (given.use == use::connect || given.use == use::bind)) {
      inspect_socket(call, given);
    } else if (given.call == call.number()) {
      inspect_path(call, given);
    }
  }
}

void file_watch::inspect_path(stopped_call& call, const path_argument& given) {
  const std::string typed = call.text_at(call.argument(given.path));
  if (typed.empty()) {
    return;
  }
  const int start = given.folder < 0 ? AT_FDCWD : static_cast<int>(call.argument(given.folder));
  const std::string path =
      absolute_form(typed[0] == '/' ? typed : call.folder(start) + '/' + typed);
  if (is_virtual(path)) {
    return;
  }

  const std::uint64_t flags = open_flags(call, given);
  const bool updates = (flags & O_ACCMODE) == O_RDWR && (flags & (O_TRUNC | O_APPEND)) == 0;
  const bool changes = given.use == use::write || given.use == use::alter ||
                       given.use == use::resize || given.use == use::remove ||
                       given.use == use::move_away;
  const bool writes = changes || ((flags & O_ACCMODE) != O_RDONLY && !updates);
  const bool may_write = writes || updates || (flags & O_CREAT) != 0;
  const std::string named = private_.as_program_sees(path);
  const std::string live = redirects_.outside_mirror(named);
  if (may_write && private_.takes(live)) {
    lead_to(call, given, path, to_write_privately(named, given.use, flags));
    return;
  }
  if (given.use == use::alter) {
    // What it holds is still the user's, and has to be kept.
    return;
  }
  if (const auto own = private_.changed(live)) {
    lead_to(call, given, path, *own);
    return;
  }
  if (may_write && private_.takes("/")) {
    // The folders that lead to a shared one may have been made in the program's own place.
    std::error_code ignored;
    std::filesystem::create_directories(std::filesystem::path(live).parent_path(), ignored);
  }

  const std::string target = writes ? redirects_.for_writing(named) : to_read(named, flags);
  if (updates && given.use == use::open && redirects_.is_copy(target)) {
    call.replace(given.path + 1, flags & ~std::uint64_t{O_ACCMODE});
  }
  lead_to(call, given, path, target);

  struct stat found {};
  const bool exists = stat(target.c_str(), &found) == 0;
  if (writes || (!exists && (flags & O_CREAT) != 0)) {
    note("write", target);
  } else if (!exists) {
    note("absent", target);
  } else if (S_ISREG(found.st_mode)) {
    note(updates ? "update" : "read", target);
  }
}

void file_watch::lead_to(stopped_call& call, const path_argument& given, const std::string& path,
                         const std::string& target) {
  if (target == path) {
    // An application's whole run is timed, so the new code must pay what the old pays for a copy.
    if (private_.takes(path) && !is_never_kept(path)) {
      call.replace(given.path, call.text_at(call.argument(given.path)));
    }
    return;
  }
  if (call.replace(given.path, target)) {
    note("moved", path);
    return;
  }
  note("unseen", "it could not be given the kept copy of " + path);
  if (private_.as_program_sees(target) != target) {
    // A call that fails is better than one that writes the user's file.
    call.replace(given.path, std::uint64_t{0});
  }
}

std::string file_watch::to_read(const std::string& path, std::uint64_t flags) {
  std::string seen = redirects_.for_reading(path);
  return (flags & O_DIRECTORY) == 0
             ? seen
             : private_.listing(redirects_.outside_mirror(path), seen).value_or(seen);
}

std::string file_watch::to_write_privately(const std::string& named, use how, std::uint64_t flags) {
  namespace fs = std::filesystem;
  const bool opens = how == use::open || how == use::open_how;
  const bool alters = how == use::alter || how == use::resize;
  const bool removes = how == use::remove || how == use::move_away;
  std::string live = redirects_.outside_mirror(named);
  const fs::path folder = private_.past_own_links(fs::path(live).parent_path());
  live = folder / fs::path(live).filename();
  live = opens || alters ? private_.past_own_links(live) : live;

  std::error_code ignored;
  std::string seen = redirects_.for_reading(live);
  const bool is_first = !private_.changed(live);
  if (is_first && opens && fs::is_other(seen, ignored)) {
    return seen;
  }
  if (how == use::move_away && is_first && fs::is_directory(seen, ignored)) {
    for (const auto& entry : fs::directory_iterator(seen, ignored)) {
      to_write_privately(live / entry.path().filename(), use::move_away, 0);
    }
  }
  const bool keeps = opens ? (flags & O_TRUNC) == 0 : alters || how == use::move_away;
  if (is_first && !fs::exists(seen, ignored)) {
    note("absent", seen);
  } else if (is_first && keeps && fs::is_regular_file(seen, ignored)) {
    note("read", seen);
  }
  const std::string parent = fs::path(live).parent_path();
  const bool has_folder = fs::is_directory(redirects_.for_reading(parent), ignored);
  std::string place = private_.for_writing(live, seen, has_folder, keeps);
  if (removes) {
    private_.hide(live);
  }
  note("private", live);
  return place;
}

void file_watch::lead_to_own_socket(stopped_call& call, const path_argument& given,
                                    const std::string& path) {
  const bool makes = given.use == use::bind && private_.takes(path);
  const auto own = makes ? to_write_privately(path, use::write, 0) : private_.changed(path);
  sockaddr_un address{AF_UNIX, {}};
  if (own && own->copy(address.sun_path, sizeof(address.sun_path) - 1) == own->size() &&
      call.replace(given.path, std::string(reinterpret_cast<char*>(&address), sizeof(address)))) {
    call.replace(given.path + 1, std::uint64_t{sizeof(address)});
  }
}

void file_watch::inspect_socket(stopped_call& call, const path_argument& given) {
  sockaddr_storage address{};
  const std::size_t count =
      std::min<std::size_t>(call.argument(given.path + 1), sizeof(address) - 1);
  const std::string bytes = call.bytes_at(call.argument(given.path), count);
  std::memcpy(&address, bytes.data(), bytes.size());
  const char* kind = given.use == use::bind ? "bind" : "connect";
  char port[NI_MAXSERV];
  if (address.ss_family == AF_UNIX) {
    const char* name = reinterpret_cast<const sockaddr_un&>(address).sun_path;
    const std::string base = name[0] == '/' ? "" : call.folder(AT_FDCWD) + '/';
    note(kind, name[0] == '\0' ? '@' + std::string(name + 1) : tidied(base + name));
    if (name[0] != '\0') {
      lead_to_own_socket(call, given, private_.as_program_sees(tidied(base + name)));
    }
  } else if (getnameinfo(reinterpret_cast<const sockaddr*>(&address), bytes.size(), nullptr, 0,
                         port, sizeof(port), NI_NUMERICSERV) == 0) {
    note(kind, std::string("port ") + port);
  }
}

}  // namespace clperf::trace
