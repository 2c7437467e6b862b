#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "redirects.hpp"

namespace clperf::trace {

/// Sends whatever a program writes to a folder of its own, while it goes on seeing one file
/// system. A file is copied there when it is first changed, and what is deleted only seems gone.
class private_files {
 public:
  /// Of the rules that `redirects` describes, it takes these:
  ///   private ""    FOLDER  files go to FOLDER/files, under their whole path
  ///   shared  PART  ""      except where the path holds PART, as a driver's cache does
  explicit private_files(const std::vector<rule>& rules);

  [[nodiscard]] bool takes(const std::string& path) const;
  /// A path that the program got from a descriptor or its current folder may lie in ours.
  [[nodiscard]] std::string as_program_sees(const std::string& path) const;

  /// What stands for `path`, if the program has written or deleted it.
  std::optional<std::string> changed(const std::string& path);
  /// A folder of names to list in place of `seen`, if the program has changed what that holds.
  std::optional<std::string> listing(const std::string& path, const std::string& seen);

  /// Where to write `path`. `seen` is the file that the program would read, and `seen_folder`
  /// whether it would find the folder.
  std::string for_writing(const std::string& path, const std::string& seen, bool seen_folder,
                          bool keeps_contents);
  void hide(const std::string& path);
  /// Where a link that the program made leads; writing through it must not reach the user's file.
  std::string past_own_links(std::string path);

 private:
  std::string place_of(const std::string& path);
  [[nodiscard]] bool is_hidden(const std::string& place) const;

  std::string files_, listings_;
  std::vector<std::string> shared_;
  std::set<std::string> hidden_;
  std::map<std::string, std::string> real_folders_;
  int listed_ = 0;
};

}  // namespace clperf::trace
