#include "stopped_call.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <climits>
#include <cstring>

#include "view.hpp"

namespace clperf::trace {
namespace {

constexpr std::size_t smallest_page = 4096, word_bytes = sizeof(long);
constexpr int most_arguments = 6;

#ifdef __x86_64__
auto& slot(auto& registers, int index) {
  const std::array slots = {&registers.rdi, &registers.rsi, &registers.rdx,
                            &registers.r10, &registers.r8,  &registers.r9};
  return *slots[index];
}
long number_in(const user_regs_struct& registers) { return registers.orig_rax; }
auto& result_in(user_regs_struct& registers) { return registers.rax; }
void set_number(pid_t /*thread*/, user_regs_struct& registers, long number) {
  registers.orig_rax = number;
}
void step_back(user_regs_struct& registers) {
  registers.rip -= 2;
  registers.rax = registers.orig_rax;
}
// gVisor stops a thread once more before its call, as Linux did until 4.8. Neither can be asked.
bool is_before_call(pid_t thread, user_regs_struct& registers) {
  char kind = 0;
  return static_cast<long>(registers.rax) == -ENOSYS &&
         (ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof(kind), &kind) < 0 ||
          kind == PTRACE_SYSCALL_INFO_ENTRY);
}
#else
auto& slot(auto& registers, int index) { return registers.regs[index]; }
long number_in(const user_regs_struct& registers) { return registers.regs[8]; }
auto& result_in(user_regs_struct& registers) { return registers.regs[0]; }
void set_number(pid_t thread, user_regs_struct& /*registers*/, int number) {
  iovec span = {&number, sizeof(number)};
  ptrace(PTRACE_SETREGSET, thread, NT_ARM_SYSTEM_CALL, &span);
}
void step_back(user_regs_struct& registers) { registers.pc -= 4; }
bool is_before_call(pid_t /*thread*/, user_regs_struct& registers) {
  return registers.regs[7] == 0;
}
#endif

void transfer(__ptrace_request way, pid_t thread, user_regs_struct& registers) {
  iovec span = {&registers, sizeof(registers)};
  ptrace(way, thread, NT_PRSTATUS, &span);
}

// Some containers allow ptrace, but not the calls that copy more than a word.
bool copies_are_refused() { return errno == EPERM || errno == ENOSYS; }

std::optional<long> word_at(pid_t thread, std::uint64_t address) {
  errno = 0;
  const long word = ptrace(PTRACE_PEEKDATA, thread, address, nullptr);
  return errno == 0 ? std::optional(word) : std::nullopt;
}

}  // namespace

stopped_call::stopped_call(pid_t thread, std::string& current_folder)
    : thread_(thread), current_folder_(&current_folder) {
  transfer(PTRACE_GETREGSET, thread, original_);
  current_ = original_;
}

long stopped_call::number() const { return number_in(original_); }

std::uint64_t stopped_call::argument(int index) const { return slot(original_, index); }

std::string stopped_call::bytes_at(std::uint64_t address, std::size_t count) const {
  std::string bytes(count, '\0');
  const iovec here = {bytes.data(), count};
  const iovec there = {std::bit_cast<void*>(address), count};
  const ssize_t copied = process_vm_readv(thread_, &here, 1, &there, 1, 0);
  const bool by_words = copied < 0 && copies_are_refused();
  bytes.resize(std::max<ssize_t>(copied, 0));
  while (by_words && bytes.size() < count) {
    const std::size_t skipped = (address + bytes.size()) % word_bytes;
    const auto word = word_at(thread_, address + bytes.size() - skipped);
    if (!word) {
      break;
    }
    bytes.append(reinterpret_cast<const char*>(&*word) + skipped,
                 std::min(word_bytes - skipped, count - bytes.size()));
  }
  return bytes;
}

std::optional<std::string> stopped_call::text_at(std::uint64_t address) const {
  // The page after the text's end may not be there.
  constexpr std::size_t piece = smallest_page / 16;
  std::string text;
  while (text.find('\0') == std::string::npos && text.size() < PATH_MAX) {
    const std::uint64_t next = address + text.size();
    const std::string more = bytes_at(next, piece - next % piece);
    if (more.empty()) {
      return std::nullopt;
    }
    text += more;
  }
  return text.substr(0, text.find('\0'));
}

