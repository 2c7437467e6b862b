#include "code.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "oclgrind.hpp"

namespace clperf::warps {
namespace {

using llvm::Instruction;
namespace pattern = llvm::PatternMatch;

constexpr std::size_t widest_request = 16, longest_masked = 12;

struct price {
  count kind;
  double amount;
};

/// Of one float of the built-in functions that are more than one plain instruction.
const std::vector<std::pair<std::string, price>> functions{
    {" sqrt rsqrt length distance normalize hypot ", {root, 1}},
    {" exp exp2 exp10 expm1 ", {exponential, 1}},
    {" log log2 log10 log1p tanh sinh cosh cbrt erf fmod remainder ", {exponential, 2}},
    {" sin cos sinpi cospi asin acos atan ", {trigonometric, 1}},
    {" tan tanpi sincos atan2 asinh acosh atanh erfc ", {trigonometric, 1.5}},
    {" pow powr pown rootn lgamma tgamma ", {power, 1}},
    {" floor ceil round rint trunc popcount clz fast_length fast_distance fast_normalize ",
     {special, 1}},
    {" min max fmin fmax abs select bitselect rotate step ", {logic, 1}},
    {" clamp ", {logic, 2}},
    {" mix cross ", {instruction, 2}},
    {" fabs ", {instruction, 0}}};

double lanes_of(const llvm::Type* type) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  return vector != nullptr ? vector->getNumElements() : 1;
}

/// Without its mangling; empty for anything but a call.
std::string called(const llvm::Value* value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  if (call == nullptr) {
    return "";
  }
  const std::string name = call->getCalledOperand()->stripPointerCasts()->getName().str();
  char* rest = nullptr;
  const std::size_t length = name.rfind("_Z", 0) == 0 ? std::strtoul(&name[2], &rest, 10) : 0;
  return length > 0 ? std::string(rest, length) : name;
}

bool begins(const std::string& name, const char* start) { return name.rfind(start, 0) == 0; }

price in_double(price single) {
  switch (single.kind) {
    case division:
    case root:
      return {double_division, single.amount};
    case exponential:
    case trigonometric:
      return {double_function, single.amount};
    case power:
      return {double_function, 4 * single.amount};
    default:
      return {single.kind == special ? special : double_step, single.amount};
  }
}

price of_call(const llvm::CallInst& call) {
  const std::string name = called(&call);
  const llvm::Type* type = call.arg_size() > 0 ? call.getArgOperand(0)->getType() : call.getType();
  price found{instruction, 1};
  if (begins(name, "get_")) {
    return {instruction, name == "get_global_id"                 ? 3.0
                         : name.find("_id") != std::string::npos ? 1
                                                                 : 0};
  }
  if (begins(name, "native_") || begins(name, "half_") || begins(name, "convert_")) {
    found = {begins(name, "convert_") && !type->isFPOrFPVectorTy() ? logic : special, 1};
  }
  for (const auto& [names, listed] : functions) {
    found = names.find(' ' + name + ' ') != std::string::npos ? listed : found;
  }
  const bool is_geometric = name == "length" || name == "distance" || name == "normalize";
  found.amount *= is_geometric ? 1.5 : lanes_of(type);
  return type->getScalarType()->isDoubleTy() ? in_double(found) : found;
}

// Most of a division goes into the divisor's reciprocal, which is worked out once.
price of_integer_division(const Instruction& each, const llvm::Loop* around) {
  const llvm::Value* divisor = each.getOperand(1);
  const bool is_long = each.getType()->getScalarSizeInBits() > 32;
  if (llvm::isa<llvm::Constant>(divisor)) {
    return {instruction, is_long ? 6.0 : 3.0};
  }
  const auto divides = [&](const llvm::User* user) {
    const auto* other = llvm::dyn_cast<Instruction>(user);
    return other != nullptr && other->isIntDivRem() && other->getOperand(1) == divisor;
  };
  const double sharers = static_cast<double>(llvm::count_if(divisor->users(), divides));
  const bool is_hoisted = around != nullptr && around->isLoopInvariant(divisor);
  return {integer_division, 0.4 + (is_hoisted ? 0 : 0.6 / sharers)};
}

bool feeds_only(const Instruction& each, std::initializer_list<unsigned> opcodes) {
  return each.hasOneUse() &&
         llvm::is_contained(opcodes, llvm::cast<Instruction>(each.user_back())->getOpcode());
}

// For each lane of a vector.
price of_arithmetic(const Instruction& each, const llvm::Loop* around) {
  const double words = each.getNumOperands() > 0 && each.getType()->isIntOrIntVectorTy(64) ? 2 : 1;
  switch (each.getOpcode()) {
    case Instruction::FMul:
      return {instruction, feeds_only(each, {Instruction::FAdd, Instruction::FSub}) ? 0.0 : 1.0};
    case Instruction::FAdd:
    case Instruction::FSub:
      return {instruction, 1};
    case Instruction::FDiv:
      if (llvm::isa<llvm::Constant>(each.getOperand(1))) {
        return {instruction, each.getType()->isDoubleTy() ? 0.5 : 1};
      }
      return {division, pattern::match(each.getOperand(0), pattern::m_FPOne()) &&
                                called(each.getOperand(1)) == "sqrt"
                            ? 0.0
                            : 1.0};
    case Instruction::FRem:
      return {exponential, 2};
    case Instruction::UDiv:
    case Instruction::SDiv:
    case Instruction::URem:
    case Instruction::SRem:
      return of_integer_division(each, around);
    case Instruction::Mul:
    case Instruction::Shl:
      return {instruction, feeds_only(each, {Instruction::Add}) ? words - 1 : words};
    case Instruction::Add:
    case Instruction::Sub:
      return {instruction, words};
    case Instruction::And:
    case Instruction::Or:
    case Instruction::Xor:
      return {logic, each.getType()->isIntOrIntVectorTy(1) ? 0.0 : 1.0};
    case Instruction::LShr:
    case Instruction::AShr:
    case Instruction::ICmp:
    case Instruction::FCmp:
    case Instruction::Select:
    case Instruction::UIToFP:
    case Instruction::SIToFP:
      return {logic, 1};
    case Instruction::FPToUI:
    case Instruction::FPToSI:
    case Instruction::FPExt:
    case Instruction::FPTrunc:
      return {special, 1};
    case Instruction::GetElementPtr:
      return {instruction,
              llvm::cast<llvm::GetElementPtrInst>(each).hasAllConstantIndices() ? 0.0 : 1.0};
    default:
      return {instruction, 0};
  }
}

// A compiler narrows the 64 bits of an id again, where only 32 are used.
bool only_changes_width(const Instruction& each) {
  const auto halves = pattern::m_SpecificInt(32);
  return each.getType()->isIntegerTy(64) &&
         (pattern::match(&each, pattern::m_Shl(pattern::m_Value(), halves)) ||
          pattern::match(&each, pattern::m_AShr(pattern::m_Value(), halves)) ||
          pattern::match(&each, pattern::m_And(pattern::m_Value(), pattern::m_SpecificInt(~0U))));
}

void describe_access(operation& made, const llvm::Value* pointer, std::size_t alignment) {
  const auto* argument = llvm::dyn_cast<llvm::Argument>(llvm::getUnderlyingObject(pointer));
  // A struct that is passed by value is among the instruction's constants.
  if (argument != nullptr && argument->hasByValAttr()) {
    return;
  }
  made.does = role::memory;
  made.width = std::min(alignment, widest_request);
  made.is_constant = pointer->getType()->getPointerAddressSpace() == oclgrind::AddrSpaceConstant;
  made.passes_stores = made.is_constant || (argument != nullptr && argument->hasNoAliasAttr());
}

void describe_call(operation& made, const llvm::CallInst& call) {
  const std::string name = called(&call);
  if (name == "barrier" || name == "work_group_barrier" || name == "wait_group_events") {
    made.does = role::barrier;
    made.kind = barrier;
    made.amount = 1;
  } else if (begins(name, "atom")) {
    made.does = name.find("xchg") != std::string::npos ? role::exchange : role::atomic;
  } else if (begins(name, "read_image") || begins(name, "write_image")) {
    made.does = role::image;
    made.passes_stores = true;
  } else if (const auto* copy = llvm::dyn_cast<llvm::MemIntrinsic>(&call)) {
    describe_access(made, copy->getDest(), copy->getDestAlign().valueOrOne().value());
  } else if (begins(name, "vload") || begins(name, "vstore")) {
    const llvm::Type* type = begins(name, "vload") ? call.getType() : call.getOperand(0)->getType();
    const bool is_half = name.find("half") != std::string::npos;
    describe_access(made, call.getArgOperand(call.arg_size() - 1),
                    is_half ? 2 : type->getScalarSizeInBits() / 8);
  } else if (call.getCalledFunction() != nullptr && !call.getCalledFunction()->isDeclaration()) {
    throw std::runtime_error(name + " calls itself");
  } else {
    const price cost = of_call(call);
    made.kind = cost.kind;
    made.amount = cost.amount;
  }
}

// Whether the stores before it in its block are plainly to other places.
bool is_apart_from_stores(const llvm::LoadInst& load) {
  const llvm::DataLayout& layout = load.getModule()->getDataLayout();
  const auto place = [&](const llvm::Value* pointer, llvm::Type* type) {
    std::int64_t first = 0;
    const llvm::Value* base = llvm::GetPointerBaseWithConstantOffset(pointer, first, layout);
    return std::tuple(base, first,
                      first + static_cast<std::int64_t>(layout.getTypeStoreSize(type)));
  };
  const auto [base, first, end] = place(load.getPointerOperand(), load.getType());
  for (const Instruction* each = load.getPrevNode(); each != nullptr; each = each->getPrevNode()) {
    const auto* store = llvm::dyn_cast<llvm::StoreInst>(each);
    if (store != nullptr && store->getPointerAddressSpace() == load.getPointerAddressSpace()) {
      const auto [other, from, to] =
          place(store->getPointerOperand(), store->getValueOperand()->getType());
      const llvm::Value *own = llvm::getUnderlyingObject(base),
                        *its = llvm::getUnderlyingObject(other);
      const bool are_two_arrays = own != its && llvm::isa<llvm::GlobalVariable>(own) &&
                                  llvm::isa<llvm::GlobalVariable>(its);
      if (!are_two_arrays && (other != base || (from < end && first < to))) {
        return false;
      }
    }
  }
  return !load.isVolatile();
}

// Whether it is a short arm of an `if`, which runs straight on.
bool is_masked(const llvm::BasicBlock* block) {
  const llvm::BasicBlock *before = block->getSinglePredecessor(),
                         *after = block->getSingleSuccessor();
  const auto rejoins = [&](const llvm::BasicBlock* arm) {
    return arm == after || arm->getSingleSuccessor() == after;
  };
  return before != nullptr && after != nullptr && block->size() <= longest_masked &&
         llvm::succ_size(before) == 2 && llvm::all_of(llvm::successors(before), rejoins);
}

operation describe(const Instruction& each, const llvm::Loop* around) {
  operation made;
  made.source = &each;
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&each)) {
    describe_access(made, load->getPointerOperand(), load->getAlign().value());
    made.passes_stores = made.passes_stores || is_apart_from_stores(*load);
  } else if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&each)) {
    describe_access(made, store->getPointerOperand(), store->getAlign().value());
  } else if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&each)) {
    describe_call(made, *call);
  } else if (each.isTerminator()) {
    made.does = role::branch;
    made.is_predicate =
        is_masked(each.getParent()) || llvm::any_of(llvm::successors(each.getParent()), is_masked);
    made.amount = each.getNumSuccessors() == 1 ? 0 : 1;
  } else if (!only_changes_width(each)) {
    price cost = of_arithmetic(each, around);
    const bool is_double = llvm::isa<llvm::BinaryOperator, llvm::FCmpInst>(each) &&
                           each.getOperand(0)->getType()->getScalarType()->isDoubleTy();
    cost = is_double ? in_double(cost) : cost;
    made.kind = cost.kind;
    made.amount = cost.amount * lanes_of(each.getType());
  }
  return made;
}

