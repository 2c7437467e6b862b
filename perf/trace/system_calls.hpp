#pragma once

#include <span>

namespace clperf::trace {

/// What a system call does with the path that it is given.
enum class use {
  open,
  open_how,
  look,
  read_link,  ///< Or asks something else of it.
  write,      ///< Makes or replaces it.
  alter,      ///< Changes its attributes, or gives it another name.
  resize,
  remove,
  move_away,
  connect,
  bind
};

/// Where a system call has a path, by the numbers of its arguments.
struct path_argument {
  long call;
  trace::use use;
  int path;
  int folder = -1;  ///< The descriptor that a relative path starts from, if the call takes one.
};

/// A call with two paths has two entries.
std::span<const path_argument> path_arguments();

/// Makes those calls, in this process and all that it starts, stop for its tracer. Others do not
/// stop, which keeps the tracer out of the timed work.
bool stop_at_paths();

/// What the tracer is told of a call in another instruction set, whose arguments it cannot read.
inline constexpr unsigned foreign_call = 1;

}  // namespace clperf::trace
