#include "system_calls.hpp"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <vector>

namespace clperf::trace {
namespace {

#ifdef __x86_64__
constexpr unsigned own_architecture = AUDIT_ARCH_X86_64;
#else
constexpr unsigned own_architecture = AUDIT_ARCH_AARCH64;
#endif

constexpr path_argument table[] = {
#ifdef __x86_64__
    {SYS_open, use::open, 0},
    {SYS_creat, use::write, 0},
    {SYS_stat, use::look, 0},
    {SYS_lstat, use::look, 0},
    {SYS_access, use::look, 0},
    {SYS_readlink, use::read_link, 0},
    {SYS_mkdir, use::write, 0},
    {SYS_unlink, use::remove, 0},
    {SYS_rmdir, use::remove, 0},
    {SYS_rename, use::move_away, 0},
    {SYS_rename, use::write, 1},
    {SYS_link, use::alter, 0},
    {SYS_link, use::write, 1},
    {SYS_symlink, use::write, 1},
    {SYS_chmod, use::alter, 0},
    {SYS_chown, use::alter, 0},
    {SYS_lchown, use::alter, 0},
    {SYS_utime, use::alter, 0},
    {SYS_utimes, use::alter, 0},
    {SYS_mknod, use::write, 0},
#endif
    {SYS_openat, use::open, 1, 0},
    {SYS_openat2, use::open_how, 1, 0},
    {SYS_newfstatat, use::look, 1, 0},
    {SYS_statx, use::look, 1, 0},
    {SYS_faccessat, use::look, 1, 0},
    {SYS_faccessat2, use::look, 1, 0},
    {SYS_chdir, use::look, 0},
    {SYS_execve, use::look, 0},
    {SYS_execveat, use::look, 1, 0},
    {SYS_readlinkat, use::read_link, 1, 0},
    {SYS_statfs, use::read_link, 0},
    {SYS_getxattr, use::read_link, 0},
    {SYS_lgetxattr, use::read_link, 0},
    {SYS_listxattr, use::read_link, 0},
    {SYS_llistxattr, use::read_link, 0},
    {SYS_setxattr, use::alter, 0},
    {SYS_truncate, use::resize, 0},
    {SYS_mkdirat, use::write, 1, 0},
    {SYS_mknodat, use::write, 1, 0},
    {SYS_fchmodat, use::alter, 1, 0},
    {SYS_fchownat, use::alter, 1, 0},
    {SYS_utimensat, use::alter, 1, 0},
    {SYS_unlinkat, use::remove, 1, 0},
    {SYS_renameat, use::move_away, 1, 0},
    {SYS_renameat, use::write, 3, 2},
    {SYS_renameat2, use::move_away, 1, 0},
    {SYS_renameat2, use::write, 3, 2},
    {SYS_linkat, use::alter, 1, 0},
    {SYS_linkat, use::write, 3, 2},
    {SYS_symlinkat, use::write, 2, 1},
    {SYS_connect, use::connect, 1},
    {SYS_bind, use::bind, 1},
};

}  // namespace

std::span<const path_argument> path_arguments() { return table; }

bool stop_at_paths() {
  std::vector<sock_filter> steps = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, own_architecture, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE | foreign_call),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const path_argument& each : table) {
    steps.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<unsigned>(each.call), 0, 1));
    steps.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE));
  }
  steps.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog filter = {static_cast<unsigned short>(steps.size()), steps.data()};
  // Without SPEC_ALLOW, kernels before 5.16 restrict speculation in a filtered process, which slows
  // it. Sandboxes that imitate Linux refuse the flag.
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter) ==
              0 ||
          syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);
}

}  // namespace clperf::trace
