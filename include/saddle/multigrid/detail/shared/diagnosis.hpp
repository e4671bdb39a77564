#pragma once

#include <cmath>

#include <saddle/core/config.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/multigrid/reports.hpp>

// A failure spreads as NaN, so a refresh keeps no status. These trace one back to its cause. They
// allocate and wait.
namespace saddle::detail::amg {

struct is_not_finite_at {
  const double* elements;

  SADDLE_HOST_DEVICE bool operator()(size_type k) const { return !std::isfinite(elements[k]); }
};

template <class Executor, class Level>
bool is_sound(const Executor& exec, const Level& level) {
  const auto is_finite = [&](const auto& array) {
    return first_where(exec, array.size(), is_not_finite_at{array.data()}) < 0;
  };
  return is_finite(level.diagonal.inverse_roots) &&
         (level.inverse.empty()
              ? std::isfinite(read_value(exec, level.weights.data()).polynomial.slope)
              : is_finite(level.inverse));
}

/// The row's pivot is in U as zero if it was too small, and as NaN if it was not finite.
struct has_bad_pivot {
  const double* roots;
  int block_size;

  SADDLE_HOST_DEVICE bool operator()(size_type row) const { return !(roots[place(row)] > 0); }

  [[nodiscard]] SADDLE_HOST_DEVICE size_type place(size_type row) const {
    return row * block_size + row % block_size;
  }
};

/// Scaling spreads a NaN over its block, so only the node can be told.
template <class Matrix>
struct node_is_not_finite {
  Matrix scaled;

  SADDLE_HOST_DEVICE bool operator()(size_type node) const {
    const auto offsets = scaled.pattern().row_offsets();
    for (const float* value = scaled.block(offsets[node]); value < scaled.block(offsets[node + 1]);
         ++value) {
      if (!std::isfinite(*value)) {
        return true;
      }
    }
    return false;
  }
};

/// `ready` if there is none.
template <class Executor, class Level>
multigrid_diagnosis first_bad_pivot(const Executor& exec, const Level& finest) {
  const has_bad_pivot pivots{finest.diagonal.roots.data(), finest.diagonal.block_size};
  if (const size_type row = first_where(exec, finest.row_count(), pivots); row >= 0) {
    const bool finite = read_value(exec, pivots.roots + pivots.place(row)) == 0;
    return {finite ? multigrid_status::bad_diagonal : multigrid_status::not_finite, row};
  }
  return {};
}

/// For a hierarchy that has failed, though its finest level has no bad pivot.
template <class Executor, class Level>
multigrid_diagnosis first_not_finite(const Executor& exec, const Level& finest) {
  const auto scaled = view(finest.scaled);
  const size_type node =
      first_where(exec, scaled.pattern().row_count(), node_is_not_finite<decltype(scaled)>{scaled});
  return {multigrid_status::not_finite, node < 0 ? -1 : node * finest.diagonal.block_size};
}

}  // namespace saddle::detail::amg
