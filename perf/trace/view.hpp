#pragma once

#include <sys/stat.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "file_log.hpp"
#include "rules.hpp"

namespace clperf::trace {

/// A name in the program's view. The path of the root is empty.
struct node {
  std::string path;
  std::shared_ptr<const node> parent;
  /// Where it really is. A folder of the user's stays that, whatever the program puts into it.
  std::string real;
  struct stat found {};  ///< Of `real`; all zero if there is nothing.
  int error = 0;         ///< Why it could not be looked at.

  bool own = false;      ///< The program's own place has it.
  bool below = false;    ///< `real` is the user's, or a copy of that.
  bool hidden = false;   ///< It seems absent, whatever is really there.
  bool live = false;     ///< Copies do not count here.
  bool as_kept = false;  ///< The real one has not changed since its copy was made.
  bool shared = false;   ///< It is really written.
  bool kernel = false;   ///< It is in /proc or /sys, and left to the kernel.

  // Where a folder's entries come from, after the program's own place.
  std::vector<std::string> copies;
  bool shows_live = false;

  [[nodiscard]] bool exists() const { return found.st_mode != 0; }
  [[nodiscard]] bool is_folder() const { return S_ISDIR(found.st_mode); }
  [[nodiscard]] bool is_link() const { return S_ISLNK(found.st_mode); }
  [[nodiscard]] bool is_file() const { return S_ISREG(found.st_mode); }
  [[nodiscard]] std::string name() const { return path.empty() ? "/" : path; }
};
using node_ptr = std::shared_ptr<const node>;

/// Where a path leads. Unless there is an error, `last` is set, and may be a name that is free.
struct lookup {
  int error = 0;
  node_ptr last;
  bool plain = true;      ///< The kernel would find the same by itself.
  bool slash = false;     ///< The path ends with one.
  int dots = 0;           ///< Its last name is "." or "..".
  bool forsaken = false;  ///< A descriptor's link to a file that is there, but not in the view.

  /// For a call that needs something to be there.
  [[nodiscard]] int error_if_absent() const;
};

/// Whether a link at the end of a path is followed.
enum class follow { always, before_slash, never };

/// The one file system that a program sees: what it has written, over the copies of its day, over
/// the real files. Every path is walked here name by name, as the kernel would, so links, `..` and
/// /proc/self/cwd lead nowhere else.
class view {
 public:
  view(const rules& given, file_log& log);

  /// `start` is the real folder that a relative path begins in.
  lookup resolve(pid_t thread, const std::string& start, const std::string& typed, follow links);
  /// A folder's entries, in the order of the real one.
  std::vector<node_ptr> entries(const node_ptr& folder);
  /// What the program calls a real path; nothing if it has deleted that.
  [[nodiscard]] std::optional<std::string> name_of(const std::string& real) const;
  /// The file that has its contents, which count as read.
  std::string contents_of(const node& file);
  /// The same, for a copy that the program may only append to, or change the mode of.
  std::string borrow(const node& file);
  /// What was borrowed at or below this path counts as read after all.
  void settle(const std::string& path);
  /// Logs the use of what is the user's.
  void note(const std::string& kind, const node& used);

  /// From now on, only the program's own place counts for this path.
  void cover(const node& gone);
  /// What the program has open of the user's follows a change of name. An empty `to` deletes.
  void rename(const std::string& from, const std::string& to, bool exchange = false);
  /// From now on the real file counts, since the program writes that.
  void uncover(const std::string& path);
  /// After any change to a folder.
  void forget() { folders_.clear(); }

 private:
  struct walk;
  node_ptr root();
  node_ptr child(const node_ptr& folder, const std::string& name, pid_t thread);
  bool is_as_kept(node& found) const;
  void look_below(node& found, const std::string& name) const;
  node_ptr folder_at(const std::string& path, pid_t thread);
  void step(walk& state, const std::string& name, follow links);
  void follow_link(walk& state, const node_ptr& link);

  const rules& rules_;
  file_log& log_;
  rules::paths live_, covered_, on_the_way_;
  std::unordered_map<std::string, std::string> names_;
  std::unordered_map<std::string, node_ptr> folders_;
  std::map<std::string, node> borrowed_;
};

/// /proc/self means the thread, where the tracer is to look.
std::string as_seen_by(pid_t thread, const std::string& path);
/// Empty if there is no such link.
std::string read_link(const std::string& path);

}  // namespace clperf::trace
