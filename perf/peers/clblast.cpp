// CLBlast's AXPY and SUM.
#include <clblast.h>

#include "peers.hpp"

namespace clperf::peers {
namespace {

cl_mem raw(const any_buffer& buffer) { return static_cast<cl_mem>(buffer.handle()); }

void check(::clblast::StatusCode status) {
  if (status != ::clblast::StatusCode::kSuccess) {
    throw std::runtime_error("CLBlast failed with status " +
                             std::to_string(static_cast<int>(status)));
  }
}

}  // namespace

work clblast_saxpy(state& state, double alpha, const any_buffer& x, const any_buffer& y) {
  return with_type<float, double>(x.type(), [&]<typename T>(T) -> work {
    return [=, queue = static_cast<cl_command_queue>(state.queue())]() mutable {
      check(
          ::clblast::Axpy<T>(x.size(), static_cast<T>(alpha), raw(x), 0, 1, raw(y), 0, 1, &queue));
    };
  });
}

counted_work clblast_sum(state& state, reduction /*op*/, const any_buffer& x,
                         const any_buffer& result) {
  return with_type<float, double>(x.type(), [&]<typename T>(T) -> counted_work {
    return [=, queue = static_cast<cl_command_queue>(state.queue())](std::size_t n) mutable {
      check(::clblast::Sum<T>(n, raw(result), 0, raw(x), 0, 1, &queue));
    };
  });
}

}  // namespace clperf::peers
