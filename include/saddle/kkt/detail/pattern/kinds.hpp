#pragma once

#include <concepts>

#include <saddle/core/config.hpp>
#include <saddle/core/index.hpp>
#include <saddle/kkt/forms.hpp>

// The kind of each variable and constraint, as the kernels see it. Names follow docs/kkt-forms.md:
// j numbers w, and i numbers the constraints.
namespace saddle::detail::newton {

struct sizes {
  size_type variables = 0;
  size_type primals = 0;
  size_type constraints = 0;
  size_type bounds = 0;  // counted for the unreduced form alone

  [[nodiscard]] SADDLE_HOST_DEVICE size_type slacks() const { return primals - variables; }
  [[nodiscard]] SADDLE_HOST_DEVICE size_type equalities() const { return constraints - slacks(); }
};

template <std::floating_point T, index_integer Index>
struct kinds : sizes {
  using value_type = T;

  const bool* fixed = nullptr;
  const Index* row_places = nullptr;
  const Index* slack_rows = nullptr;
  const Index* equality_rows = nullptr;
  /// For the unreduced form: bound k is on w[j] as j if lower and primals + j if upper; and back.
  const Index* bound_list = nullptr;
  const Index* bound_places = nullptr;
  T gamma = 0;
  /// For the condensed forms: whether each constraint is too long to condense, or null if none is;
  /// the constraint of each long inequality; and back.
  size_type longest_row = kkt::any_length;
  const bool* long_flags = nullptr;
  const Index* long_rows = nullptr;
  const Index* long_places = nullptr;

  /// Where constraint i has its slack in w, or -1.
  [[nodiscard]] SADDLE_HOST_DEVICE size_type slack_of(size_type i) const {
    return row_places[i] >= 0 ? variables + row_places[i] : -1;
  }
  [[nodiscard]] SADDLE_HOST_DEVICE size_type row_of(size_type j) const {
    return slack_rows[j - variables];
  }
  [[nodiscard]] SADDLE_HOST_DEVICE size_type equality_of(size_type i) const {
    return -1 - row_places[i];
  }
  [[nodiscard]] SADDLE_HOST_DEVICE bool is_long(size_type i) const {
    return long_flags != nullptr && long_flags[i];
  }

  /// The row that constraint i keeps in a condensed matrix, or -1. The equalities follow the
  /// variables, and the long inequalities come last.
  [[nodiscard]] SADDLE_HOST_DEVICE size_type kept_row(size_type i) const {
    if (slack_of(i) < 0) {
      return variables + equality_of(i);
    }
    return is_long(i) ? variables + equalities() + long_places[i] : -1;
  }
  [[nodiscard]] SADDLE_HOST_DEVICE size_type constraint_kept_in(size_type row) const {
    const size_type k = row - variables;
    return k < equalities() ? equality_rows[k] : long_rows[k - equalities()];
  }
};

}  // namespace saddle::detail::newton
