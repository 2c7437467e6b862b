#include "cli/session.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <set>
#include <system_error>

#include "cli/serve.hpp"
#include "clperf/errors.hpp"
#include "host/host.hpp"
#include "opencl/opencl_queue.hpp"

namespace clperf {
namespace {

std::set<std::string> all_variables() {
  std::set<std::string> found;
  for (char** each = environ; *each != nullptr; ++each) {
    found.emplace(*each);
  }
  return found;
}

std::vector<std::string> read_words() {
  std::vector<std::string> words;
  for (std::string word; std::getline(std::cin, word, '\0') && !word.empty();) {
    words.push_back(word);
  }
  return words;
}

std::vector<char*> as_arguments(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) {
    pointers.push_back(word.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

session::session(int argc, const char* const* argv) : command_(argv, argv + argc) {
  const auto given = all_variables();
  variables_.assign(given.begin(), given.end());
}

void session::set_variable(const std::string& setting) {
  const std::string name = setting.substr(0, setting.find('='));
  setenv(name.c_str(), setting.substr(name.size() + 1).c_str(), 1);
  std::erase_if(variables_, [&](const std::string& each) { return each.starts_with(name + '='); });
  variables_.push_back(setting);
}

int session::run(const std::function<int(int, const char* const*)>& one_case) {
  int code = 0;
  do {
    code = one_case(static_cast<int>(command_.size()), as_arguments(command_).data());
  } while (code == 0 && stays_ && await_case());
  return code;
}

std::FILE* session::replies() {
  if (replies_ == nullptr) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    replies_ = fdopen(dup(STDOUT_FILENO), "w");
    if (replies_ == nullptr) {
      throw usage_error("--serve needs an open stdout");
    }
    dup2(STDERR_FILENO, STDOUT_FILENO);
  }
  return replies_;
}

void session::prepare_driver(const workload& description, const options& chosen) {
  const auto inherited = all_variables();
  const bool is_cuda =
      chosen.variant->runs_on != opencl_backend && chosen.variant->runs_on != host_backend;
  if (chosen.threads > 0) {
    limit_threads(chosen.threads);
  }
  if (description.one_queue && !is_cuda) {
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
  }
  const auto usual = all_variables();
  if (description.before_driver) {
    description.before_driver(chosen.parameters);
  }
  const auto wanted = all_variables();
  if (!is_first_ && wanted != inherited) {
    set_variable("CLPERF_STAY=");
    dup2(fileno(replies_), STDOUT_FILENO);
    std::fclose(replies_);
    execve(command_[0].c_str(), as_arguments(command_).data(), as_arguments(variables_).data());
    throw std::system_error(errno, std::generic_category(), "starting " + command_[0] + " afresh");
  }
  // Behind a wrapper, this is not the command line that clperf would send next.
  const char* asked = std::getenv("CLPERF_STAY");
  stays_ = chosen.serve && description.shares_process && wanted == usual && asked != nullptr &&
           command_[0] == asked;
  if (stays_) {
    keep_contexts();
  }
}

bool session::await_case() {
  send_line(replies_, "idle");
  for (const std::string& setting : read_words()) {
    set_variable(setting);
  }
  command_ = read_words();
  std::cin.ignore();
  is_first_ = false;
  restart_stagger();
  return !command_.empty();
}

}  // namespace clperf
