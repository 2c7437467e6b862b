// The calls that open, make, change and remove files.
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "file_watch.hpp"

namespace clperf::trace {

void file_watch::write_really(stopped_call& call, const operand& name) {
  const std::string path = name.last->name();
  if (!name.last->kernel) {
    log_.note("write", path);
    view_.uncover(path);
  }
  lead(call, name, name.dots == 0 ? path : path + (name.dots == 1 ? "/." : "/.."));
}

void file_watch::open(stopped_call& call, const file_call& kind, std::uint64_t flags) {
  flags &= (flags & O_PATH) != 0 ? O_PATH | O_NOFOLLOW | O_DIRECTORY : ~0;
  const bool creates = (flags & O_CREAT) != 0, must_create = creates && (flags & O_EXCL) != 0;
  const bool follows = (flags & O_NOFOLLOW) == 0 && !must_create;
  const follow otherwise = creates ? follow::never : follow::before_slash;
  const bool has_slash =
      creates && call.text_at(call.argument(kind.path)).value_or("").ends_with('/');
  const operand name =
      find(call, kind.path, kind.folder, follows && !has_slash ? follow::always : otherwise, false);
  const node& file = *name.last;
  const bool ends_at_slash = name.slash && (name.error == 0 || (name.error == ELOOP && !has_slash));
  if (refuse(call, name, creates && ends_at_slash ? EISDIR : name.error)) {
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
      if ((flags & O_ACCMODE) != O_WRONLY) {
        view_.settle(file.path);
      }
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

// Where to make the name, unless the call has been dealt with.
std::optional<std::string> file_watch::make(stopped_call& call, const operand& name) {
  const node& made = *name.last;
  view_.note("look", made);
  if (refuse(call, name, name.error == 0 && made.exists() ? EEXIST : name.error)) {
    return std::nullopt;
  }
  if (refuse(call, name, name.slash && !makes_folder(call.number()) ? ENOENT : 0)) {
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

}  // namespace clperf::trace
