#pragma once

#include <string>

#include "view.hpp"

namespace clperf::trace {

/// Makes a program's changes in a folder of its own. A file is copied there when it is first
/// changed, and what is deleted only seems gone.
///
/// Each function returns the error that the program's call is to end with, or 0. A copy that cannot
/// be made throws, since the program must not take the blame.
class private_files {
 public:
  private_files(const rules& given, view& seen, file_log& log)
      : rules_(given), view_(seen), log_(log) {}

  [[nodiscard]] std::string place_of(const node& file) const;
  /// Whether its permissions allow that, as for `access`.
  [[nodiscard]] int may(int how, const node& file) const;

  /// Before a name is made in `folder`.
  int open_folder(const node& folder);
  /// Before `file` is changed. Its contents are only borrowed; see `view`.
  void copy(const node& file, bool with_contents);

  int remove(const lookup& name, bool as_folder);
  int rename(const lookup& from, const lookup& to, unsigned flags);
  int link(pid_t thread, const lookup& from, const lookup& to);

 private:
  void copy_all(const node_ptr& top);
  int why_not_renamed(const lookup& from, const lookup& to, unsigned flags);

  const rules& rules_;
  view& view_;
  file_log& log_;
};

}  // namespace clperf::trace
