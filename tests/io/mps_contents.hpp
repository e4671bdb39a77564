#pragma once

// An MPS model in forms that can be compared.

#include <tuple>
#include <vector>

#include <saddle/io/mps_model.hpp>

namespace saddle::test {

using mps_entries = std::vector<std::tuple<size_type, size_type, double>>;

template <class Index>
mps_entries entries_of(const coo_matrix<double, host_space, Index>& matrix) {
  mps_entries entries;
  for (size_type k = 0; k < matrix.triplet_count(); ++k) {
    entries.emplace_back(matrix.rows()[k], matrix.columns()[k], matrix.values()[k]);
  }
  return entries;
}

/// All but the warnings, which name lines.
template <class Index>
auto contents_of(const mps_model<Index>& model) {
  return std::tuple{
      model.name,
      model.objective_name,
      model.sense,
      entries_of(model.quadratic),
      model.cost,
      model.constant,
      entries_of(model.constraints),
      model.row_lower,
      model.row_upper,
      model.column_lower,
      model.column_upper,
      std::vector<size_type>(model.integer_columns.begin(), model.integer_columns.end()),
      model.row_names,
      model.column_names};
}

}  // namespace saddle::test
