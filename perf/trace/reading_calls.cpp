// The calls that ask about files, list them and run them.
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "file_watch.hpp"
#include "scripts.hpp"

namespace clperf::trace {
namespace {

template <class Record>
void answer_with(stopped_call& call, int index, const Record& record) {
  const std::string bytes(reinterpret_cast<const char*>(&record), sizeof(record));
  call.answer(call.write(call.argument(index), bytes) ? 0 : -EFAULT);
}

}  // namespace

void file_watch::look(stopped_call& call, const file_call& kind, const operand& name) {
  const node& file = *name.last;
  if (name.by_descriptor) {
    return;
  }
  view_.note("look", file);
  if (refuse(call, name, name.error_if_absent())) {
    return;
  }
  if (!name.plain) {
    log_.note("moved", "");
  }
  const bool is_stat = kind.use == use::stat || kind.use == use::statx;
  if (is_stat && !file.kernel &&
      (!name.plain || file.own || !(file.copies.empty() || file.as_kept))) {
    describe(call, kind, file);
    return;
  }
  if (kind.use == use::read_link && file.kernel && file.is_link()) {
    const std::string real = read_link(as_seen_by(call.thread(), file.path));
    const int size = call.argument(kind.path + 2);
    if (const auto known = view_.name_of(real); known && *known != real && size > 0) {
      const std::string text = known->substr(0, size);
      call.answer(call.write(call.argument(kind.path + 1), text) ? std::ssize(text) : -EFAULT);
      return;
    }
  }
  // The mode and attributes of a folder are those that the program gave it.
  const bool is_chdir = kind.number == SYS_chdir;
  if (refuse(call, name, is_chdir && file.own && file.below ? private_.may(X_OK, file) : 0)) {
    return;
  }
  const bool is_ours = file.own && !is_chdir && (!file.below || file.found.st_uid == geteuid());
  lead(call, name, is_ours ? private_.place_of(file) : file.real);
}

// A folder of the user's that the program has changed keeps its identity, which walks check. A
// count of one link says that the folders in it are not counted.
void file_watch::describe(stopped_call& call, const file_call& kind, const node& file) {
  const std::string path = file.own ? private_.place_of(file) : file.real;
  const bool is_mixed = file.below && (file.own || !file.copies.empty());
  const struct stat& first = file.found;
  if (kind.use == use::stat) {
    struct stat found = first;
    if (file.is_folder() && file.own) {
      lstat(path.c_str(), &found);
      found.st_dev = first.st_dev;
      found.st_ino = first.st_ino;
      found.st_uid = file.below ? first.st_uid : found.st_uid;
    }
    found.st_nlink = is_mixed ? 1 : found.st_nlink;
    answer_with(call, kind.path + 1, found);
    return;
  }
  struct statx found {};
  if (statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, call.argument(3), &found) != 0) {
    call.answer(-errno);
    return;
  }
  found.stx_dev_major = major(first.st_dev);
  found.stx_dev_minor = minor(first.st_dev);
  found.stx_ino = first.st_ino;
  if (!file.own) {
    found.stx_mtime = {first.st_mtim.tv_sec, static_cast<unsigned>(first.st_mtim.tv_nsec), 0};
  }
  found.stx_uid = file.below ? first.st_uid : found.stx_uid;
  found.stx_nlink = is_mixed ? 1 : found.stx_nlink;
  answer_with(call, 4, found);
}

void file_watch::list(stopped_call& call) {
  const operand name = find(call, none, 0, follow::always, true);
  const node& folder = *name.last;
  if (name.forsaken) {
    call.answer(-ENOENT);
  } else if (name.error != 0 || folder.kernel || !folder.is_folder()) {
    return;
  } else if (folder.own || !(folder.copies.empty() || folder.as_kept)) {
    log_.note("moved", "");
    listings_.answer(call, name.last);
  } else if (struct stat now{}; log_.is_wanted() && lstat(folder.real.c_str(), &now) == 0) {
    // A large folder takes many calls to list.
    const long changed = nanoseconds(now.st_ctim);
    if (std::exchange(logged_listings_[folder.real], changed) != changed) {
      view_.entries(name.last);
    }
  }
}

// The kernel would open a script's interpreter unseen, and tell it the path of the copy.
void file_watch::run(stopped_call& call, const operand& name) {
  constexpr int most_scripts = 5;
  if (name.by_descriptor || refuse(call, name, name.error_if_absent())) {
    return;
  }
  operand program = name;
  std::string called = name.typed.starts_with('/') ? view_.name_of(name.typed).value_or(name.typed)
                       : name.index == 0           ? name.typed
                                                   : name.last->path;
  std::vector<std::string> words = {called};
  std::string real = name.last->real;
  for (int depth = 0; depth < most_scripts && program.last->is_file(); ++depth) {
    real = view_.contents_of(*program.last);
    const std::vector<std::string> line = interpreter_of(real);
    if (line.empty() || program.last->kernel) {
      break;
    }
    words.insert(words.begin(), line.begin(), line.end());
    const bool was_plain = program.plain;
    static_cast<lookup&>(program) =
        view_.resolve(call.thread(), call.folder(AT_FDCWD), line[0], follow::always);
    program.plain = program.plain && was_plain;
    real = program.last->real;
    if (refuse(call, program, program.error_if_absent())) {
      return;
    }
  }
  view_.note("look", *program.last);
  if (!program.plain) {
    lead(call, program, real);
    if (words.size() > 1) {
      call.replace(name.index + 1, words, arguments_of(call, call.argument(name.index + 1)));
    }
  }
}

void file_watch::tell_folder(stopped_call& call) {
  const std::string real = call.folder(AT_FDCWD);
  const auto name = view_.name_of(real);
  if (name == real) {
    return;
  }
  if (!name || real.ends_with(" (deleted)")) {
    call.answer(-ENOENT);
  } else if (name->size() >= call.argument(1)) {
    call.answer(-ERANGE);
  } else {
    call.answer(call.write(call.argument(0), *name + '\0') ? std::ssize(*name) + 1 : -EFAULT);
  }
}

}  // namespace clperf::trace
