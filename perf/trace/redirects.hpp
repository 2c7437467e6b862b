#pragma once

#include <set>
#include <string>
#include <vector>

namespace clperf::trace {

/// A rule's three fields each end with a null byte in its file.
struct rule {
  std::string kind, path, copy;
};

std::vector<rule> read_rules(const std::string& file);

bool is_within(const std::string& path, const std::string& folder);

/// Makes old code read the files of its own day. Paths are absolute and have no `..` in them.
class redirects {
 public:
  /// It takes these rules:
  ///   overlay FOLDER COPY   a file that COPY has is read there, in place of the one in FOLDER
  ///   mirror  ""     COPY   the same for the root; and what COPY lacks is looked for outside it
  ///   absent  FILE   ""     FILE seems not to exist
  ///   origin  FOLDER COPY   what COPY lacks is looked for in FOLDER, which it is a checkout of
  explicit redirects(const std::vector<rule>& rules);

  [[nodiscard]] std::string for_reading(const std::string& path) const;
  /// Copies are never written. From then on, the program reads what it wrote.
  std::string for_writing(const std::string& path);
  [[nodiscard]] bool is_copy(const std::string& path) const;
  [[nodiscard]] std::string outside_mirror(const std::string& path) const;

 private:
  struct overlay {
    std::string folder;
    std::string copy;
  };

  std::vector<overlay> overlays_, origins_;
  std::string mirror_;
  std::set<std::string> absent_;
  std::set<std::string> written_;
};

}  // namespace clperf::trace
