#include "file_log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace clperf::trace {

file_log::file_log(const std::string& file) {
  if (file != "/dev/null") {
    file_ = open(file.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  }
}

void file_log::note(const std::string& kind, const std::string& path, const struct stat* found) {
  if (!is_wanted()) {
    return;
  }
  const auto [entry, is_new] = logged_.insert(kind + '\0' + path + '\0');
  if (!is_new) {
    return;
  }
  std::string text = *entry;
  if (found != nullptr) {
    for (const long number : {static_cast<long>(found->st_mode), found->st_size,
                              nanoseconds(found->st_mtim), nanoseconds(found->st_ctim)}) {
      text += std::to_string(number) + ' ';
    }
  }
  // A log with a hole would pass for a whole one.
  if (write(file_, text.c_str(), text.size() + 1) <= std::ssize(text)) {
    throw std::system_error(errno, std::generic_category(), "cannot note the files that it uses");
  }
}

}  // namespace clperf::trace
