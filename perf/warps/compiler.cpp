// Oclgrind optimises for size. A GPU's compiler inlines, unrolls and merges neighbouring reads, so
// the kernel goes through LLVM's passes for NVIDIA's target first.
#include "compiler.hpp"

#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <stdexcept>

namespace clperf::warps {
namespace {

constexpr const char* gpu_triple = "nvptx64-nvidia-cuda";
constexpr const char* gpu_passes =
    "default<O3>,function(separate-const-offset-from-gep,slsr,early-cse,nary-reassociate,"
    "early-cse,loop-mssa(licm),load-store-vectorizer,dce,loop-simplify)";

LLVMTargetMachineRef gpu_machine() {
  static LLVMTargetMachineRef machine = [] {
    constexpr std::array flags{"clperf_warps", "-unroll-threshold=1200",
                               "-unroll-partial-threshold=200", "-unroll-max-count=8"};
    LLVMParseCommandLineOptions(flags.size(), flags.data(), "");
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    return LLVMCreateTargetMachine(LLVMGetTargetFromName("nvptx64"), gpu_triple, "sm_80", "+ptx70",
                                   LLVMCodeGenLevelAggressive, LLVMRelocDefault,
                                   LLVMCodeModelDefault);
  }();
  return machine;
}

void run_passes(llvm::Module& module, const char* passes) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMPassBuilderOptionsSetLoopVectorization(options, 0);
  LLVMPassBuilderOptionsSetLoopInterleaving(options, 0);
  LLVMPassBuilderOptionsSetSLPVectorization(options, 0);
  if (LLVMErrorRef error = LLVMRunPasses(llvm::wrap(&module), passes, gpu_machine(), options)) {
    throw std::runtime_error(LLVMGetErrorMessage(error));
  }
  LLVMDisposePassBuilderOptions(options);
}

void mark_for_inlining(llvm::Function& function) {
  function.removeFnAttr(llvm::Attribute::NoInline);
  function.removeFnAttr(llvm::Attribute::OptimizeNone);
  function.addFnAttr(llvm::Attribute::AlwaysInline);
  function.setLinkage(llvm::GlobalValue::InternalLinkage);
}

// Clang takes every call for a possible barrier, which keeps loops from being unrolled.
void prepare(llvm::Module& module, const std::string& kernel) {
  for (llvm::Function& function : module) {
    const bool is_barrier = function.getName().contains("barrier");
    if (function.isDeclaration() && !is_barrier) {
      function.removeFnAttr(llvm::Attribute::Convergent);
    } else if (!function.isDeclaration() && function.getName() != kernel) {
      mark_for_inlining(function);
    }
    for (llvm::Instruction& each : llvm::instructions(function)) {
      if (auto* call = llvm::dyn_cast<llvm::CallInst>(&each)) {
        call->removeFnAttr(llvm::Attribute::Convergent);
        call->removeFnAttr(llvm::Attribute::NoInline);
      }
    }
  }
  for (llvm::GlobalVariable& variable : module.globals()) {
    variable.setLinkage(llvm::GlobalValue::InternalLinkage);
    variable.setAlignment(std::max(variable.getAlign().valueOrOne(), llvm::Align(16)));
  }
}

// What the optimiser has brought in, in instructions that Oclgrind knows. Null for anything else.
llvm::Value* spelt_out(llvm::IntrinsicInst& call) {
  llvm::IRBuilder<> make(&call);
  const auto operand = [&](unsigned index) { return call.getArgOperand(index); };
  const auto number = [&](std::uint64_t n) { return llvm::ConstantInt::get(call.getType(), n); };
  const auto funnel = [&](bool leftwards) {
    const unsigned bits = call.getType()->getScalarSizeInBits();
    llvm::Value* amount = make.CreateAnd(operand(2), number(bits - 1));
    llvm::Value* rest = make.CreateSub(number(bits), amount);
    llvm::Value* joined = make.CreateOr(make.CreateShl(operand(0), leftwards ? amount : rest),
                                        make.CreateLShr(operand(1), leftwards ? rest : amount));
    return make.CreateSelect(make.CreateIsNull(amount), operand(leftwards ? 0 : 1), joined);
  };
  switch (call.getIntrinsicID()) {
    case llvm::Intrinsic::abs:
      return make.CreateSelect(make.CreateICmpSLT(operand(0), number(0)),
                               make.CreateNeg(operand(0)), operand(0));
    case llvm::Intrinsic::usub_sat:
      return make.CreateSelect(make.CreateICmpUGT(operand(0), operand(1)),
                               make.CreateSub(operand(0), operand(1)), number(0));
    case llvm::Intrinsic::uadd_sat:
      return make.CreateSelect(make.CreateICmpULT(operand(0), make.CreateNot(operand(1))),
                               make.CreateAdd(operand(0), operand(1)), number(~0ULL));
    case llvm::Intrinsic::fshl:
      return funnel(true);
    case llvm::Intrinsic::fshr:
      return funnel(false);
    default:
      return nullptr;
  }
}

void fit_to_simulator(llvm::Function& kernel) {
  for (llvm::Instruction& each : llvm::make_early_inc_range(llvm::instructions(kernel))) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&each);
    if (call != nullptr && call->isInlineAsm()) {
      throw std::runtime_error("it has inline assembly, such as PTX");
    }
    if (auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&each)) {
      if (intrinsic->isAssumeLikeIntrinsic() && intrinsic->use_empty()) {
        intrinsic->eraseFromParent();
      } else if (llvm::Value* plain = spelt_out(*intrinsic)) {
        intrinsic->replaceAllUsesWith(plain);
        intrinsic->eraseFromParent();
      }
    }
  }
}

