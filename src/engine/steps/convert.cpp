#include "engine/steps/convert.h"

#include "engine/sweep.h"

namespace netc::engine {

void emit_convert(Planner& planner, const View& from, DType from_type, const View& to, DType to_type) {
  const Index count = from.size();
  const Index share = even_share(count, 4 * kTaskCycles, 64);
  planner.add(
      {.kind = "convert",
       .reads = {from},
       .writes = {to},
       .tasks = ceil_div(count, share),
       .run = [=, &kernels = planner.kernels(), from = Place(from), to = Place(to)](const Frame& frame, Index task) {
         const Index first = task * share;
         kernels.convert(from_type, reinterpret_cast<std::byte*>(frame.at(from)) + first * size_of(from_type), to_type,
                         reinterpret_cast<std::byte*>(frame.at(to)) + first * size_of(to_type),
                         std::min(share, count - first));
       }});
}

}  // namespace netc::engine
