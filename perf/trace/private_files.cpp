#include "private_files.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

namespace clperf::trace {
namespace {

int error_of(int result) { return result == 0 ? 0 : errno; }

// Kept copies of two files may be one.
bool is_same(const node& one, const node& other) {
  const bool is_copy = !one.own && one.real != one.path;
  return one.path == other.path ||
         (!is_copy && one.exists() && one.found.st_dev == other.found.st_dev &&
          one.found.st_ino == other.found.st_ino);
}

void set_times(const std::string& path, const struct stat& like) {
  const timespec times[] = {like.st_atim, like.st_mtim};
  utimensat(AT_FDCWD, path.c_str(), times, AT_SYMLINK_NOFOLLOW);
}

// To the program nothing has happened when a copy is made, so its folder must not show it.
class unnoticed {
 public:
  explicit unnoticed(std::string folder) : folder_(std::move(folder)) {
    lstat(folder_.c_str(), &before_);
    chmod(folder_.c_str(), before_.st_mode | S_IRWXU);
  }
  ~unnoticed() {
    chmod(folder_.c_str(), before_.st_mode);
    set_times(folder_, before_);
  }

 private:
  std::string folder_;
  struct stat before_ {};
};

// std::filesystem::copy_file calls a full disk an input/output error.
int copy_contents(const std::string& original, const std::string& place) {
  constexpr std::size_t piece = 1 << 30;
  const int from = open(original.c_str(), O_RDONLY | O_CLOEXEC);
  const int to = from < 0 ? -1 : open(place.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRWXU);
  ssize_t copied = to < 0 ? -1 : 1;
  while (copied > 0) {
    copied = sendfile(to, from, nullptr, piece);
  }
  const int error = copied < 0 ? errno : 0;
  close(from);
  close(to);
  return error;
}

int make_like(const node& file, const std::string& contents, const std::string& place) {
  if (file.is_link()) {
    return error_of(symlink(read_link(file.real).c_str(), place.c_str()));
  }
  if (file.is_folder() || !file.exists()) {
    return error_of(mkdir(place.c_str(), S_IRWXU));
  }
  // A device or socket that has lost its name is of no more use than an empty file.
  if (contents.empty()) {
    const mode_t type = S_ISFIFO(file.found.st_mode) ? S_IFIFO : S_IFREG;
    return error_of(mknod(place.c_str(), type | S_IRUSR | S_IWUSR, 0));
  }
  return copy_contents(contents, place);
}

}  // namespace

std::string private_files::place_of(const node& file) const { return rules_.own_files + file.path; }

int private_files::may(int how, const node& file) const {
  const bool lost_mode = std::ranges::any_of(
      rules_.read_only, [&](const std::string& copy) { return is_within(file.real, copy); });
  // Our copy of another user's folder is ours, and would allow too much.
  const bool by_own = file.own && (!file.below || file.found.st_uid == geteuid());
  const std::string path = by_own ? place_of(file) : file.real;
  return lost_mode && !by_own ? 0 : error_of(access(path.c_str(), how));
}

void private_files::copy(const node& file, bool with_contents) {
  const std::string place = place_of(file);
  if (struct stat made{}; file.own || lstat(place.c_str(), &made) == 0) {
    return;
  }
  copy(*file.parent, false);
  const unnoticed folder(place_of(*file.parent));
  const std::string contents = with_contents && file.is_file() ? view_.borrow(file) : "";
  if (const int error = make_like(file, contents, place)) {
    unlink(place.c_str());
    throw std::system_error(error, std::generic_category(),
                            "cannot copy " + file.path + ", which it changes, into TMPDIR");
  }
  if (file.exists()) {
    // Only root can give it away.
    [[maybe_unused]] const int given = lchown(place.c_str(), file.found.st_uid, file.found.st_gid);
    const bool lost_mode = !rules_.read_only.empty() && file.real != file.path;
    if (!file.is_link()) {
      chmod(place.c_str(), file.found.st_mode | (lost_mode ? S_IWUSR : 0));
    }
    set_times(place, file.found);
  }
  if (file.is_folder() || !file.exists()) {
    view_.forget();
  } else {
    view_.cover(file);
  }
}

int private_files::open_folder(const node& folder) {
  view_.note("look", folder);
  if (const int error = may(W_OK | X_OK, folder)) {
    return error;
  }
  copy(folder, false);
  return 0;
}

void private_files::copy_all(const node_ptr& top) {
  copy(*top, true);
  if (top->is_folder() && top->below) {
    std::ranges::for_each(view_.entries(top), [&](const node_ptr& each) { copy_all(each); });
  }
  view_.settle(top->path);
  view_.note("look", *top);
  view_.cover(*top);
}

int private_files::remove(const lookup& name, bool as_folder) {
  const node& gone = *name.last;
  if (name.error == 0 && (name.dots != 0 || !gone.parent)) {
    return !as_folder ? EISDIR : name.dots == 1 ? EINVAL : name.dots == 2 ? ENOTEMPTY : EBUSY;
  }
  view_.note("look", gone);
  if (const int error = as_folder && gone.exists() ? name.error : name.error_if_absent()) {
    return error;
  }
  if (const int error = name.slash && !as_folder ? EISDIR : open_folder(*gone.parent)) {
    return error;
  }
  if (gone.is_folder() != as_folder) {
    return as_folder ? ENOTDIR : EISDIR;
  }
  if (as_folder && gone.below && !view_.entries(name.last).empty()) {
    return ENOTEMPTY;
  }
  if (gone.own && unlinkat(AT_FDCWD, place_of(gone).c_str(), as_folder ? AT_REMOVEDIR : 0) != 0) {
    return errno;
  }
  utimensat(AT_FDCWD, place_of(*gone.parent).c_str(), nullptr, 0);
  view_.cover(gone);
  view_.rename(gone.path, "");
  return 0;
}

// In the kernel's order. It finds the other faults itself, once the copies are made.
int private_files::why_not_renamed(const lookup& from, const lookup& to, unsigned flags) {
  const node &source = *from.last, &target = *to.last;
  const bool exchanges = (flags & RENAME_EXCHANGE) != 0, keeps = (flags & RENAME_NOREPLACE) != 0;
  if (from.error != 0 || to.error != 0) {
    return from.error != 0 ? from.error : to.error;
  }
  if (source.shared || source.kernel || target.shared || target.kernel) {
    return EXDEV;
  }
  if (from.dots != 0 || !source.parent || to.dots != 0 || !target.parent) {
    return from.dots == 0 && keeps ? EEXIST : EBUSY;
  }
  if (!source.exists() || (exchanges && !target.exists())) {
    return ENOENT;
  }
  if (keeps && target.exists()) {
    return EEXIST;
  }
  if ((from.slash && !source.is_folder()) ||
      (to.slash && !(exchanges ? target : source).is_folder())) {
    return ENOTDIR;
  }
  if (is_same(source, target)) {
    return 0;
  }
  if (is_within(target.path, source.path) || is_within(source.path, target.path)) {
    return exchanges || is_within(target.path, source.path) ? EINVAL : ENOTEMPTY;
  }
  for (const node* each : {&source, &target}) {
    if (const int error = open_folder(*each->parent)) {
      return error;
    }
  }
  if (exchanges || !target.exists()) {
    return 0;
  }
  if (source.is_folder() != target.is_folder()) {
    return source.is_folder() ? ENOTDIR : EISDIR;
  }
  if (source.is_folder() && source.parent->path != target.parent->path && may(W_OK, source) != 0) {
    return EACCES;
  }
  return target.is_folder() && target.below && !view_.entries(to.last).empty() ? ENOTEMPTY : 0;
}

int private_files::rename(const lookup& from, const lookup& to, unsigned flags) {
  const node &source = *from.last, &target = *to.last;
  view_.note("look", source);
  view_.note("look", target);
  if (const int error = why_not_renamed(from, to, flags); error != 0 || is_same(source, target)) {
    return error;
  }
  const bool exchanges = (flags & RENAME_EXCHANGE) != 0;
  copy_all(from.last);
  if (exchanges) {
    copy_all(to.last);
  }
  const std::string here = place_of(source), there = place_of(target);
  if (renameat2(AT_FDCWD, here.c_str(), AT_FDCWD, there.c_str(), flags) != 0) {
    return errno;
  }
  view_.cover(target);
  view_.rename(source.path, target.path, exchanges);
  log_.note("private", target.path);
  return 0;
}

int private_files::link(pid_t thread, const lookup& from, const lookup& to) {
  const node &source = *from.last, &target = *to.last;
  view_.note("look", source);
  view_.note("look", target);
  if (const int error = from.error_if_absent() != 0 ? from.error_if_absent() : to.error) {
    return error;
  }
  if (target.exists() || to.slash || from.forsaken) {
    return target.exists() ? EEXIST : ENOENT;
  }
  if (source.shared || target.shared || target.kernel) {
    return EXDEV;
  }
  if (const int error = open_folder(*target.parent); error != 0 || source.is_folder()) {
    return error != 0 ? error : EPERM;
  }
  // One that was opened with O_TMPFILE has only its name in /proc.
  if (!source.kernel) {
    copy(source, true);
    view_.settle(source.path);
  }
  log_.note("private", target.path);
  const std::string here = source.kernel ? as_seen_by(thread, source.path) : place_of(source);
  return error_of(linkat(AT_FDCWD, here.c_str(), AT_FDCWD, place_of(target).c_str(),
                         source.kernel ? AT_SYMLINK_FOLLOW : 0));
}

}  // namespace clperf::trace
