#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace clperf::trace {

/// Memory that the tracer has had a thread map, for the paths that it is given. Its stack may have
/// no room below it.
struct scratch {
  std::uint64_t address = 0;
  std::size_t size = 0;
};

/// A thread that has stopped at the start of a system call. Changes take effect in `go_ahead`.
class stopped_call {
 public:
  /// `current_folder` remembers the thread's from call to call, and is empty if that is not known.
  stopped_call(pid_t thread, std::string& current_folder);

  [[nodiscard]] pid_t thread() const { return thread_; }
  [[nodiscard]] long number() const;
  [[nodiscard]] std::uint64_t argument(int index) const;
  /// Up to `count` bytes of the thread's memory.
  [[nodiscard]] std::string bytes_at(std::uint64_t address, std::size_t count) const;
  [[nodiscard]] std::optional<std::string> text_at(std::uint64_t address) const;
  [[nodiscard]] bool write(std::uint64_t address, const std::string& bytes) const;
  /// Where a descriptor points. AT_FDCWD stands for the current folder.
  [[nodiscard]] std::string folder(int descriptor) const;

  void replace(int index, std::uint64_t value);
  void replace(int index, const std::string& text) { texts_[index] = text; }
  /// The argument becomes an array of these words, and then of those that `rest` points to.
  void replace(int index, std::vector<std::string> words, std::vector<std::uint64_t> rest);
  /// Another call is made. If there is an `outcome`, it makes the program's result of that one's.
  void become(long number, std::function<long(long)> outcome = {});
  /// No call is made.
  void answer(long result) { answer_ = result; }

  /// Whether the thread has to stop again, for `finish`.
  bool go_ahead(scratch& room);
  /// Puts the registers back, which programs rely on. False if the call has yet to be made.
  bool finish();

 private:
  bool place_texts(scratch& room);
  void ask_for_room(scratch& room, std::size_t size);

  pid_t thread_;
  std::string* current_folder_;
  user_regs_struct original_{}, current_{};
  std::optional<long> number_, answer_;
  std::function<long(long)> outcome_;
  std::map<int, std::string> texts_;
  int words_index_ = 0;
  std::vector<std::string> words_;
  std::vector<std::uint64_t> other_words_;
  bool changed_ = false, repeats_ = false;
};

}  // namespace clperf::trace
