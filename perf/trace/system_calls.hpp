#pragma once

namespace clperf::trace {

/// What a system call does with the file that it is given.
enum class use {
  open,
  stat,
  statx,
  access,
  look,  ///< Asks something else of it.
  read_link,
  list,
  run,
  make,
  alter,  ///< Changes its attributes.
  resize,
  remove,
  remove_folder,
  rename,
  link,
  connect,
  bind,
  current_folder,
  enter  ///< Makes a descriptor's folder the current one.
};

inline constexpr int none = -1;

/// Where a system call has what, by the numbers of its arguments. A second path follows the first.
struct file_call {
  long number;
  trace::use use;
  int path;           ///< With none, `folder` is a descriptor of the file itself.
  int folder = none;  ///< The descriptor that a relative path starts from.
  int flags = none;
  bool follows = true;    ///< Whether it follows a link at the end, unless the flags forbid it.
  long with_path = none;  ///< For one that takes a descriptor: the call that takes a path.
};

const file_call* find_call(long number);
bool makes_folder(long number);
/// Whether the path of some thread's current folder may be another after this call.
bool may_move_threads(long number);

/// Sorts the system calls of this process and all that it starts into three kinds. Those of the
/// table stop for the tracer. Those that cannot reach a file by themselves go ahead, which keeps
/// the tracer out of the timed work. The kernel refuses the rest, such as io_uring and whatever a
/// later Linux adds, and a program then does without, as on an older one.
bool filter_calls(bool is_private);

/// What the tracer is told of a call that is not in the table.
enum remark : unsigned { foreign_call = 1, changes_paths, shows_processors };

}  // namespace clperf::trace
