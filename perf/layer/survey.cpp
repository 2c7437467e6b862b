// Chooses the launches that are saved for the model of a card: of each kernel and geometry, the
// first, the second, and then one in every four times as many.
#include "survey.hpp"

#include <map>
#include <set>

#include "capture.hpp"
#include "commands.hpp"

namespace clperf::layer {
namespace {

struct saved_launches {
  std::uint64_t due = 1;
  std::set<std::string> arguments;
};

}  // namespace

void survey(const launch& call, std::uint64_t row) {
  if (!is_counting()) {
    return;
  }
  const std::uint64_t ordinal = book->rows[row].calls + 1;
  std::unique_lock lock(tables);
  saved_launches& earlier = lasting<std::map<std::uint64_t, saved_launches>>()[row];
  if (ordinal < earlier.due) {
    return;
  }
  lock.unlock();
  const kernel_arguments given = arguments_of(call.kernel);
  const std::string said = json().add("all", given.described).add("global", call.global).text();
  lock.lock();
  // A workload's launches need only run up to the last that is saved, so there a repeat is passed
  // over. An application runs anyway, and its data may have changed.
  if (!earlier.arguments.insert(said).second && book->bodies_only != 0) {
    return;
  }
  earlier.due = ordinal == 1 ? 2 : 4 * ordinal;
  lock.unlock();
  capture_inputs(call, given, json().add("kind", row).add("ordinal", ordinal),
                 std::to_string(row) + '-' + std::to_string(ordinal) + '-');
}

}  // namespace clperf::layer
