// The calls that name a socket, which may be a file.
#include <fcntl.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "file_watch.hpp"

namespace clperf::trace {

void file_watch::use_socket(stopped_call& call, const file_call& kind) {
  sockaddr_storage address{};
  const std::string bytes =
      call.bytes_at(call.argument(kind.path),
                    std::min<std::size_t>(call.argument(kind.path + 1), sizeof(address) - 1));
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
                     kind.path, typed, false};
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
  call.replace(kind.path, std::string(reinterpret_cast<char*>(&led), sizeof(led)));
  call.replace(kind.path + 1, std::uint64_t{sizeof(led)});
}

}  // namespace clperf::trace
