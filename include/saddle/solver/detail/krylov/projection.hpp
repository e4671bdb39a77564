#pragma once

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/solver/detail/krylov/wide.hpp>

// One sweep of Gram-Schmidt over a basis, as the backends of `project` see it.
namespace saddle::detail::krylov {

/// The part of a sweep that is decided in the executor's memory.
struct sweep_plan {
  int count;  // of basis vectors; with none, the sweep does nothing
  double scale;
};

/// If there are coefficients, w = scale (w - basis coefficients). Then, if there is a place for
/// sums, they get basis' w and w' w, for which w must be the vector that follows the basis. Both
/// are done to a tile of rows at a time, so that the basis comes from memory once.
template <real_or_complex T>
struct projection {
  const sweep_plan* plan;
  int most;  // that the plan's count can be
  const T* basis;
  size_type stride;
  size_type size;
  T* w;
  const wide<T>* coefficients;
  wide<T>* sums;
  wide<T>* partials;  // `most` + 1 for each of the `projection_shares`
};

/// The fewest rows that a backend takes at a time.
inline constexpr int projection_tile = 256;

/// The length alone fixes how the rows are shared out, and so the order of every sum.
inline size_type projection_shares(size_type size) {
  return smaller(larger(ceil_div(size, projection_tile), 1), 512);
}

}  // namespace saddle::detail::krylov
