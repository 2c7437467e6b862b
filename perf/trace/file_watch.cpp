#include "file_watch.hpp"

#include <fcntl.h>

#include <cerrno>
#include <climits>
#include <filesystem>

namespace clperf::trace {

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
  operand name{view_.resolve(call.thread(), base, *typed, links), path, *typed, false};
  asked_the_kernel_ = name.last->kernel;
  return name;
}

void file_watch::lead(stopped_call& call, const operand& name, const std::string& real) {
  if (!name.plain || real != name.last->name()) {
    log_.note("moved", "");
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

void file_watch::inspect(stopped_call& call) {
  asked_the_kernel_ = false;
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
    case use::enter:
      return;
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
      view_.settle(file.path);
      std::filesystem::create_symlink(file.own ? private_.place_of(file) : view_.contents_of(file),
                                      link, ignored);
    }
  }
}

}  // namespace clperf::trace
