#include "engine/steps/gather.h"

#include <cstring>

#include "base/diagnostic.h"
#include "engine/sweep.h"

namespace netc::engine {
namespace {

/// `copy_row(memory, position, id, out)` fetches one row, after its id has been checked.
template <class CopyRow>
View gather_rows(Planner& planner, const View& table, Index rows, const View& any_ids, const Shape& result,
                 const std::string& node, CopyRow copy_row) {
  const View ids = planner.dense(any_ids);
  View out = planner.allocate(result);
  const Index count = ids.size();
  const Index length = out.size() / count;
  const Index share = even_share(count, 4 * kTaskCycles / (length + 64));
  planner.add({.kind = "gather",
               .reads = {table, ids},
               .writes = {out},
               .tasks = ceil_div(count, share),
               .run = [=, from = Place(ids), to = Place(out)](const TaskMemory& memory, Index task) {
                 for (Index position = task * share; position < std::min(count, (task + 1) * share); ++position) {
                   const Index id = *memory.at<Index>(from, position);
                   if (id < 0 || id >= rows) {
                     fail(Code::Data, "node `{}` was given the id {}, but its ids go from 0 to {}", node, id, rows - 1);
                   }
                   copy_row(memory, position, id, memory.at(to) + position * length);
                 }
               }});
  return out;
}

}  // namespace

Tensor as_lookup_table(const Tensor& table) {
  const bool is_usual = is_float(table.dtype) && size_of(table.dtype) <= size_of(DType::Float64);
  return is_usual && table.is_row_major() ? table : to_row_major(table, is_usual ? table.dtype : DType::Float32);
}

View emit_lookup(Planner& planner, const Tensor& rows, const View& ids, const Shape& result, const std::string& node) {
  const Index length = element_count(rows.shape) / rows.shape[0];
  return gather_rows(planner, {}, rows.shape[0], ids, result, node,
                     [rows, length, &kernels = planner.kernels(), row_bytes = length * size_of(rows.dtype)](
                         const TaskMemory&, Index, Index id, float* out) {
                       const std::byte* const row = rows.data.get() + id * row_bytes;
                       if (rows.dtype == DType::Float32) {
                         std::memcpy(out, row, row_bytes);
                       } else {
                         kernels.convert(rows.dtype, row, DType::Float32, out, length);
                       }
                     });
}

View emit_pick(Planner& planner, const View& table, const View& ids, const Shape& result, const std::string& node) {
  const View dense = planner.dense(table);
  const Index rows = table.shape[1];
  const Index length = table.size() / table.shape[0] / rows;
  const Index per_example = ids.size() / ids.shape[0];
  return gather_rows(planner, dense, rows, ids, result, node,
                     [=, from = Place(dense)](const TaskMemory& memory, Index position, Index id, float* out) {
                       std::copy_n(memory.at(from) + (position / per_example * rows + id) * length, length, out);
                     });
}

}  // namespace netc::engine
