#include "ledger.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>

#include "body_mark.hpp"
#include "driver.hpp"

namespace clperf::layer {
namespace {

// Each is opened anew for every use, since a program may close descriptors that it does not know.
struct channels {
  std::string journal, pauses, turns;
};

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::uint64_t read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * std::uint64_t{1'000'000'000} + time.tv_nsec;
}

std::int64_t work_of_other_threads() {
  return read_clock(CLOCK_PROCESS_CPUTIME_ID) - read_clock(CLOCK_THREAD_CPUTIME_ID);
}

bool append(const std::string& path, std::string_view bytes) {
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  const bool whole =
      TEMP_FAILURE_RETRY(write(file, bytes.data(), bytes.size())) == std::ssize(bytes);
  close(file);
  return whole;
}

void wait_for_turn() {
  const std::uint64_t began = now();
  const std::int64_t work_before = work_of_other_threads();
  const int turns = open(lasting<channels>().turns.c_str(), O_RDONLY | O_CLOEXEC);
  if (char go = 0; turns >= 0 && append(lasting<channels>().pauses, ".")) {
    TEMP_FAILURE_RETRY(read(turns, &go, 1));
  }
  close(turns);
  // What another thread got done meanwhile is the program's time all the same.
  const std::int64_t worked = std::max<std::int64_t>(work_of_other_threads() - work_before, 0);
  book->paused_ns += std::max<std::int64_t>(now() - began - worked, 0);
}

}  // namespace

bool open_ledger() {
  const int file = open(variable(ledger_variable).c_str(), O_RDWR | O_CLOEXEC);
  struct stat found {};
  if (fstat(file, &found) == 0 && found.st_size >= static_cast<off_t>(sizeof(ledger))) {
    void* memory = mmap(nullptr, found.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    book = memory == MAP_FAILED ? nullptr : static_cast<ledger*>(memory);
  }
  close(file);
  lasting<channels>() = {variable("CLPERF_JOURNAL"), variable("CLPERF_PAUSES"),
                         variable("CLPERF_TURNS")};
  return book != nullptr;
}

void tell(const json& entry) { append(lasting<channels>().journal, entry.text() + '\n'); }

void tell_failure(const char* call, std::int32_t status, const std::string& detail) {
  // A program that tunes itself may fail without end.
  constexpr std::uint64_t most_told = 200;
  constexpr std::size_t longest_detail = 2000;
  if (book->failures++ < most_told) {
    tell(json()
             .add("failed", std::string(call))
             .add("status", std::to_string(status))
             .add("detail", detail.substr(0, longest_detail)));
  }
}

std::uint64_t new_row(json description) {
  const std::uint64_t number = first_kernel_row + book->kernel_rows++;
  if (number >= ledger::most_rows) {
    return launches;
  }
  tell(description.add("row", number));
  return number;
}

void add_span(span bar) {
  if (const std::uint64_t place = book->spans++; place < book->most_spans) {
    bar.process = getpid();
    book->first_span()[place] = bar;
  }
}

std::uint64_t now() { return read_clock(CLOCK_MONOTONIC); }

void wait_to_be_ended() {
  append(lasting<channels>().pauses, "!");
  for (;;) {
    pause();
  }
}

// Work that the device did during a pause would cost the program nothing.
void end_turn_if_due(std::uint64_t time) {
  std::uint64_t due = book->turn_ends_at;
  if (due != 0 && time >= due && book->unfinished == 0 &&
      book->turn_ends_at.compare_exchange_strong(due, 0)) {
    wait_for_turn();
  }
}

}  // namespace clperf::layer
