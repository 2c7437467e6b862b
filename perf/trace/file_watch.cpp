#include "file_watch.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>
#include <filesystem>

#include "scripts.hpp"

namespace clperf::trace {
namespace {

// The old code pays for being led to its copies, so the new code is led to the same files. These
// places are spared that, since copies of them are rare.
bool is_seldom_kept(const std::string& path) {
  return path.starts_with("/usr/lib") || path.starts_with("/lib") || path.starts_with("/etc/") ||
         path.starts_with("/dev/");
}

template <class Record>
void answer_with(stopped_call& call, int index, const Record& record) {
  const std::string bytes(reinterpret_cast<const char*>(&record), sizeof(record));
  call.answer(call.write(call.argument(index), bytes) ? 0 : -EFAULT);
}

}  // namespace

file_watch::file_watch(const rules& given, file_log& log)
    : rules_(given), log_(log), view_(given, log), private_(given, view_, log), listings_(view_) {}

bool file_watch::is_private(const node& file) const {
  return !rules_.own_files.empty() && !file.shared && !file.kernel;
}

file_watch::operand file_watch::find(const stopped_call& call, int path, int folder, follow links,
                                     bool may_be_empty) {
  const int start = folder == none ? AT_FDCWD : static_cast<int>(call.argument(folder));
  const std::uint64_t address = path == none ? 0 : call.argument(path);
  const auto typed = address == 0 && may_be_empty ? "" : call.text_at(address);
  if (typed && typed->empty() && may_be_empty) {
    const std::string link = start == AT_FDCWD ? "cwd" : "fd/" + std::to_string(start);
    operand name{view_.resolve(call.thread(), "", "/proc/self/" + link, follow::always), path, "",
                 true};
    name.error = name.last->kernel && !name.last->exists() ? EBADF : name.error;
    return name;
  }
  if (!typed || typed->empty() || typed->size() >= PATH_MAX) {
    operand name{view_.resolve(call.thread(), "", "/", links), path, "", false};
    name.error = !typed ? EFAULT : typed->empty() ? ENOENT : ENAMETOOLONG;
    if (!typed && address != 0) {
      log_.note("unseen", "the paths that it gives to the system could not be read");
    }
    return name;
  }
  const std::string base = typed->starts_with('/') ? "" : call.folder(start);
  return {view_.resolve(call.thread(), base, *typed, links), path, *typed, false};
}

void file_watch::lead(stopped_call& call, const operand& name, const std::string& real) {
  const bool is_usual = name.plain && real == name.last->name();
  if (!is_usual) {
    log_.note("moved", "");
  }
  if (!is_usual || (is_private(*name.last) && !is_seldom_kept(real))) {
    call.replace(name.index, name.slash ? real + '/' : real);
  }
}

// Whether there is an error. Where nothing is at stake, the kernel is left to find it again.
bool file_watch::refuse(stopped_call& call, const operand& name, int error) {
  if (error != 0 && !name.plain) {
    log_.note("moved", "");
  }
  if (error != 0 && (!name.plain || !rules_.own_files.empty())) {
    call.answer(-error);
  }
  return error != 0;
}

void file_watch::write_really(stopped_call& call, const operand& name) {
  const std::string path = name.last->name();
  if (!name.last->kernel) {
    log_.note("write", path);
    view_.uncover(path);
  }
  lead(call, name, name.dots == 0 ? path : path + (name.dots == 1 ? "/." : "/.."));
}

void file_watch::inspect(stopped_call& call) {
  const file_call* known = find_call(call.number());
  if (known == nullptr) {
    return;
  }
  const file_call& kind = *known;
  const std::uint64_t flags = kind.flags == none ? 0 : call.argument(kind.flags);
  const bool follows = kind.follows && (flags & AT_SYMLINK_NOFOLLOW) == 0;
  const auto named = [&](follow links, bool may_be_empty = false) {
    return find(call, kind.path, kind.folder, links, may_be_empty);
  };
  const follow usual = follows ? follow::always : follow::before_slash;
  const bool may_be_empty = (flags & AT_EMPTY_PATH) != 0;
  switch (kind.use) {
    case use::open:
      return open(call, kind, kind.flags == none ? O_WRONLY | O_CREAT | O_TRUNC : flags);
    case use::stat:
    case use::statx:
    case use::access:
    case use::look:
    case use::read_link:
      return look(
          call, kind,
          named(usual, may_be_empty || (kind.use == use::read_link && kind.folder != none)));
    case use::list:
      return list(call);
    case use::run:
      return run(call, named(usual, may_be_empty));
    case use::make:
      if (const operand name = named(follow::never); const auto place = make(call, name)) {
        lead(call, name, *place);
      }
      return;
    case use::alter:
    case use::resize: {
      const bool lacks_path = kind.path == none || (kind.folder != none && call.argument(1) == 0);
      return alter(call, kind, named(usual, may_be_empty || lacks_path));
    }
    case use::remove:
    case use::remove_folder:
      return remove(call, named(follow::never),
                    kind.use == use::remove_folder || (flags & AT_REMOVEDIR) != 0);
    case use::rename:
    case use::link:
      return give_name(call, kind, flags);
    case use::connect:
    case use::bind:
      return use_socket(call, kind);
    case use::current_folder:
      return tell_folder(call);
  }
}

void file_watch::open(stopped_call& call, const file_call& kind, std::uint64_t flags) {
  flags &= (flags & O_PATH) != 0 ? O_PATH | O_NOFOLLOW | O_DIRECTORY : ~0;
  const bool creates = (flags & O_CREAT) != 0, must_create = creates && (flags & O_EXCL) != 0;
  const bool follows = (flags & O_NOFOLLOW) == 0 && !must_create;
  const operand name =
      find(call, kind.path, kind.folder, follows ? follow::always : follow::before_slash, false);
  const node& file = *name.last;
  if (refuse(call, name, name.error == 0 && creates && name.slash ? EISDIR : name.error)) {
    return;
  }
  if (!file.exists() && creates) {
    if (const auto place = make(call, name)) {
      lead(call, name, *place);
    }
    return;
  }
  const bool writes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC) != 0;
  const bool may_open = !must_create && (flags & (O_DIRECTORY | O_PATH)) == 0;
  if (refuse(call, name, writes && name.forsaken ? ENOENT : name.error_if_absent())) {
    view_.note("look", file);
  } else if (file.is_folder() && (flags & O_TMPFILE) == O_TMPFILE && is_private(file)) {
    if (!refuse(call, name, private_.open_folder(file))) {
      lead(call, name, private_.place_of(file));
    }
  } else if (file.is_file() && may_open && writes) {
    open_to_write(call, name, flags);
    // A kept copy is never written.
    if (!is_private(file) && file.real != file.path &&
        (flags & (O_ACCMODE | O_TRUNC | O_APPEND)) == O_RDWR) {
      call.replace(kind.flags, flags & ~std::uint64_t{O_ACCMODE});
    }
  } else if (file.is_file() && may_open) {
    lead(call, name, view_.contents_of(file));
  } else {
    view_.note("look", file);
    const bool by_mode = file.own && file.below && !writes && !creates && (flags & O_PATH) == 0;
    if (!refuse(call, name, by_mode ? private_.may(R_OK, file) : 0)) {
      lead(call, name, file.real);
    }
  }
}