// Gives a built-in function a body that needs all of its arguments and costs next to nothing.
void stand_in_for(llvm::Function& function) {
  llvm::IRBuilder<> make(llvm::BasicBlock::Create(function.getContext(), "", &function));
  llvm::Type* word = make.getInt32Ty();
  const auto lanes = [](llvm::Type* type) {
    auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
    return vector != nullptr ? vector->getNumElements() : 1;
  };
  const auto bits_of = [&](llvm::Type* type) {
    return make.getIntNTy(type->isPointerTy() ? 64 : type->getScalarSizeInBits());
  };
  auto* unknown = llvm::FunctionType::get(word, false);
  llvm::Value* mixed =
      make.CreateCall(unknown, llvm::InlineAsm::get(unknown, "mov.u32 $0, %tid.x;", "=r", false));
  for (llvm::Value& argument : function.args()) {
    for (unsigned k = 0; k < lanes(argument.getType()); ++k) {
      llvm::Value* part =
          argument.getType()->isVectorTy() ? make.CreateExtractElement(&argument, k) : &argument;
      part = make.CreateBitOrPointerCast(part, bits_of(part->getType()));
      mixed = make.CreateAdd(mixed, make.CreateZExtOrTrunc(part, word));
    }
  }
  llvm::Type* type = function.getReturnType();
  llvm::Value* place = make.CreateIntToPtr(mixed, llvm::PointerType::get(word, 1));
  if (type->isVoidTy()) {
    make.CreateStore(mixed, place, true);
    make.CreateRetVoid();
    return;
  }
  llvm::Value* result = llvm::UndefValue::get(type);
  for (unsigned k = 0; k < lanes(type); ++k) {
    llvm::Value* part = function.doesNotAccessMemory() ? make.CreateMul(mixed, make.getInt32(k + 3))
                                                       : make.CreateLoad(word, place, true);
    part = make.CreateBitOrPointerCast(make.CreateZExtOrTrunc(part, bits_of(type)),
                                       type->getScalarType());
    result = type->isVectorTy() ? make.CreateInsertElement(result, part, k) : part;
  }
  make.CreateRet(result);
}

void replace_all(std::string& text, const std::string& old, const std::string& now) {
  for (auto at = text.find(old); at != std::string::npos; at = text.find(old, at + now.size())) {
    text.replace(at, old.size(), now);
  }
}

