#include "system_calls.hpp"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/ioctl.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <vector>

namespace clperf::trace {
namespace {

#ifdef __x86_64__
constexpr unsigned own_architecture = AUDIT_ARCH_X86_64;
#else
constexpr unsigned own_architecture = AUDIT_ARCH_AARCH64;
#endif

// Linux adds no more calls below this number, so what is known of those is whole.
constexpr unsigned first_new_call = 424;
constexpr long clone3_call = 435, fchmodat2_call = 452;

constexpr file_call table[] = {
#ifdef __x86_64__
    {SYS_open, use::open, 0, none, 1},
    {SYS_creat, use::open, 0},
    {SYS_stat, use::stat, 0},
    {SYS_lstat, use::stat, 0, none, none, false},
    {SYS_access, use::access, 0},
    {SYS_readlink, use::read_link, 0, none, none, false},
    {SYS_mkdir, use::make, 0},
    {SYS_mknod, use::make, 0},
    {SYS_symlink, use::make, 1},
    {SYS_unlink, use::remove, 0},
    {SYS_rmdir, use::remove_folder, 0},
    {SYS_rename, use::rename, 0},
    {SYS_link, use::link, 0},
    {SYS_chmod, use::alter, 0},
    {SYS_chown, use::alter, 0},
    {SYS_lchown, use::alter, 0, none, none, false},
    {SYS_utime, use::alter, 0},
    {SYS_utimes, use::alter, 0},
    {SYS_futimesat, use::alter, 1, 0},
#endif
    {SYS_openat, use::open, 1, 0, 2},
    {SYS_newfstatat, use::stat, 1, 0, 3},
    {SYS_statx, use::statx, 1, 0, 2},
    {SYS_faccessat, use::access, 1, 0},
    {SYS_faccessat2, use::access, 1, 0, 3},
    {SYS_readlinkat, use::read_link, 1, 0, none, false},
    {SYS_getdents64, use::list, none, 0},
    {SYS_getcwd, use::current_folder, none},
    {SYS_chdir, use::look, 0},
    {SYS_fchdir, use::enter, none},
    {SYS_statfs, use::look, 0},
    {SYS_inotify_add_watch, use::look, 1},
    {SYS_getxattr, use::look, 0},
    {SYS_lgetxattr, use::look, 0, none, none, false},
    {SYS_listxattr, use::look, 0},
    {SYS_llistxattr, use::look, 0, none, none, false},
    {SYS_execve, use::run, 0},
    {SYS_execveat, use::run, 1, 0, 4},
    {SYS_mkdirat, use::make, 1, 0},
    {SYS_mknodat, use::make, 1, 0},
    {SYS_symlinkat, use::make, 2, 1},
    {SYS_unlinkat, use::remove, 1, 0, 2},
    {SYS_renameat, use::rename, 1, 0},
    {SYS_renameat2, use::rename, 1, 0, 4},
    {SYS_linkat, use::link, 1, 0, 4},
    {SYS_truncate, use::resize, 0},
    {SYS_fchmodat, use::alter, 1, 0},
    {fchmodat2_call, use::alter, 1, 0, 3},
    {SYS_fchownat, use::alter, 1, 0, 4},
    {SYS_utimensat, use::alter, 1, 0, 3},
    {SYS_setxattr, use::alter, 0},
    {SYS_lsetxattr, use::alter, 0, none, none, false},
    {SYS_removexattr, use::alter, 0},
    {SYS_lremovexattr, use::alter, 0, none, none, false},
    {SYS_fchmod, use::alter, none, 0, none, true, SYS_fchmodat},
    {SYS_fchown, use::alter, none, 0, none, true, SYS_fchownat},
    {SYS_fsetxattr, use::alter, none, 0, none, true, SYS_setxattr},
    {SYS_fremovexattr, use::alter, none, 0, none, true, SYS_removexattr},
    {SYS_connect, use::connect, 1},
    {SYS_sendto, use::connect, 4},
    {SYS_bind, use::bind, 1},
};

// These change what paths mean, or reach files without one.
constexpr long around_paths[] = {
#ifdef __x86_64__
    SYS_getdents, SYS_uselib,
#endif
    SYS_mount,    SYS_umount2, SYS_pivot_root, SYS_chroot,       SYS_setns, SYS_open_by_handle_at,
    SYS_swapon,   SYS_acct,    SYS_quotactl,   SYS_fanotify_init};

// These read, set or hand down the processors that a thread may use; see `shared_core`.
constexpr long of_processors[] = {
#ifdef __x86_64__
    SYS_fork,  SYS_vfork,
#endif
    SYS_clone, clone3_call, SYS_sched_getaffinity, SYS_sched_setaffinity};

// Of the new calls, those for processes, futexes and memory. Their numbers are the same everywhere.
constexpr long harmless[] = {424, 434, 436, 440, 441, 444, 445, 446, 447,
                             448, 449, 450, 451, 453, 454, 455, 456, 462};

constexpr unsigned refused(int error) { return SECCOMP_RET_ERRNO | error; }

class filter {
 public:
  void load(std::size_t offset) { add(BPF_LD | BPF_W | BPF_ABS, offset); }
  void load_argument(int index) { load(offsetof(seccomp_data, args) + index * sizeof(__u64)); }
  void end(unsigned outcome) { add(BPF_RET | BPF_K, outcome); }
  void end_if(unsigned test, unsigned value, unsigned outcome) {
    add(BPF_JMP | test | BPF_K, value, 0, 1);
    end(outcome);
  }
  /// `steps` must end in every case.
  template <class Steps>
  void for_call(long number, Steps steps) {
    const std::size_t jump = steps_.size();
    add(BPF_JMP | BPF_JEQ | BPF_K, number);
    steps();
    steps_[jump].jf = steps_.size() - jump - 1;
  }
  void add(unsigned short code, unsigned value, __u8 if_so = 0, __u8 if_not = 0) {
    steps_.push_back({code, if_so, if_not, value});
  }

