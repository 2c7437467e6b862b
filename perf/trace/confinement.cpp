#include "confinement.hpp"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <system_error>

namespace clperf::trace {
namespace {

// The headers of Linux 5.15 lack these.
constexpr std::uint64_t move_between_folders = 1U << 13, cut_short = 1U << 14;
constexpr std::uint64_t change_folders =
    LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_CHAR |
    LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |
    LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_BLOCK | LANDLOCK_ACCESS_FS_MAKE_SYM |
    move_between_folders;

// clperf names its pipes and its files in memory by its own descriptors, in the environment. A
// confined process may reach only those of its like, so we hold them too and name ours.
void take_over_channels() {
  const std::string theirs = "/proc/" + std::to_string(getppid()) + "/fd/";
  const std::string ours = "/proc/" + std::to_string(getpid()) + "/fd/";
  for (char** setting = environ; *setting != nullptr; ++setting) {
    std::string text = *setting;
    const std::size_t equals = text.find('=');
    for (std::size_t at = 0; (at = text.find(theirs, at + 1)) != std::string::npos;) {
      const std::size_t size = text.find_first_not_of("0123456789", at + theirs.size()) - at;
      const int held = open(text.substr(at, size).c_str(), O_PATH | O_CLOEXEC);
      text.replace(at, size, ours + std::to_string(held));
    }
    if (text != *setting) {
      setenv(text.substr(0, equals).c_str(), text.substr(equals + 1).c_str(), 1);
    }
  }
}

void allow(int ruleset, const std::string& path, std::uint64_t rights) {
  const int place = open(path.c_str(), O_PATH | O_CLOEXEC);
  if (struct stat found{}; fstat(place, &found) == 0) {
    const landlock_path_beneath_attr rule = {
        S_ISDIR(found.st_mode) ? rights : rights & ~change_folders, place};
    syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    close(place);
  }
}

}  // namespace

void confine_writing(const rules& given) {
  // The kernel would write a core file into the real folder.
  const rlimit nothing = {0, 0};
  setrlimit(RLIMIT_CORE, &nothing);

  // The first version forbids every move between folders.
  const long version =
      syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  if (version < 2) {
    return;
  }
  take_over_channels();
  const std::uint64_t write = LANDLOCK_ACCESS_FS_WRITE_FILE | (version > 2 ? cut_short : 0);
  landlock_ruleset_attr denied{};
  denied.handled_access_fs = write | change_folders;
  const int ruleset = syscall(SYS_landlock_create_ruleset, &denied, sizeof(denied), 0);
  for (const char* devices : {"/dev", "/proc", "/sys"}) {
    allow(ruleset, devices, write);
  }
  allow(ruleset, given.own_files, write | change_folders);
  for (const std::string& path : given.shared) {
    allow(ruleset, path, write | change_folders);
  }
  for (const std::string& path : given.pipes) {
    allow(ruleset, path, write);
  }
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      syscall(SYS_landlock_restrict_self, ruleset, 0) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot keep it from your files");
  }
  close(ruleset);
}

}  // namespace clperf::trace
