#pragma once

namespace clperf {

/// Copies the code of the program, of its own libraries and of its compiled kernels onto new pages
/// at the same addresses. Code that the system does not let move stays where it is.
///
/// All processes of a program otherwise run from the same physical pages, those of its file in the
/// page cache. On a CPU these can make one of two identical files 20% slower, and no number of
/// processes averages that out.
void move_code_to_private_pages();

}  // namespace clperf