  bool install() {
    const sock_fprog whole = {static_cast<unsigned short>(steps_.size()), steps_.data()};
    // Without SPEC_ALLOW, kernels before 5.16 restrict speculation in a filtered process, which
    // slows it. Sandboxes that imitate Linux refuse the flag.
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &whole) ==
                0 ||
            syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &whole) == 0);
  }

 private:
  std::vector<sock_filter> steps_;
};

// The C library's fstat is one of these, and follows nearly every open.
void pass_over_fstat(filter& steps, long number, int flags) {
  steps.for_call(number, [&] {
    steps.load_argument(0);
    steps.end_if(BPF_JEQ, AT_FDCWD, SECCOMP_RET_TRACE);
    steps.load_argument(flags);
    steps.end_if(BPF_JSET, AT_EMPTY_PATH, SECCOMP_RET_ALLOW);
    steps.end(SECCOMP_RET_TRACE);
  });
}

// Those of file systems, such as chattr's, change a file that is open only for reading.
void refuse_file_ioctls(filter& steps) {
  steps.for_call(SYS_ioctl, [&] {
    steps.load_argument(1);
    steps.add(BPF_ALU | BPF_AND | BPF_K, _IOC(_IOC_WRITE, _IOC_TYPEMASK, 0, 0));
    for (const unsigned type : {0x66U, 0x58U, 0x76U, 0x94U}) {
      steps.end_if(BPF_JEQ, _IOC(_IOC_WRITE, type, 0, 0), refused(EOPNOTSUPP));
    }
    steps.end(SECCOMP_RET_ALLOW);
  });
}

}  // namespace

const file_call* find_call(long number) {
  const auto* found = std::ranges::find(table, number, &file_call::number);
  return found == std::end(table) ? nullptr : found;
}

bool makes_folder(long number) {
#ifdef __x86_64__
  return number == SYS_mkdirat || number == SYS_mkdir;
#else
  return number == SYS_mkdirat;
#endif
}

bool may_move_threads(long number) {
  constexpr use moving[] = {use::enter, use::rename, use::remove, use::remove_folder};
  const file_call* known = find_call(number);
  return known == nullptr || number == SYS_chdir || std::ranges::count(moving, known->use) != 0;
}

bool filter_calls(bool is_private) {
  filter steps;
  steps.load(offsetof(seccomp_data, arch));
  steps.add(BPF_JMP | BPF_JEQ | BPF_K, own_architecture, 1, 0);
  steps.end(SECCOMP_RET_TRACE | foreign_call);
  steps.load(offsetof(seccomp_data, nr));
  pass_over_fstat(steps, SYS_newfstatat, 3);
  pass_over_fstat(steps, SYS_statx, 2);
  steps.for_call(SYS_sendto, [&] {
    // Most have no address.
    steps.load_argument(5);
    steps.end_if(BPF_JEQ, 0, SECCOMP_RET_ALLOW);
    steps.end(SECCOMP_RET_TRACE);
  });
  if (is_private) {
    refuse_file_ioctls(steps);
  }
  for (const file_call& each : table) {
    steps.end_if(BPF_JEQ, each.number, SECCOMP_RET_TRACE);
  }
  for (const long number : around_paths) {
    steps.end_if(BPF_JEQ, number, is_private ? refused(EPERM) : SECCOMP_RET_TRACE | changes_paths);
  }
  for (const long number : of_processors) {
    steps.end_if(BPF_JEQ, number, SECCOMP_RET_TRACE | shows_processors);
  }
  for (const long number : harmless) {
    steps.end_if(BPF_JEQ, number, SECCOMP_RET_ALLOW);
  }
  steps.end_if(BPF_JGE, first_new_call, refused(ENOSYS));
  steps.end(SECCOMP_RET_ALLOW);
  return steps.install();
}

}  // namespace clperf::trace