std::vector<const llvm::BasicBlock*> in_order(const llvm::Function& kernel,
                                              const llvm::LoopInfo& nest) {
  const llvm::ReversePostOrderTraversal<const llvm::Function*> forwards(&kernel);
  std::vector<const llvm::BasicBlock*> blocks(forwards.begin(), forwards.end());
  std::unordered_map<const llvm::BasicBlock*, std::vector<std::size_t>> places;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const llvm::Loop* around = nest.getLoopFor(blocks[i]);
    around = nest.isLoopHeader(blocks[i]) ? around->getParentLoop() : around;
    std::vector<std::size_t> place;
    if (around != nullptr) {
      place = places[around->getHeader()];
    }
    place.push_back(i);
    places[blocks[i]] = place;
  }
  llvm::sort(blocks, [&](auto* a, auto* b) { return places[a] < places[b]; });
  return blocks;
}

using numbering = std::unordered_map<const llvm::Value*, std::size_t>;

loop describe(const llvm::Loop& source, numbering& numbers) {
  loop made;
  made.head = numbers[&source.getHeader()->front()];
  if (const llvm::BasicBlock* before = source.getLoopPredecessor()) {
    made.entry = numbers[before->getTerminator()];
  }
  for (const llvm::BasicBlock* block : source.blocks()) {
    const auto* branch = llvm::dyn_cast<llvm::BranchInst>(block->getTerminator());
    const bool leaves = branch != nullptr && source.isLoopExiting(block) &&
                        llvm::isa<Instruction>(branch->getCondition());
    if (leaves && (made.condition == nullptr || block == source.getLoopLatch())) {
      made.exit = numbers[branch];
      made.condition = branch->getCondition();
      made.exits_on = !source.contains(branch->getSuccessor(0));
    }
    made.polls = made.polls || llvm::any_of(*block, [](const Instruction& each) {
                   return each.isVolatile() || (begins(called(&each), "atom") && !each.use_empty());
                 });
  }
  return made;
}

}  // namespace

