#pragma once

#include <cmath>
#include <limits>
#include <optional>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/arithmetic.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/solver/detail/krylov/wide.hpp>
#include <saddle/solver/detail/operator_kinds.hpp>
#include <saddle/solver/options.hpp>
#include <saddle/sparse/detail/shared/planned_pattern.hpp>

// The parts of `jacobi`, and those that `block_jacobi` shares with it.
namespace saddle::detail {

inline constexpr double failed_value = std::numeric_limits<double>::quiet_NaN();

/// Stands where a preconditioner failed, so that a solve finds out with no wait of its own.
template <real_or_complex T>
SADDLE_HOST_DEVICE T failure_mark() {
  return krylov::narrow<T>(krylov::from_real<T>(failed_value));
}

template <real_or_complex T, class Matrix>
struct invert_diagonal_entry {
  Matrix a;
  jacobi_form form;
  T* inverses;

  SADDLE_HOST_DEVICE void operator()(size_type row) const {
    using namespace krylov;
    const wide<T> entry = widen(a.value_at(row, row));
    const double length = modulus(entry);
    const wide<T> divisor = form == jacobi_form::general ? entry : from_real<T>(length);
    const wide<T> inverse = from_real<T>(1) / divisor;
    const bool usable = is_finite(length) && fits<T>(inverse) &&
                        (form != jacobi_form::positive || real_part(entry) == length);
    inverses[row] = usable ? narrow<T>(inverse) : failure_mark<T>();
  }
};

template <real_or_complex T>
struct is_nan_at {
  const T* elements;

  SADDLE_HOST_DEVICE bool operator()(size_type k) const {
    return std::isnan(krylov::real_part(krylov::widen(elements[k])));
  }
};

template <real_or_complex T>
struct multiply_by_diagonal {
  const T* diagonal;
  const T* x;
  T* y;

  SADDLE_HOST_DEVICE void operator()(size_type k) const { y[k] = times(diagonal[k], x[k]); }
};

/// The first position at which `holds` does. Allocates and waits.
template <class Executor, class Predicate>
std::optional<size_type> find_failure(const Executor& exec, size_type count, const Predicate& holds,
                                      const char* call) {
  require_not_capturing(exec, call);
  const size_type first = detail::first_where(exec, count, holds);
  return first < 0 ? std::nullopt : std::optional{first};
}

/// What a preconditioner asks of its first matrix. Waits if the arrays are adopted.
template <class Executor, class Matrix>
auto checked_square(const Executor& exec, const Matrix& a, const char* call) {
  require(a.row_count() == a.column_count(), call, ": the matrix must be square, but is ",
          a.row_count(), " x ", a.column_count());
  return on_pattern(a, checked_pattern(exec, a.pattern(), call));
}

/// What one of order `size` asks of a later matrix. It searches each anew, so any pattern will do.
/// Only enqueues.
template <class Executor, class Matrix>
auto checked_refresh(const Executor& exec, const Matrix& a, size_type size, const char* call) {
  require(a.row_count() == size && a.column_count() == size, call, ": the matrix is ",
          a.row_count(), " x ", a.column_count(), ", but must be ", size, " x ", size);
  require_canonical(exec, a.pattern(), call);
  return on_pattern(a, a.pattern());
}

}  // namespace saddle::detail