void file_watch::open_to_write(stopped_call& call, const operand& name, std::uint64_t flags) {
  const node& file = *name.last;
  if (is_private(file)) {
    view_.note("look", file);
    if (!refuse(call, name,
                private_.may((flags & O_ACCMODE) == O_WRONLY ? W_OK : R_OK | W_OK, file))) {
      private_.copy(file, (flags & O_TRUNC) == 0);
      log_.note("private", file.path);
      lead(call, name, private_.place_of(file));
    }
  } else if ((flags & (O_ACCMODE | O_TRUNC | O_APPEND)) != O_RDWR) {
    write_really(call, name);
  } else if (file.real == file.path) {
    // It may only read, as np.memmap does.
    view_.note("update", file);
    lead(call, name, file.real);
  } else {
    lead(call, name, view_.contents_of(file));
  }
}

void file_watch::look(stopped_call& call, const file_call& kind, const operand& name) {
  const node& file = *name.last;
  if (name.by_descriptor) {
    return;
  }
  view_.note("look", file);
  if (refuse(call, name, name.error_if_absent())) {
    return;
  }
  const bool is_stat = kind.use == use::stat || kind.use == use::statx;
  if (is_stat && !file.kernel && (!name.plain || is_private(file))) {
    log_.note("moved", "");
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
    if (file.is_folder()) {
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
  } else if (folder.own || !folder.copies.empty() ||
             (is_private(folder) && !is_seldom_kept(folder.path))) {
    log_.note("moved", "");
    listings_.answer(call, name.last);
  } else if (log_.is_wanted()) {
    view_.entries(name.last);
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

// Where to make the name, unless the call has been dealt with.
std::optional<std::string> file_watch::make(stopped_call& call, const operand& name) {
  const node& made = *name.last;
  view_.note("look", made);
  if (refuse(call, name, name.error == 0 && made.exists() ? EEXIST : name.error)) {
    return std::nullopt;
  }
  if (!is_private(made)) {
    if (!made.kernel) {
      view_.note("look", *made.parent);
      log_.note("write", made.path);
      view_.uncover(made.path);
    }
    return made.path;
  }
  if (refuse(call, name, private_.open_folder(*made.parent))) {
    return std::nullopt;
  }
  log_.note("private", made.path);
  return private_.place_of(made);
}

void file_watch::alter(stopped_call& call, const file_call& kind, const operand& name) {
  const node& file = *name.last;
  view_.note("look", file);
  if (refuse(call, name, name.error_if_absent())) {
    return;
  }
  const bool resizes = kind.use == use::resize;
  if (name.forsaken || (!is_private(file) && !resizes && file.real != file.name())) {
    call.answer(0);
    return;
  }
  if (!is_private(file)) {
    if (resizes) {
      write_really(call, name);
    } else if (!name.by_descriptor) {
      lead(call, name, file.real);
    }
    return;
  }
  const bool is_others = file.below && geteuid() != 0 && file.found.st_uid != geteuid();
  const bool is_special = !file.is_file() && !file.is_folder() && !file.is_link() && !file.own;
  int error = resizes ? private_.may(W_OK, file) : is_others ? EPERM : 0;
  error = resizes && file.is_folder() ? EISDIR : error;
  if (refuse(call, name, error)) {
    return;
  }
  if (is_special) {
    // A copy would not be the same device or pipe.
    call.answer(resizes ? -EINVAL : 0);
    return;
  }
  if (refuse(call, name, file.is_file() && !file.own ? private_.may(R_OK, file) : 0)) {
    return;
  }
  private_.copy(file, !resizes || call.argument(1) != 0);
  if (file.is_folder()) {
    view_.forget();
  }
  if (resizes) {
    log_.note("private", file.path);
  }
  const std::string place = private_.place_of(file);
  if (kind.with_path == none) {
    call.replace(kind.path, place);
    return;
  }
  call.become(kind.with_path);
  const int path = find_call(kind.with_path)->path;
  call.replace(path, place);
  if (path == 1) {
    call.replace(2, call.argument(1));
    call.replace(3, call.argument(2));
    call.replace(4, std::uint64_t{0});
  }
}

void file_watch::remove(stopped_call& call, const operand& name, bool as_folder) {
  if (is_private(*name.last)) {
    call.answer(-private_.remove(name, as_folder));
  } else if (!refuse(call, name, name.error_if_absent())) {
    write_really(call, name);
  }
}

void file_watch::give_name(stopped_call& call, const file_call& kind, std::uint64_t flags) {
  const bool links = kind.use == use::link;
  const follow first = !links                             ? follow::never
                       : (flags & AT_SYMLINK_FOLLOW) != 0 ? follow::always
                                                          : follow::before_slash;
  const int step = kind.folder == none ? 1 : 2;
  const operand from =
      find(call, kind.path, kind.folder, first, links && (flags & AT_EMPTY_PATH) != 0);
  const operand to = find(call, kind.path + step, kind.folder == none ? none : kind.folder + step,
                          follow::never, false);
  if (is_private(*from.last) || is_private(*to.last)) {
    call.answer(links ? -private_.link(call.thread(), from, to)
                      : -private_.rename(from, to, flags));
  } else if (!refuse(call, from, from.error_if_absent()) && !refuse(call, to, to.error)) {
    write_really(call, to);
    if (!links) {
      write_really(call, from);
    } else if (!from.by_descriptor) {
      lead(call, from, view_.contents_of(*from.last));
    }
  }
}

void file_watch::use_socket(stopped_call& call, const file_call& kind) {
  sockaddr_storage address{};
  const std::string bytes =
      call.bytes_at(call.argument(1), std::min<std::size_t>(call.argument(2), sizeof(address) - 1));
  std::memcpy(&address, bytes.data(), bytes.size());
  const bool binds = kind.use == use::bind;
  const char *what = binds ? "bind" : "connect",
             *typed = reinterpret_cast<sockaddr_un&>(address).sun_path;
  if (char port[NI_MAXSERV]; address.ss_family != AF_UNIX) {
    if (getnameinfo(reinterpret_cast<const sockaddr*>(&address), bytes.size(), nullptr, 0, port,
                    sizeof(port), NI_NUMERICSERV) == 0) {
      log_.note(what, std::string("port ") + port);
    } else if (bytes.empty() && !rules_.own_files.empty()) {
      call.answer(-EFAULT);
    }
    return;
  }
  if (typed[0] == '\0') {
    log_.note(what, '@' + std::string(typed + 1));
    return;
  }
  const operand name{view_.resolve(call.thread(), call.folder(AT_FDCWD), typed,
                                   binds ? follow::never : follow::always),
                     1, typed, false};
  const node& socket = *name.last;
  int error = binds ? name.error : name.error_if_absent();
  if (refuse(call, name, error == 0 && binds && socket.exists() ? EADDRINUSE : error)) {
    return;
  }
  const auto place = binds ? make(call, name) : socket.own ? socket.real : socket.path;
  if (!socket.own) {
    log_.note(what, socket.path);
  }
  if (!place || (name.plain && *place == socket.path)) {
    return;
  }
  sockaddr_un led{AF_UNIX, {}};
  std::string path = *place;
  if (path.size() >= sizeof(led.sun_path)) {
    // An address is short, so the way to its folder becomes one of our descriptors.
    const std::size_t slash = path.rfind('/');
    const int folder = ::open(path.substr(0, slash).c_str(), O_PATH | O_CLOEXEC);
    path =
        "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(folder) + path.substr(slash);
  }
  if (path.copy(led.sun_path, sizeof(led.sun_path) - 1) < path.size()) {
    call.answer(-ENAMETOOLONG);
    return;
  }
  call.replace(1, std::string(reinterpret_cast<char*>(&led), sizeof(led)));
  call.replace(2, std::uint64_t{sizeof(led)});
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

void file_watch::note_program(pid_t thread) {
  view_.contents_of(*view_.resolve(thread, "", "/proc/self/exe", follow::always).last);
}

void file_watch::link_outputs() {
  for (const auto& [path, link] : rules_.outputs) {
    const lookup itself = view_.resolve(0, "", path, follow::never);
    const lookup held = view_.resolve(0, "", path, follow::always);
    std::error_code ignored;
    if (itself.error == 0 && itself.last->own) {
      std::filesystem::create_symlink(private_.place_of(*itself.last), link + ".own", ignored);
    }
    if (held.error_if_absent() == 0 && (held.last->own || itself.last->own)) {
      const node& file = *held.last;
      std::filesystem::create_symlink(file.own ? private_.place_of(file) : view_.contents_of(file),
                                      link, ignored);
    }
  }
}

}  // namespace clperf::trace
