#include "stopped_call.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <filesystem>

namespace clperf::trace {
namespace {

// A function may keep data this far below the stack pointer.
constexpr std::uint64_t red_zone_bytes = 128;
constexpr std::size_t smallest_page = 4096;
constexpr int most_arguments = 4;

#ifdef __x86_64__
auto& slot(auto& registers, int index) {
  return index == 0   ? registers.rdi
         : index == 1 ? registers.rsi
         : index == 2 ? registers.rdx
                      : registers.r10;
}
long number_in(const user_regs_struct& registers) { return registers.orig_rax; }
std::uint64_t stack_in(const user_regs_struct& registers) { return registers.rsp; }
constexpr int first_preserved = 0;
#else
auto& slot(auto& registers, int index) { return registers.regs[index]; }
long number_in(const user_regs_struct& registers) { return registers.regs[8]; }
std::uint64_t stack_in(const user_regs_struct& registers) { return registers.sp; }
// The first argument's register takes the result.
constexpr int first_preserved = 1;
#endif

void transfer(__ptrace_request way, pid_t thread, user_regs_struct& registers) {
  iovec span = {&registers, sizeof(registers)};
  ptrace(way, thread, NT_PRSTATUS, &span);
}

bool write_to(pid_t thread, std::uint64_t address, std::string bytes) {
  const iovec here = {bytes.data(), bytes.size()};
  const iovec there = {std::bit_cast<void*>(address), bytes.size()};
  return process_vm_writev(thread, &here, 1, &there, 1, 0) == std::ssize(bytes);
}

}  // namespace

stopped_call::stopped_call(pid_t thread) : thread_(thread) {
  transfer(PTRACE_GETREGSET, thread, original_);
  current_ = original_;
}

long stopped_call::number() const { return number_in(original_); }

std::uint64_t stopped_call::argument(int index) const { return slot(original_, index); }

std::string stopped_call::bytes_at(std::uint64_t address, std::size_t count) const {
  std::string bytes(count, '\0');
  const iovec here = {bytes.data(), count};
  const iovec there = {std::bit_cast<void*>(address), count};
  bytes.resize(std::max<ssize_t>(process_vm_readv(thread_, &here, 1, &there, 1, 0), 0));
  return bytes;
}

std::string stopped_call::text_at(std::uint64_t address) const {
  // The page after the text's end may not be there.
  std::string text = bytes_at(address, smallest_page - address % smallest_page);
  if (text.find('\0') == std::string::npos) {
    text += bytes_at(address + text.size(), PATH_MAX);
  }
  return text.substr(0, text.find('\0'));
}

std::string stopped_call::folder(int descriptor) const {
  const std::string link = descriptor == AT_FDCWD ? "/cwd" : "/fd/" + std::to_string(descriptor);
  std::error_code gone;
  return std::filesystem::read_symlink("/proc/" + std::to_string(thread_) + link, gone);
}

void stopped_call::replace(int index, std::uint64_t value) {
  slot(current_, index) = value;
  transfer(PTRACE_SETREGSET, thread_, current_);
  changed_ = true;
}

bool stopped_call::replace(int index, const std::string& text) {
  const std::size_t count = text.size() + 1;
  const std::uint64_t address = stack_in(original_) - red_zone_bytes - displaced_.size() - count;
  const std::string before = bytes_at(address, count);
  if (before.size() != count || !write_to(thread_, address, text + '\0')) {
    return false;
  }
  displaced_.insert(0, before);
  replace(index, address);
  return true;
}

void stopped_call::undo() const {
  write_to(thread_, stack_in(original_) - red_zone_bytes - displaced_.size(), displaced_);
  user_regs_struct now{};
  transfer(PTRACE_GETREGSET, thread_, now);
  for (int index = first_preserved; index < most_arguments; ++index) {
    slot(now, index) = slot(original_, index);
  }
  transfer(PTRACE_SETREGSET, thread_, now);
}

}  // namespace clperf::trace
