// clperf_warps LAUNCH: counts what one launch asks of a GPU, by source line. LAUNCH is JSON with
// the source, the arguments and the card. Oclgrind runs the work-items, and this program chooses
// their order. It prints a line of JSON, and then PTX if that is wanted; or says why not and exits
// with 1.
#include <fcntl.h>
#include <llvm/IR/Function.h>
#include <llvm/Support/MemoryBuffer.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>
#include <iostream>

#include "compiler.hpp"
#include "oclgrind.hpp"
#include "sampling.hpp"

namespace clperf::warps {
namespace {

[[noreturn]] void fail(const std::string& why) {
  std::cerr << why << std::endl;
  std::_Exit(1);
}

void guarded(const std::function<void()>& work) {
  try {
    work();
  } catch (const oclgrind::FatalError& error) {
    fail(std::string("Oclgrind cannot run it: ") + error.what());
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

/// Takes over when Oclgrind is about to run the first group, and ends the process when it is done.
class takeover final : public oclgrind::Plugin {
 public:
  using job = std::function<void(const oclgrind::KernelInvocation&, std::vector<access>&)>;

  takeover(const oclgrind::Context& context, job work) : Plugin(&context), work_(std::move(work)) {}

  [[nodiscard]] bool isThreadSafe() const override { return false; }
  void kernelBegin(const oclgrind::KernelInvocation* begun) override { invocation_ = begun; }

  void workGroupBegin(const oclgrind::WorkGroup* /*first*/) override {
    guarded([&] { work_(*invocation_, accesses_); });
    std::_Exit(0);
  }

  using Plugin::memoryLoad;
  void memoryLoad(const oclgrind::Memory* memory, const oclgrind::WorkGroup* /*group*/,
                  std::size_t address, std::size_t bytes) override {
    accesses_.push_back({0, address, bytes, memory->getAddressSpace(), false});
  }

  using Plugin::memoryStore;
  void memoryStore(const oclgrind::Memory* memory, const oclgrind::WorkGroup* /*group*/,
                   std::size_t address, std::size_t bytes, const std::uint8_t* /*data*/) override {
    accesses_.push_back({0, address, bytes, memory->getAddressSpace(), true});
  }

 private:
  job work_;
  const oclgrind::KernelInvocation* invocation_ = nullptr;
  std::vector<access> accesses_;
};

oclgrind::Size3 sizes(const llvm::json::Object& launch, const char* name, std::size_t otherwise) {
  oclgrind::Size3 found(otherwise, otherwise, otherwise);
  unsigned axis = 0;
  for (const llvm::json::Value& each : *launch.getArray(name)) {
    found[axis++] = *each.getAsInteger();
  }
  return found;
}

void simulate(const llvm::json::Object& launch) {
  // A kernel's printf must not get into the answer.
  llvm::raw_fd_ostream answer(dup(STDOUT_FILENO), true);
  dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
  oclgrind::Context context;
  const std::string name = launch.getString("kernel")->str();
  const auto program = compile(context, *launch.getArray("units"), name);
  oclgrind::Kernel* kernel = program->createKernel(name);
  if (kernel == nullptr) {
    fail("Oclgrind cannot run it");
  }
  const card target(*launch.getObject("card"));
  const code analysed(*kernel->getFunction());
  const arguments given(context, *kernel, *launch.getArray("arguments"));
  takeover plugin(context, [&](const auto& invocation, std::vector<access>& accesses) {
    llvm::json::Object found = count_launch({invocation, target, analysed, given, accesses});
    found["local_bytes"] = kernel->getLocalMemorySize();
    answer << llvm::json::Value(std::move(found)) << '\n';
    answer.flush();
    if (*launch.getBoolean("ptx")) {
      answer << ptx_for_registers(*kernel->getFunction()->getParent());
      answer.flush();
    }
  });
  context.registerPlugin(&plugin);
  oclgrind::KernelInvocation::run(&context, kernel, launch.getArray("global")->size(),
                                  sizes(launch, "offset", 0), sizes(launch, "global", 1),
                                  sizes(launch, "local", 1));
  fail("it has no work-group");
}

}  // namespace
}  // namespace clperf::warps

int main(int argc, char** argv) {
  using namespace clperf::warps;
  // Oclgrind then makes no list of all groups, and keeps to itself what it finds at fault.
  setenv("OCLGRIND_QUICK", "1", 1);
  setenv("OCLGRIND_LOG", "/dev/null", 1);
  auto text = llvm::MemoryBuffer::getFile(argc == 2 ? argv[1] : "");
  if (!text) {
    fail("usage: clperf_warps LAUNCH");
  }
  auto launch = llvm::json::parse((*text)->getBuffer());
  if (!launch) {
    fail(llvm::toString(launch.takeError()));
  }
  guarded([&] { simulate(*launch->getAsObject()); });
}
