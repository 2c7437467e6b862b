#pragma once

#include <set>
#include <string>
#include <vector>

namespace clperf::trace {

/// Makes old code read the files of its own day. Paths are absolute and have no `..` in them.
class redirects {
 public:
  /// The file holds rules of three fields, each of which ends with a null byte:
  ///   overlay FOLDER COPY   a file that COPY has is read there, in place of the one in FOLDER
  ///   mirror  ""     COPY   the same for the root; and what COPY lacks is looked for outside it
  ///   absent  FILE   ""     FILE seems not to exist
  explicit redirects(const std::string& rules_file);

  [[nodiscard]] std::string for_reading(const std::string& path) const;
  /// Copies are never written. From then on, the program reads what it wrote.
  std::string for_writing(const std::string& path);
  [[nodiscard]] bool is_copy(const std::string& path) const;

 private:
  struct overlay {
    std::string folder;
    std::string copy;
  };

  [[nodiscard]] std::string outside_mirror(const std::string& path) const;

  std::vector<overlay> overlays_;
  std::string mirror_;
  std::set<std::string> absent_;
  std::set<std::string> written_;
};

}  // namespace clperf::trace