code::code(const llvm::Function& kernel) {
  const llvm::LoopInfo nest{llvm::DominatorTree(const_cast<llvm::Function&>(kernel))};
  const auto all = nest.getLoopsInPreorder();
  const auto number_of = [&](const llvm::Loop* each) {
    return each != nullptr ? static_cast<int>(llvm::find(all, each) - all.begin()) : none;
  };
  numbering numbers;
  std::string file = kernel.getSubprogram()->getFilename().str();
  unsigned line = kernel.getSubprogram()->getLine();
  for (const llvm::BasicBlock* block : in_order(kernel, nest)) {
    starts[block] = operations.size();
    for (const Instruction& each : *block) {
      numbers[&each] = operations.size();
      operation& made = operations.emplace_back(describe(each, nest.getLoopFor(block)));
      if (const llvm::DILocation* place = each.getDebugLoc(); place && place->getLine() > 0) {
        file = place->getFilename().str();
        line = place->getLine();
      }
      made.loop = number_of(nest.getLoopFor(block));
      made.file = file;
      made.line = line;
    }
  }
  for (operation& each : operations) {
    for (const llvm::Value* operand : each.source->operand_values()) {
      if (const auto found = numbers.find(operand); found != numbers.end()) {
        each.operands.push_back(found->second);
      }
    }
  }
  for (const llvm::Loop* each : all) {
    loops.push_back(describe(*each, numbers));
    loops.back().outer = number_of(each->getParentLoop());
  }
}

}  // namespace clperf::warps
