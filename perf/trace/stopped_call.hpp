#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <cstddef>
#include <cstdint>
#include <string>

namespace clperf::trace {

/// A thread that has stopped at the start of a system call.
class stopped_call {
 public:
  explicit stopped_call(pid_t thread);

  [[nodiscard]] long number() const;
  [[nodiscard]] std::uint64_t argument(int index) const;
  /// Up to `count` bytes of the thread's memory.
  [[nodiscard]] std::string bytes_at(std::uint64_t address, std::size_t count) const;
  [[nodiscard]] std::string text_at(std::uint64_t address) const;
  /// Where a descriptor points. AT_FDCWD stands for the current folder.
  [[nodiscard]] std::string folder(int descriptor) const;

  void replace(int index, std::uint64_t value);
  /// The text goes below the thread's stack. False if there is no memory there.
  bool replace(int index, const std::string& text);
  [[nodiscard]] bool changed() const { return changed_; }
  /// At the end of the call: programs rely on finding their registers and memory as they were.
  void undo() const;

 private:
  pid_t thread_;
  user_regs_struct original_{};
  user_regs_struct current_{};
  std::string displaced_;  ///< What the texts have overwritten.
  bool changed_ = false;
};

}  // namespace clperf::trace