bool stopped_call::write(std::uint64_t address, const std::string& bytes) const {
  const iovec here = {const_cast<char*>(bytes.data()), bytes.size()};
  const iovec there = {std::bit_cast<void*>(address), bytes.size()};
  const ssize_t copied = process_vm_writev(thread_, &here, 1, &there, 1, 0);
  if (copied >= 0 || !copies_are_refused()) {
    return copied == std::ssize(bytes);
  }
  for (std::size_t done = 0; done < bytes.size();) {
    const std::size_t skipped = (address + done) % word_bytes;
    const std::size_t count = std::min(word_bytes - skipped, bytes.size() - done);
    long word = word_at(thread_, address + done - skipped).value_or(0);
    std::memcpy(reinterpret_cast<char*>(&word) + skipped, &bytes[done], count);
    if (ptrace(PTRACE_POKEDATA, thread_, address + done - skipped, word) != 0) {
      return false;
    }
    done += count;
  }
  return true;
}

std::string stopped_call::folder(int descriptor) const {
  if (descriptor != AT_FDCWD) {
    return read_link("/proc/" + std::to_string(thread_) + "/fd/" + std::to_string(descriptor));
  }
  if (current_folder_->empty()) {
    *current_folder_ = read_link("/proc/" + std::to_string(thread_) + "/cwd");
  }
  return *current_folder_;
}

void stopped_call::replace(int index, std::uint64_t value) {
  slot(current_, index) = value;
  changed_ = true;
}

void stopped_call::replace(int index, std::vector<std::string> words,
                           std::vector<std::uint64_t> rest) {
  words_index_ = index;
  words_ = std::move(words);
  other_words_ = std::move(rest);
}

void stopped_call::become(long number, std::function<long(long)> outcome) {
  number_ = number;
  outcome_ = std::move(outcome);
  changed_ = true;
}

// The thread maps memory in place of its call, and then makes that call again.
void stopped_call::ask_for_room(scratch& room, std::size_t size) {
  size = std::max<std::size_t>(size, 2 * PATH_MAX);
  const std::array<std::uint64_t, most_arguments> arguments = {
      0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, ~0ULL, 0};
  for (int index = 0; index < most_arguments; ++index) {
    replace(index, arguments[index]);
  }
  repeats_ = true;
  become(SYS_mmap, [&room, size](long result) {
    room = result < 0 ? room : scratch{static_cast<std::uint64_t>(result), size};
    return result;
  });
}

bool stopped_call::place_texts(scratch& room) {
  std::vector<std::uint64_t> pointers;
  std::string bytes;
  for (const auto& [index, text] : texts_) {
    replace(index, room.address + bytes.size());
    bytes += text + '\0';
  }
  for (const std::string& word : words_) {
    pointers.push_back(room.address + bytes.size());
    bytes += word + '\0';
  }
  if (!words_.empty()) {
    pointers.insert(pointers.end(), other_words_.begin(), other_words_.end());
    pointers.push_back(0);
    bytes.resize(bytes.size() + word_bytes - bytes.size() % word_bytes);
    replace(words_index_, room.address + bytes.size());
    bytes.append(reinterpret_cast<const char*>(pointers.data()), pointers.size() * word_bytes);
  }
  if (bytes.size() > room.size) {
    ask_for_room(room, bytes.size());
    return true;
  }
  return write(room.address, bytes);
}

bool stopped_call::go_ahead(scratch& room) {
  if (!answer_ && !texts_.empty() && !place_texts(room)) {
    // A call that fails is better than one that reaches the user's file.
    answer_ = -EFAULT;
  }
  if (answer_) {
    current_ = original_;
    result_in(current_) = *answer_;
    number_ = -1;
  }
  if (number_) {
    set_number(thread_, current_, *number_);
  }
  if (changed_ || answer_) {
    transfer(PTRACE_SETREGSET, thread_, current_);
  }
  return changed_ && !answer_;
}

bool stopped_call::finish() {
  user_regs_struct now{};
  transfer(PTRACE_GETREGSET, thread_, now);
  if (is_before_call(thread_, now)) {
    return false;
  }
  const long result = outcome_ ? outcome_(result_in(now)) : static_cast<long>(result_in(now));
  now = original_;
  if (repeats_ && result >= 0) {
    step_back(now);
  } else {
    result_in(now) = result;
  }
  transfer(PTRACE_SETREGSET, thread_, now);
  return true;
}

}  // namespace clperf::trace
