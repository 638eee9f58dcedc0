#pragma once

#include "engine/planner.h"

namespace netc::engine {

/// A table stays as it is stored if it can, so that only the rows that are used are ever read from its file.
Tensor as_lookup_table(const Tensor& table);

/// Rows of such a table, by each example's ids. `node` names the culprit if an id is out of range.
View emit_lookup(Planner& planner, const Tensor& rows, const View& ids, const Shape& result, const std::string& node);

/// From each example's own table, along axis 1.
View emit_pick(Planner& planner, const View& table, const View& ids, const Shape& result, const std::string& node);

}  // namespace netc::engine
