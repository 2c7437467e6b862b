#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "listings.hpp"
#include "private_files.hpp"
#include "stopped_call.hpp"
#include "system_calls.hpp"
#include "view.hpp"

namespace clperf::trace {

/// Makes each system call that names a file act on the program's view, and logs it.
class file_watch {
 public:
  file_watch(const rules& given, file_log& log);

  void inspect(stopped_call& call);
  /// Whether the last call was about /proc or /sys.
  [[nodiscard]] bool asked_the_kernel() const { return asked_the_kernel_; }
  /// After a program has started, which it may have by a descriptor.
  void note_program(pid_t thread);
  /// Once the program has ended; see `rules::outputs`.
  void link_outputs();

 private:
  /// A path in a call, and where it leads.
  struct operand : lookup {
    int index = none;
    std::string typed;
    bool by_descriptor = false;
  };

  operand find(const stopped_call& call, int path, int folder, follow links, bool may_be_empty);
  [[nodiscard]] bool is_private(const node& file) const;
  void lead(stopped_call& call, const operand& name, const std::string& real);
  bool refuse(stopped_call& call, const operand& name, int error);
  void write_really(stopped_call& call, const operand& name);

  void open(stopped_call& call, const file_call& kind, std::uint64_t flags);
  void open_to_write(stopped_call& call, const operand& name, std::uint64_t flags);
  void look(stopped_call& call, const file_call& kind, const operand& name);
  void describe(stopped_call& call, const file_call& kind, const node& file);
  void list(stopped_call& call);
  void run(stopped_call& call, const operand& name);
  std::optional<std::string> make(stopped_call& call, const operand& name);
  void alter(stopped_call& call, const file_call& kind, const operand& name);
  void remove(stopped_call& call, const operand& name, bool as_folder);
  void give_name(stopped_call& call, const file_call& kind, std::uint64_t flags);
  void use_socket(stopped_call& call, const file_call& kind);
  void tell_folder(stopped_call& call);

  const rules& rules_;
  file_log& log_;
  view view_;
  private_files private_;
  listings listings_;
  bool asked_the_kernel_ = false;
  /// Each folder's time of change when its entries were last logged.
  std::unordered_map<std::string, long> logged_listings_;
};

}  // namespace clperf::trace
