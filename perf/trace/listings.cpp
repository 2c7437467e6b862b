#include "listings.hpp"

#include <dirent.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>

namespace clperf::trace {
namespace {

std::string record_of(const node& entry, const std::string& name, std::size_t index) {
  constexpr std::size_t alignment = alignof(dirent64);
  dirent64 record{};
  record.d_ino = std::max<ino_t>(entry.found.st_ino, 1);
  record.d_off = index + 1;
  record.d_reclen = (offsetof(dirent64, d_name) + name.size() + alignment) / alignment * alignment;
  record.d_type = IFTODT(entry.found.st_mode);
  name.copy(record.d_name, sizeof(record.d_name) - 1);
  return {reinterpret_cast<const char*>(&record), record.d_reclen};
}

std::vector<std::string> records_of(view& seen, const node_ptr& folder) {
  std::vector records = {record_of(*folder, ".", 0),
                         record_of(folder->parent ? *folder->parent : *folder, "..", 1)};
  for (const node_ptr& entry : seen.entries(folder)) {
    records.push_back(
        record_of(*entry, entry->path.substr(folder->path.size() + 1), records.size()));
  }
  return records;
}

}  // namespace

void listings::answer(stopped_call& call, const node_ptr& folder) {
  const std::size_t room = static_cast<unsigned>(call.argument(2));
  const std::size_t count = std::max<std::size_t>(room / sizeof(dirent64), 1);
  const std::tuple key = {call.thread(), static_cast<int>(call.argument(0)), folder->path};
  const stopped_call asked = call;
  call.replace(1, count);
  call.replace(2, SEEK_CUR);
  call.become(SYS_lseek, [=, this](long end) -> long {
    if (end < 0) {
      return end;
    }
    const std::size_t start = end - count;
    std::vector<std::string>& records = records_[key];
    if (start == 0 || records.empty()) {
      records = records_of(view_, folder);
    }
    std::string bytes;
    for (std::size_t index = start; index < std::min(start + count, records.size()); ++index) {
      bytes += records[index];
    }
    if (bytes.empty()) {
      records_.erase(key);
    }
    if (bytes.size() > room) {
      return -EINVAL;
    }
    return asked.write(asked.argument(1), bytes) ? std::ssize(bytes) : -EFAULT;
  });
}

}  // namespace clperf::trace
