#pragma once

#include <concepts>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/arithmetic.hpp>
#include <saddle/core/index.hpp>
#include <saddle/kkt/detail/forms/point.hpp>
#include <saddle/sparse/detail/shared/product_terms.hpp>

// Every term of a product form is a product of two factors in one work array, so that one fold with
// no branch sums them all.
namespace saddle::detail::newton {

/// One scenario's work array: the number 1, a weight for each row of G, the matrix's diagonal less
/// its products, the Hessian below its diagonal, G, and G with its rows weighted. The Hessian and G
/// have their duplicates merged.
struct work_layout {
  static constexpr size_type one = 0;
  static constexpr size_type weights = 1;
  size_type diagonal = 0;
  size_type hessian = 0;
  size_type merged = 0;
  size_type weighted = 0;
  size_type end = 0;

  static work_layout of(size_type rows, size_type order, size_type hessian_entries,
                        size_type entries) {
    const size_type hessian = weights + rows + order;
    const size_type merged = hessian + hessian_entries;
    return {weights + rows, hessian, merged, merged + entries, merged + 2 * entries};
  }
};

template <std::floating_point T>
struct work_array : work_layout {
  T* values;

  [[nodiscard]] SADDLE_HOST_DEVICE work_array for_set(size_type set) const {
    return {*this, values + set * end};
  }
};

/// Writes the weights and the diagonal, over the variables and then the constraints.
template <class Rule, std::floating_point T>
struct write_weights {
  work_array<T> work;

  [[nodiscard]] SADDLE_HOST_DEVICE write_weights for_set(size_type set) const {
    return {work.for_set(set)};
  }

  template <class Point>
  SADDLE_HOST_DEVICE void operator()(const Point& at, size_type k) const {
    const bool is_variable = k < at.variables;
    const size_type own = is_variable ? k : k - at.variables;
    const bool is_row_of_g = is_variable == Rule::transposed;
    const T value = is_row_of_g ? Rule::weight(at, own) : Rule::diagonal(at, own);
    at.keep(k, at.variables);
    work.values[(is_row_of_g ? work_layout::weights : work.diagonal) + own] = value;
    if (!Rule::transposed && !is_variable && at.slack_of(own) < 0) {
      const size_type row = at.variables + at.equality_of(own);
      work.values[work.diagonal + row] = Rule::diagonal(at, row);
    }
    if (k == 0) {
      work.values[work_layout::one] = 1;
    }
  }
};

/// Replaces what `write_weights` gave the long rows. As a pass of its own, it costs the usual
/// refresh no registers.
template <class Rule, std::floating_point T>
struct write_long_weights {
  work_array<T> work;

  [[nodiscard]] SADDLE_HOST_DEVICE write_long_weights for_set(size_type set) const {
    return {work.for_set(set)};
  }

  template <class Point>
  SADDLE_HOST_DEVICE void operator()(const Point& at, size_type i) const {
    if (at.is_long(i)) {
      work.values[work_layout::weights + i] = Rule::long_row_factor(at, i);
      work.values[work.diagonal + at.kept_row(i)] = Rule::long_row_diagonal(at, i);
    }
  }
};

/// The Hessian's fold has a run for each variable and each constraint, and then one for each entry
/// below the diagonal. So it also writes the weights, which need the Hessian's diagonal.
template <class Rule, std::floating_point T, index_integer Index>
struct store_hessian_and_weights {
  point<T, Index> at;
  write_weights<Rule, T> write;

  [[nodiscard]] SADDLE_HOST_DEVICE store_hessian_and_weights for_set(size_type set) const {
    return {at.for_set(set), write.for_set(set)};
  }
  SADDLE_HOST_DEVICE void operator()(size_type run, T hessian) const {
    if (const size_type entry = run - at.variables - at.constraints; entry >= 0) {
      write.work.values[write.work.hessian + entry] = hessian;
      return;
    }
    if (run < at.variables) {
      at.hessian_diagonal[run] = hessian;
    }
    write(at, run);
  }
};

template <std::floating_point T, index_integer Index>
struct store_factors {
  work_array<T> work;
  const Index* rows;
  const size_type* places;  // null unless G is dense

  [[nodiscard]] SADDLE_HOST_DEVICE store_factors for_set(size_type set) const {
    return {work.for_set(set), rows, places};
  }

  SADDLE_HOST_DEVICE void operator()(size_type entry, T value) const {
    work.values[work.merged + place(entry)] = value;
    weigh(entry, value);
  }

  /// For a retry, which keeps the merged values.
  SADDLE_HOST_DEVICE void operator()(const work_array<T>& /*same*/, size_type entry) const {
    weigh(entry, work.values[work.merged + place(entry)]);
  }

  [[nodiscard]] SADDLE_HOST_DEVICE size_type place(size_type entry) const {
    return places != nullptr ? places[entry] : entry;
  }
  SADDLE_HOST_DEVICE void weigh(size_type entry, T value) const {
    work.values[work.weighted + place(entry)] =
        work.values[work_layout::weights + rows[entry]] * value;
  }
};

template <std::floating_point T, index_integer Offset>
struct factor_term {
  const factor_pair<Offset>* pairs;
  const T* work;
  size_type work_stride;

  [[nodiscard]] SADDLE_HOST_DEVICE factor_term for_set(size_type set) const {
    return {pairs, work + set * work_stride, work_stride};
  }
  SADDLE_HOST_DEVICE T operator()(Offset position) const {
    const factor_pair<Offset> pair = pairs[position];
    return times(work[pair.left], work[pair.right]);
  }
};

/// The triplets are the runs of the Hessian's fold, the products, the entries of G and then the
/// diagonal.
template <index_integer Index, index_integer Offset>
struct factors_of_triplet {
  size_type hessian_end;
  size_type product_end;
  size_type entry_end;
  work_layout work;
  term_finder<Index, Offset> products;
  const size_type* places;
  const Index* entry_rows;
  const bool* long_flags;  // null if no row is long

  [[nodiscard]] SADDLE_HOST_DEVICE factor_pair<size_type> factors(size_type triplet) const {
    if (triplet < hessian_end) {  // its last run ends where G starts
      return {work.merged - (hessian_end - triplet), work_layout::one};
    }
    if (triplet < product_end) {
      const auto [left, right] = products.factors(triplet - hessian_end);
      return {work.weighted + left, work.merged + right};
    }
    if (const size_type entry = triplet - product_end; triplet < entry_end) {
      const bool is_long = long_flags != nullptr && long_flags[entry_rows[entry]];
      const size_type first = is_long ? work.weighted : work.merged;
      return {first + (places != nullptr ? places[entry] : entry), work_layout::one};
    }
    return {work.diagonal + triplet - entry_end, work_layout::one};
  }

  SADDLE_HOST_DEVICE factor_pair<Offset> operator()(size_type triplet) const {
    const auto [left, right] = factors(triplet);
    return {static_cast<Offset>(left), static_cast<Offset>(right)};
  }
};

}  // namespace saddle::detail::newton
