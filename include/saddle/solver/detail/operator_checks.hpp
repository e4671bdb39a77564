#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/detail/group/fingerprint.hpp>
#include <saddle/direct/detail/shared/symmetry.hpp>
#include <saddle/solver/detail/block_symmetry.hpp>
#include <saddle/solver/detail/operator_calls.hpp>
#include <saddle/solver/detail/operator_kinds.hpp>
#include <saddle/solver/operators.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/shared/planned_pattern.hpp>

// Checks that a stored operator is canonical and, if need be, symmetric, with no allocation.
namespace saddle::detail {

/// What a solver lends to the checks, so that they need not allocate.
template <real_or_complex T, memory_space Space>
struct probe_scratch {
  array_view<T, Space> x;
  array_view<T, Space> y;
  array_view<T, Space> product;
  array_view<std::byte, Space> bytes;
};

/// `checked_pattern`, in the solver's own scratch. Waits if the arrays are adopted.
template <class Executor, class Matrix, class T, class Space>
auto checked_matrix(const Executor& exec, const Matrix& a, const probe_scratch<T, Space>& scratch,
                    const char* call) {
  auto pattern = a.pattern();
  if (fingerprint_of(pattern) == no_fingerprint) {
    const examine_span<decltype(pattern)> spans{pattern};
    const pattern_findings found = reduce_within(exec, scratch.bytes, spans.count(),
                                                 pattern_findings{}, spans, merge_findings{});
    pattern = found.canonical() ? with_fingerprint(pattern, fingerprint_from(found.hash_sum))
                                : checked_pattern(exec, pattern, call);  // which says why not
  }
  return on_pattern(a, pattern);
}

template <real_scalar T>
struct write_unit_vector {
  T* x;
  size_type position;

  SADDLE_HOST_DEVICE void operator()(size_type k) const { x[k] = k == position ? 1 : 0; }
};

/// Whether the plan mirrors its matrix, judged at a place where the stored one is not symmetric.
/// Takes two products, and waits.
template <class Executor, class Planned, class T, class Space>
bool plan_mirrors(const Executor& exec, const Planned& op, asymmetry at,
                  const probe_scratch<T, Space>& scratch) {
  const auto entry = [&](size_type row, size_type column) {
    saddle::for_each(exec, scratch.x.size(), write_unit_vector<T>{scratch.x.data(), column});
    apply_operator(exec, op, scratch.x, scratch.y);
    return read_value(exec, scratch.y.data() + row);
  };
  return !(std::fabs(entry(at.row, at.column) - entry(at.column, at.row)) > 0);
}

/// Fills two vectors with pseudo-random numbers, scaled as if the diagonal were all ones.
template <class Matrix, real_scalar T>
struct write_probes {
  Matrix a;
  T* x;
  T* y;
  size_type first_row = 0;  // where `a` starts, if it is one rank's part

  SADDLE_HOST_DEVICE void operator()(size_type row) const {
    const T root = std::sqrt(std::fabs(T{a.value_at(row, row)}));
    const T unit = T{0x1p-31} / (root > 0 && std::isfinite(root) ? root : 1);
    x[row] = unit * static_cast<T>(static_cast<std::int32_t>(hash_pair(first_row + row, 0)));
    y[row] = unit * static_cast<T>(static_cast<std::int32_t>(hash_pair(first_row + row, 1)));
  }
};

template <real_scalar T>
struct product_in_double {
  const T* x;
  const T* y;

  SADDLE_HOST_DEVICE double operator()(size_type k) const { return double{x[k]} * y[k]; }
};

/// left' A right, over the rows that the executor holds. Waits.
template <class Executor, class Operator, class T, class Space>
double bilinear_form(const Executor& exec, Operator& op, array_view<T, Space> left,
                     array_view<T, Space> right, const probe_scratch<T, Space>& scratch) {
  apply_operator(exec, op, right, scratch.product);
  return reduce_within(exec, scratch.bytes, left.size(), 0.0,
                       product_in_double<T>{left.data(), scratch.product.data()}, combine::sum{});
}

template <real_scalar T>
double probe_rounding(size_type order) {
  return 16 * std::numeric_limits<T>::epsilon() * std::sqrt(static_cast<double>(order));
}

/// Whether x' A y and y' A x differ by more than rounding. That takes two products, where comparing
/// every entry with its mirror image takes as long as dozens. Waits.
template <class Executor, class Operator, class Matrix, class T, class Space>
bool seems_asymmetric(const Executor& exec, Operator& op, const Matrix& a,
                      const probe_scratch<T, Space>& scratch) {
  const size_type order = scratch.x.size();
  saddle::for_each(exec, order, write_probes<Matrix, T>{a, scratch.x.data(), scratch.y.data()});
  return std::fabs(bilinear_form(exec, op, scratch.x, scratch.y, scratch) -
                   bilinear_form(exec, op, scratch.y, scratch.x, scratch)) >
         probe_rounding<T>(order);
}

inline constexpr const char* triangle_remedy =
    "to pass one triangle of a symmetric matrix, use planned_matrix{plan, matrix} with an "
    "spmv_plan made with matrix_form::symmetric";

inline constexpr const char* whole_remedy =
    "store both triangles of a symmetric matrix, and solve any other by gmres or bicgstab";

/// The first entry of `a`, which `op` multiplies by, that its mirror image does not match. Waits.
template <class Executor, class Operator, class Matrix, class T, class Space>
std::optional<asymmetry> probe_symmetry(const Executor& exec, Operator& op, const Matrix& a,
                                        const probe_scratch<T, Space>& scratch) {
  return seems_asymmetric(exec, op, a, scratch) ? find_asymmetry(exec, a, scratch.bytes)
                                                : std::nullopt;
}

/// The operator, once a stored matrix has proved canonical, and symmetric if it must be. It then
/// carries its fingerprint, so its products need not check it again. Waits, and does not allocate.
template <bool Symmetric, class Executor, class Operator, class T, class Space>
decltype(auto) checked_operator(const Executor& exec, Operator& op,
                                const probe_scratch<T, Space>& scratch, const char* call,
                                const char* name) {
  using plain = std::remove_const_t<Operator>;
  if constexpr (stored_matrix<plain, T, Space>) {
    auto a = checked_matrix(exec, op, scratch, call);
    if constexpr (Symmetric) {
      if (const auto at = probe_symmetry(exec, a, a, scratch)) {
        fail_on_asymmetry(exec, a, *at, call, name,
                          is_csr_of<plain, T, Space> ? triangle_remedy : whole_remedy);
      }
    }
    return a;
  } else if constexpr (is_planned_matrix<plain>) {
    const auto a = checked_matrix(exec, op.matrix(), scratch, call);
    planned_matrix checked{op.plan(), a};
    if constexpr (Symmetric) {
      const auto at = probe_symmetry(exec, checked, a, scratch);
      if (at && !plan_mirrors(exec, checked, *at, scratch)) {
        fail_on_asymmetry(exec, a, *at, call, name, triangle_remedy);
      }
    }
    return checked;
  } else {
    return op;
  }
}

}  // namespace saddle::detail
