#pragma once

#include <sys/stat.h>

#include <string>
#include <unordered_set>

namespace clperf::trace {

inline long nanoseconds(timespec time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

/// An entry has three fields, each of which ends with a null byte: a kind, a path, and for what
/// exists its mode, size, and times of modification and of change. An empty log means that nothing
/// was traced.
///
///   read, update    its contents were opened to read, or to read and write
///   look, entry     only its name was used, or was found in a listing
///   list            a folder was listed
///   absent          it was looked for and not found
///   write, private  it was changed: really, or in the program's own place
///   moved           the program was shown something else than is really there
///   connect, bind   a socket's address
///   unseen          not a path, but a reason why the log is not whole
class file_log {
 public:
  explicit file_log(const std::string& file);

  [[nodiscard]] bool is_wanted() const { return file_ >= 0; }
  void note(const std::string& kind, const std::string& path, const struct stat* found = nullptr);

 private:
  int file_ = -1;
  std::unordered_set<std::string> logged_;
};

}  // namespace clperf::trace
