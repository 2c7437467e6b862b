#include "case/known_outputs.hpp"

#include <fmt/core.h>
#include <sys/file.h>

#include <atomic>
#include <fstream>

#include "clperf/input.hpp"
#include "host/wide_vectors.hpp"

namespace clperf {
namespace {

// A sum over words, each scrambled together with its place, so that ranges can come in any order.
std::uint64_t digest_of(const any_buffer& output) {
  using word = std::uint64_t;
  const std::size_t words = output.bytes() / sizeof(word);
  const auto term = [](word value, std::size_t place) { return scramble(value ^ scramble(place)); };
  word tail = 0;
  if (const std::size_t rest = output.bytes() % sizeof(word); rest > 0) {
    output.storage().read(words * sizeof(word), &tail, rest);
  }
  std::atomic<word> sum = term(tail, words);
  const auto add = [&](const void* elements, std::size_t begin, std::size_t end) {
    sum += with_wide_vectors([=] {
      word own = 0;
#pragma omp simd reduction(+ : own)
      for (std::size_t i = begin; i < end; ++i) {
        own += term(static_cast<const word*>(elements)[i - begin], i);
      }
      return own;
    });
  };
  if (words > 0) {
    output.as(type_of<word>, words).read_ranges(add);
  }
  return sum;
}

// Without the lock, a process at worst checks what another is checking too.
std::shared_ptr<std::FILE> locked(const std::string& path, int kind) {
  std::FILE* file = std::fopen(path.c_str(), "ae");
  if (file == nullptr) {
    return nullptr;
  }
  flock(fileno(file), kind);
  return {file, std::fclose};
}

}  // namespace

known_outputs::known_outputs(std::string file, std::string inputs, bool is_first)
    : file_(std::move(file)),
      inputs_(std::move(inputs)),
      is_first_(is_first),
      lock_(is_first ? locked(file_, LOCK_SH) : nullptr) {}

void known_outputs::verify(const any_buffer& output, const std::function<void()>& check) {
  if (file_.empty()) {
    check();
    return;
  }
  const std::string line = fmt::format("{}, check {}: {} bytes, {:016x}", inputs_, ++checks_,
                                       output.bytes(), digest_of(output));
  if (!is_first_) {
    locked(file_, LOCK_EX);
  }
  std::ifstream known(file_);
  for (std::string each; !is_first_ && std::getline(known, each);) {
    if (each == line) {
      return;
    }
  }
  check();
  if (is_first_) {
    std::ofstream(file_, std::ios::app) << line << '\n';
  }
}

}  // namespace clperf
