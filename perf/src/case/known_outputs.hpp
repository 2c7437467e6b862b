#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <string>

#include "clperf/buffer.hpp"

namespace clperf {

/// The processes of one verdict have the same inputs, and mostly give the same bytes. Working out
/// every element on the host takes longer than a GPU's trials, so the process that proves the work
/// does that and notes a digest, and the others do it only if their digests differ.
class known_outputs {
 public:
  /// Every check runs.
  known_outputs() = default;
  /// The processes share `file`. `inputs` names all that the right answer depends on. As long as
  /// the first one lives, the others wait with their digests.
  known_outputs(std::string file, std::string inputs, bool is_first);

  /// `check` throws if the output is wrong.
  void verify(const any_buffer& output, const std::function<void()>& check);

 private:
  std::string file_, inputs_;
  bool is_first_ = false;
  int checks_ = 0;
  std::shared_ptr<std::FILE> lock_;
};

}  // namespace clperf
