#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace clperf::trace {

/// What a program is to see, and where it may write. In the file, a rule is a kind and two paths,
/// each of which ends with a null byte. Paths are absolute and go through no link.
struct rules {
  explicit rules(const std::string& file) { read(file); }

  struct folder_and_copy {
    std::string folder, copy;
  };
  using paths = std::unordered_set<std::string>;

  /// `overlay FOLDER COPY`: what COPY has is seen in FOLDER, in place of what is there.
  std::vector<folder_and_copy> overlays;
  /// `mirror FOLDER COPY`: an overlay whose own path is only another name of FOLDER.
  std::vector<folder_and_copy> mirrors;
  /// `closed PATH`: this folder of a copy is whole, so nothing else shows through it.
  paths closed;
  /// `absent PATH`: this real file, or this file of a copy, is not seen.
  paths absent;
  /// `unread PATH`: this file of a copy has a size, a mode and a time, but no contents.
  paths unread;
  /// `as-kept PATH TIME`: while the real file has this time of change, it serves for its copy. That
  /// spares the program a second stop.
  std::unordered_map<std::string, long> as_kept;
  /// `read-only COPY`: its files were kept without their modes.
  std::vector<std::string> read_only;
  /// `live PATH`: no copy stands for this, or for anything in it.
  paths live;
  /// `private FOLDER`: whatever is written goes there, under its whole path. Empty if nothing does.
  std::string own_files;
  /// `shared PATH`: except in here.
  paths shared;
  /// `pipe PATH`: a named pipe of the user's, which may be written.
  paths pipes;
  /// `output PATH LINK`: at the end LINK leads to what PATH holds, and LINK.own to PATH itself, if
  /// the program wrote it.
  std::vector<folder_and_copy> outputs;

 private:
  /// `include FILE` has more rules.
  void read(const std::string& file);
};

bool is_within(const std::string& path, const std::string& folder);

}  // namespace clperf::trace
