#include "cli/serve.hpp"

#include <fmt/core.h>

#include <istream>

#include "clperf/errors.hpp"
#include "host/shared_pages.hpp"
#include "support/numbers.hpp"
#include "support/text.hpp"

namespace clperf {

void send_line(std::FILE* replies, const std::string& line) {
  fmt::print(replies, "{}\n", line);
  std::fflush(replies);
}

void serve(perf_timer& timer, trial_plan& plan, std::istream& requests, std::FILE* replies) {
  const std::string set_batch = "batch ";
  const std::string share = "share ";
  std::optional<shared_pages> shared;

  for (std::string line; std::getline(requests, line);) {
    const std::string request = lower_case(trimmed(line));
    if (request == "end") {
      break;
    }
    if (request == "trial" || request.empty()) {
      timer.run_trial(plan);
    } else if (request == "warm") {
      timer.run_untimed(plan);
    } else if (request.starts_with(set_batch)) {
      plan.batch = parse_repeats(request.substr(set_batch.size()), "batch");
    } else if (request.starts_with(share)) {
      shared.emplace(trimmed(trimmed(line).substr(share.size())));
    } else if (request == "unshare") {
      shared.reset();
    } else {
      throw usage_error(fmt::format(
          "unknown request \"{:.40}\"; send trial, warm, batch N, share FILE, unshare or end",
          request));
    }
    send_line(replies, timer.budget_spent(plan) ? "spent" : timer.settled() ? "settled" : "done");
  }
}

void wait_to_verify(std::istream& requests, std::FILE* replies) {
  send_line(replies, "measured");
  std::string line;
  std::getline(requests, line);
}

}  // namespace clperf
