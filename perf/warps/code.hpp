#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "counts.hpp"

namespace llvm {
class BasicBlock;
class Function;
class Instruction;
class Value;
}  // namespace llvm

namespace clperf::warps {

constexpr int none = -1;

enum class role : std::uint8_t { plain, memory, image, atomic, exchange, barrier, branch };

/// One instruction of the kernel, and what it costs a warp.
struct operation {
  const llvm::Instruction* source = nullptr;
  role does = role::plain;
  count kind = instruction;
  double amount = 0;      ///< Of that kind. What a compiler folds into its neighbours has none.
  std::size_t width = 4;  ///< The bytes that a work-item moves in one request.
  bool passes_stores = false;  ///< A read that no earlier store can affect.
  bool is_constant = false;    ///< Of the address space of that name.
  bool is_predicate = false;   ///< A branch around so little that a GPU masks the lanes instead.
  std::vector<std::size_t> operands;
  int loop = none;  ///< The innermost.
  std::string file;
  unsigned line = 0;
};

struct loop {
  int outer = none;
  std::size_t entry = 0, head = 0;  ///< The branch that leads into it, and its first operation.
  std::size_t exit = 0;             ///< The branch that ends it when its count has run out.
  const llvm::Value* condition = nullptr;  ///< Of that branch; null if it cannot be ended early.
  bool exits_on = false;
  bool polls = false;  ///< It reads what others may change meanwhile.
};

/// A kernel's operations, in an order in which the work-items that are furthest behind can always
/// catch up with the others: a loop is in one piece, and before whatever follows it.
struct code {
  explicit code(const llvm::Function& kernel);

  std::vector<operation> operations;
  std::vector<loop> loops;
  std::unordered_map<const llvm::BasicBlock*, std::size_t> starts;
};

}  // namespace clperf::warps
