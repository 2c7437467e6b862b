#include "view.hpp"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

namespace clperf::trace {
namespace {

constexpr int most_links = 40;

// Last first, so that the next one is at the back.
void push_names(std::vector<std::string>& names, const std::string& path) {
  for (std::size_t end = path.size(); end > 0;) {
    const std::size_t start = path.rfind('/', end - 1) + 1;
    if (start < end) {
      names.push_back(path.substr(start, end - start));
    }
    end = start == 0 ? 0 : start - 1;
  }
}

// Whether it is there. Any other reason why not becomes the node's error.
bool look_at(const std::string& real, struct stat& found, node& asking) {
  if (lstat(real.c_str(), &found) == 0) {
    return true;
  }
  asking.error = errno == ENOENT || errno == ENOTDIR ? asking.error : errno;
  found = {};
  return false;
}

bool is_self(const std::string& path) {
  return path == "/proc/self" || path == "/proc/thread-self";
}

bool is_same_file(const std::string& one, const std::string& other) {
  struct stat a {
  }, b{};
  return stat(one.c_str(), &a) == 0 && lstat(other.c_str(), &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

bool is_file_or_folder(const std::string& link) {
  struct stat found {};
  return stat(link.c_str(), &found) == 0 && (S_ISREG(found.st_mode) || S_ISDIR(found.st_mode));
}

}  // namespace

std::string as_seen_by(pid_t thread, const std::string& path) {
  for (const std::string self : {"/proc/self", "/proc/thread-self"}) {
    if (is_within(path, self)) {
      return "/proc/" + std::to_string(thread) + path.substr(self.size());
    }
  }
  return path;
}

std::string read_link(const std::string& path) {
  char text[PATH_MAX];
  return {text, static_cast<std::size_t>(std::max(readlink(path.c_str(), text, PATH_MAX), 0L))};
}

int lookup::error_if_absent() const {
  if (error != 0 || !last->exists()) {
    return error != 0 ? error : ENOENT;
  }
  return slash && !last->is_folder() ? ENOTDIR : 0;
}

view::view(const rules& given, file_log& log) : rules_(given), log_(log), live_(given.live) {
  std::vector<std::string> ends(live_.begin(), live_.end());
  ends.insert(ends.end(), given.shared.begin(), given.shared.end());
  for (const auto& [folder, copy] : given.overlays) {
    ends.push_back(folder);
  }
  for (std::string& path : ends) {
    while (!path.empty()) {
      path.resize(path.rfind('/'));
      on_the_way_.insert(path);
    }
  }
}

node_ptr view::root() {
  node_ptr& known = folders_[""];
  if (!known) {
    auto top = std::make_shared<node>();
    top->real = "/";
    lstat("/", &top->found);
    top->below = top->shows_live = true;
    top->own = !rules_.own_files.empty();
    for (const auto& [folder, copy] : rules_.overlays) {
      if (folder.empty()) {
        top->copies.push_back(copy);
      }
    }
    known = top;
  }
  return known;
}

// Where the real one is as good as the copy, calls go ahead as they are. The old code then pays no
// more for a file than the new.
bool view::is_as_kept(node& found) const {
  const auto kept = rules_.as_kept.find(found.path);
  struct stat live {};
  found.as_kept = kept != rules_.as_kept.end() && found.parent->real == found.parent->name() &&
                  lstat(found.path.c_str(), &live) == 0 &&
                  nanoseconds(live.st_ctim) == kept->second;
  if (found.as_kept && !S_ISDIR(live.st_mode)) {
    found.found = live;
    found.below = true;
  }
  return found.below;
}

void view::look_below(node& found, const std::string& name) const {
  if (is_as_kept(found)) {
    return;
  }
  const node& folder = *found.parent;
  std::vector<std::string> copies;
  for (const auto& [original, copy] : rules_.overlays) {
    if (original == found.path) {
      copies.push_back(copy);
    }
  }
  for (const std::string& copy : folder.copies) {
    copies.push_back(copy + '/');
    copies.back() += name;
  }
  bool is_open = true;
  for (const std::string& copy : found.live ? std::vector<std::string>() : copies) {
    struct stat kept {};
    if (!rules_.absent.contains(copy) && look_at(copy, kept, found) &&
        (S_ISDIR(kept.st_mode) || found.copies.empty())) {
      is_open = S_ISDIR(kept.st_mode) && !rules_.closed.contains(copy);
      if (found.copies.empty()) {
        found.real = copy;
        found.found = kept;
      }
      found.copies.push_back(copy);
    }
    if (!is_open) {
      break;
    }
  }
  is_open = is_open && (found.live || found.exists() ||
                        (folder.shows_live && !rules_.absent.contains(found.path)));
  found.hidden = !is_open && !found.exists();
  if (struct stat live{}; is_open && look_at(found.path, live, found)) {
    // A copy that holds only a part of a folder stands in for it only if it is gone.
    if (!found.exists() || S_ISDIR(live.st_mode)) {
      found.real = found.path;
      found.found = live;
    }
  } else if (!is_open && found.is_folder() && folder.real == folder.name() &&
             lstat(found.path.c_str(), &live) == 0 && live.st_mode == found.found.st_mode) {
    // A whole one lends the real folder its time, so that paths through it need no change.
    live.st_mtim = found.found.st_mtim;
    found.real = found.path;
    found.found = live;
  }
  found.below = found.exists();
  found.shows_live = is_open && found.is_folder();
}

node_ptr view::child(const node_ptr& folder, const std::string& name, pid_t thread) {
  const std::string path = folder->path + '/' + name;
  if (const auto known = folders_.find(path); known != folders_.end()) {
    return known->second;
  }
  const auto found = std::make_shared<node>();
  found->path = found->real = path;
  found->parent = folder;
  found->kernel = folder->kernel || path == "/proc" || path == "/sys";
  found->shared = folder->shared || rules_.shared.contains(path);
  found->live = folder->live || found->shared || live_.contains(path);
  struct stat own {};
  if (found->kernel) {
    look_at(as_seen_by(thread, path), found->found, *found);
  } else {
    found->own = folder->own && !found->shared && look_at(rules_.own_files + path, own, *found);
    const bool may_be_below = !found->own || S_ISDIR(own.st_mode);
    if (may_be_below && (folder->below || on_the_way_.contains(folder->path)) &&
        !covered_.contains(path)) {
      look_below(*found, name);
    } else {
      found->hidden = !found->own;
    }
  }
  if (found->own && (!found->is_folder() || !S_ISDIR(own.st_mode))) {
    found->real = rules_.own_files + path;
    found->found = own;
    found->below = found->hidden = false;
    found->copies.clear();
  }
  if (found->is_folder() && !path.starts_with("/proc/")) {
    folders_[path] = found;
  }
  return found;
}

node_ptr view::folder_at(const std::string& path, pid_t thread) {
  if (const auto known = folders_.find(path); known != folders_.end()) {
    return known->second;
  }
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos || path == "/"
             ? root()
             : child(folder_at(path.substr(0, slash), thread), path.substr(slash + 1), thread);
}

struct view::walk {
  pid_t thread;
  std::vector<std::string> names;
  lookup found;
  int links = 0;
};

void view::follow_link(walk& state, const node_ptr& link) {
  const std::string real = as_seen_by(state.thread, link->real);
  std::string text = read_link(real);
  if (link->path.starts_with("/proc/") && link->parent->path != "/proc") {
    // It stands for something that a process has open, which need not have a name.
    const bool has_name = text.starts_with('/') && is_same_file(real, text);
    const auto name = has_name ? name_of(text) : std::nullopt;
    if (!name) {
      state.found.last = link;
      state.found.forsaken = (text.empty() || text.starts_with('/')) &&
                             !text.ends_with(" (deleted)") && is_file_or_folder(real);
      return;
    }
    state.found.plain = state.found.plain && *name == text;
    text = *name;
  }
  note("look", *link);
  if (++state.links > most_links || text.empty()) {
    state.found.error = text.empty() ? ENOENT : ELOOP;
    return;
  }
  state.found.slash = state.found.slash || (state.names.empty() && text.ends_with('/'));
  push_names(state.names, text);
  state.found.last = text.starts_with('/') ? root() : link->parent;
}

void view::step(walk& state, const std::string& name, follow links) {
  lookup& found = state.found;
  const node_ptr folder = found.last;
  const bool is_last = state.names.empty();
  found.dots = name == "." ? 1 : name == ".." ? 2 : 0;
  if (!folder->is_folder() && (folder->exists() || !on_the_way_.contains(folder->path))) {
    note("look", *folder);
    found.error = folder->exists() ? ENOTDIR : ENOENT;
    return;
  }
  if (found.dots != 0) {
    note("look", *folder);
    found.last = found.dots == 2 && folder->parent ? folder->parent : folder;
    return;
  }
  node_ptr next = child(folder, name, state.thread);
  for (const auto& [original, copy] : rules_.mirrors) {
    if (next->path == copy) {
      next = folder_at(original, state.thread);
      found.plain = false;
    }
  }
  found.last = next;
  found.error = next->error;
  found.plain = found.plain && next->real == next->name() && !next->hidden;
  const bool follows =
      !is_last || links == follow::always || (links == follow::before_slash && found.slash);
  if (next->is_link() && follows && !is_self(next->path)) {
    follow_link(state, next);
  } else if (!next->exists() && !next->kernel && !(next->hidden && rules_.overlays.empty())) {
    log_.note("absent", next->path);
  }
}

lookup view::resolve(pid_t thread, const std::string& start, const std::string& typed,
                     follow links) {
  walk state{thread, {}, {.last = root(), .slash = typed.ends_with('/')}};
  if (!typed.starts_with('/')) {
    const auto name = name_of(start);
    if (!name || !start.starts_with('/')) {
      return {.error = start.empty() ? EBADF
                       : name        ? ENOTDIR
                                     : ENOENT,
              .last = root(),
              .plain = name.has_value()};
    }
    state.found.last = folder_at(*name, thread);
    state.found.error = state.found.last->error;
    state.found.plain = *name == start && state.found.last->real == start;
  }
  push_names(state.names, typed);
  while (!state.names.empty() && state.found.error == 0) {
    const std::string name = std::move(state.names.back());
    state.names.pop_back();
    step(state, name, links);
  }
  return state.found;
}

std::vector<node_ptr> view::entries(const node_ptr& folder) {
  std::vector<std::string> sources = folder->copies;
  if (folder->below) {
    sources.insert(sources.begin(), folder->name());
  }
  if (folder->own) {
    sources.push_back(rules_.own_files + folder->path);
  }
  note("list", *folder);
  rules::paths names = {".", ".."};
  std::vector<node_ptr> found;
  for (const std::string& source : sources) {
    DIR* listing = opendir(source.c_str());
    if (listing == nullptr) {
      continue;
    }
    while (const dirent* entry = readdir(listing)) {
      if (names.insert(entry->d_name).second) {
        if (node_ptr each = child(folder, entry->d_name, 0); each->exists() || each->error != 0) {
          note("entry", *each);
          found.push_back(std::move(each));
        }
      }
    }
    closedir(listing);
  }
  return found;
}

std::optional<std::string> view::name_of(const std::string& real) const {
  if (const auto known = names_.find(real); known != names_.end()) {
    return known->second.empty() ? std::nullopt : std::optional(known->second);
  }
  for (const auto& [folder, copy] : rules_.mirrors) {
    if (is_within(real, copy)) {
      const std::string name = folder + real.substr(copy.size());
      return name.empty() ? "/" : name;
    }
  }
  return real;
}

std::string view::borrow(const node& file) {
  borrowed_.emplace(file.path, file);
  const bool only_live = rules_.unread.contains(file.real) && access(file.path.c_str(), R_OK) == 0;
  return only_live ? file.path : file.real;
}

void view::settle(const std::string& path) {
  auto each = borrowed_.lower_bound(path);
  while (each != borrowed_.end() && each->first.starts_with(path)) {
    if (const auto found = each++; is_within(found->first, path)) {
      contents_of(borrowed_.extract(found).mapped());
    }
  }
}

std::string view::contents_of(const node& file) {
  if (file.own) {
    settle(file.path);
  }
  if (!rules_.unread.contains(file.real)) {
    note("read", file);
    return file.real;
  }
  if (struct stat live{}; stat(file.path.c_str(), &live) == 0) {
    log_.note("read", file.path, &live);
  } else {
    log_.note("unseen", "it reads " + file.path + ", which was not kept and is gone");
  }
  return file.path;
}

void view::note(const std::string& kind, const node& used) {
  if (used.below) {
    log_.note(kind, used.real, &used.found);
  }
}

void view::cover(const node& gone) {
  covered_.insert(gone.path);
  if (gone.below) {
    names_.try_emplace(gone.real, gone.path);
  }
  if (gone.is_folder()) {
    forget();
  }
}

void view::rename(const std::string& from, const std::string& to, bool exchange) {
  for (auto& [real, name] : names_) {
    if (is_within(name, from)) {
      name = to.empty() ? "" : name.replace(0, from.size(), to);
    } else if (!to.empty() && is_within(name, to)) {
      name = exchange ? name.replace(0, to.size(), from) : "";
    }
  }
}

void view::uncover(const std::string& path) {
  live_.insert(path);
  forget();
}

}  // namespace clperf::trace