// Each unit is what one call of the compiler was given.
oclgrind::Program& linked(const oclgrind::Context& context, const llvm::json::Array& units) {
  using oclgrind::Program;
  std::list<const Program*> compiled;
  for (const llvm::json::Value& each : units) {
    const llvm::json::Object& unit = *each.getAsObject();
    std::list<Program::Header> headers;
    for (const auto& [name, text] : *unit.getObject("headers")) {
      headers.emplace_back(name.str(), new Program(&context, text.getAsString()->str()));
    }
    auto* program = new Program(&context, unit.getString("source")->str());
    const std::string options = unit.getString("options")->str() + " -w -O3 -disable-llvm-passes";
    if (!program->build(Program::COMPILE, options.c_str(), headers)) {
      const std::string& log = program->getBuildLog();
      throw std::runtime_error(log.find("asm") != std::string::npos
                                   ? "it has inline assembly, such as PTX"
                                   : "Oclgrind cannot build it: " + log);
    }
    compiled.push_back(program);
  }
  Program* whole = Program::createFromPrograms(&context, compiled, "");
  if (whole == nullptr) {
    throw std::runtime_error("Oclgrind cannot link it");
  }
  return *whole;
}

}  // namespace

std::unique_ptr<oclgrind::Program> compile(const oclgrind::Context& context,
                                           const llvm::json::Array& units,
                                           const std::string& kernel) {
  const oclgrind::Program& plain = linked(context, units);
  std::string bits(plain.getBinarySize(), '\0');
  plain.getBinary(reinterpret_cast<unsigned char*>(bits.data()));
  LLVMModuleRef parsed = nullptr;
  LLVMParseBitcodeInContext2(LLVMContextCreate(),
                             LLVMCreateMemoryBufferWithMemoryRange(bits.data(), bits.size(), "", 0),
                             &parsed);
  llvm::Module& module = *llvm::unwrap(parsed);
  if (module.getFunction(kernel) == nullptr) {
    throw std::runtime_error("its source has no such kernel when it is built for the card");
  }
  prepare(module, kernel);
  const bool is_plain = units[0].getAsObject()->getString("options")->contains("-cl-opt-disable");
  run_passes(module, is_plain ? "always-inline,globaldce,function(loop-simplify)" : gpu_passes);
  fit_to_simulator(*module.getFunction(kernel));
  LLVMMemoryBufferRef made = LLVMWriteBitcodeToMemoryBuffer(parsed);
  return std::unique_ptr<oclgrind::Program>(oclgrind::Program::createFromBitcode(
      &context, reinterpret_cast<const unsigned char*>(LLVMGetBufferStart(made)),
      LLVMGetBufferSize(made)));
}

std::string ptx_for_registers(const llvm::Module& module) {
  std::string text = LLVMPrintModuleToString(llvm::wrap(&module));
  replace_all(text, "addrspace(2)", "addrspace(1)");
  replace_all(text, "spir_kernel ", "ptx_kernel ");
  replace_all(text, "spir_func ", "");
  LLVMModuleRef parsed = nullptr;
  char* error = nullptr;
  if (LLVMParseIRInContext(LLVMContextCreate(),
                           LLVMCreateMemoryBufferWithMemoryRangeCopy(text.data(), text.size(), ""),
                           &parsed, &error) != 0) {
    throw std::runtime_error(error);
  }
  llvm::Module& copy = *llvm::unwrap(parsed);
  llvm::StripDebugInfo(copy);
  copy.setTargetTriple(gpu_triple);
  LLVMSetModuleDataLayout(parsed, LLVMCreateTargetDataLayout(gpu_machine()));
  for (llvm::Function& function : copy) {
    if (function.isDeclaration() && !function.isIntrinsic()) {
      stand_in_for(function);
      mark_for_inlining(function);
    }
  }
  run_passes(copy, "always-inline,globaldce,function(early-cse)");
  LLVMMemoryBufferRef ptx = nullptr;
  if (LLVMTargetMachineEmitToMemoryBuffer(gpu_machine(), parsed, LLVMAssemblyFile, &error, &ptx) !=
      0) {
    throw std::runtime_error(error);
  }
  return {LLVMGetBufferStart(ptx), LLVMGetBufferSize(ptx)};
}

}  // namespace clperf::warps
