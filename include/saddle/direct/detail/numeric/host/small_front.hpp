#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <numeric>
#include <utility>

#include <saddle/batched/detail/shared/host_simd.hpp>
#include <saddle/batched/detail/shared/unroll.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/host/front.hpp>
#include <saddle/direct/detail/numeric/host/pivots.hpp>
#include <saddle/direct/detail/numeric/host/strips.hpp>

// Eliminates a small front, and adds its update to its parent. Short loops would mispredict at
// every turn, so each order has straight code. Every step leaves zeros in the entries that it used.
namespace saddle::detail::direct {

/// A front of up to this order is finished in registers.
inline constexpr int largest_register_order = 8;

/// What remains of a small front, and where its next column of L goes. An entry is a double, or an
/// LU's two.
template <class Entry>
struct small_front_of {
  Entry* entries;
  double* l;
  /// The matrix's, which has not been added to `entries`.
  const double* diagonal;
  int column;
  int pivot_count;
  int order;

  void drop_column() {
    entries += order--;
    l += order;
    ++column;
    --pivot_count;
  }
};

using small_front = small_front_of<double>;

template <class Columns>
struct handover {
  Columns parent;
  /// The end of the front's `parent_rows`.
  const int* rows_end;

  /// Adds the update's column of that length.
  template <int Length, class Entry>
  SADDLE_INLINE void add_column(const Entry* values) const {
    const int* const rows = rows_end - Length;
    Entry* const target = parent(rows[0]);
    SADDLE_HOST_UNROLL
    for (int i = 0; i < Length; ++i) {
      target[rows[i]] += values[i];
    }
  }
};

template <int Length>
SADDLE_INLINE double invert_pivot(const double* values, const small_front& front,
                                  const pivot_table& pivots) {
  return pivots.invert(front.column, values[0] + front.diagonal[front.column], [&] {
    double largest = 0;
    SADDLE_HOST_UNROLL
    for (int i = 1; i < Length; ++i) {
      largest = larger(largest, std::fabs(values[i]));
    }
    return largest;
  });
}

/// Stores an entry of the factor, and returns the multiplier for that column of the front.
SADDLE_INLINE double keep_multiplier(double* l, int k, double entry,
                                     const pivot_table& /*pivots*/) {
  return l[k] = entry;
}

template <int Order, class Entry, class Pivots, class Handover>
SADDLE_INLINE void finish_triangle(Entry* values, small_front_of<Entry> front, const Pivots& pivots,
                                   const Handover& target) {
  if (front.pivot_count > 0) {
    const double inverse = invert_pivot<Order>(values, front, pivots);
    SADDLE_HOST_UNROLL
    for (int j = 1; j < Order; ++j) {
      const Entry multiplier =
          keep_multiplier(front.l, j - 1, in_register(values[j] * inverse), pivots);
      SADDLE_HOST_UNROLL
      for (int i = j; i < Order; ++i) {
        values[column_origin(Order, j) + i] -= values[i] * multiplier;
      }
    }
  } else {
    target.template add_column<Order>(values);
  }
  if constexpr (Order > 1) {
    front.order = Order;
    front.drop_column();
    finish_triangle<Order - 1>(values + Order, front, pivots, target);
  }
}

template <class Entry, int... K>
SADDLE_INLINE void take_entries(Entry* from, Entry* to,
                                std::integer_sequence<int, K...> /*places*/) {
  ((to[K] = in_register(from[K])), ...);
  ((from[K] = Entry{}), ...);
}

template <class Entry, int Size>
SADDLE_INLINE void take_entries(Entry* from, Entry (&to)[Size]) {
  take_entries(from, to, std::make_integer_sequence<int, Size>{});
}

/// What multiplies each entry of a pack by `entry`.
template <class Entry>
SADDLE_INLINE auto for_whole_pack(Entry entry) {
  if constexpr (std::same_as<Entry, double>) {
    return entry;
  } else {
    return make_simd<double, pack_lanes>([&](int lane) { return entry[lane % 2]; });
  }
}

/// Packs are counted from the last row, so that each step loads just what the last has stored.
template <int Order, class Entry, class Pivots>
SADDLE_INLINE void eliminate_first_column(const small_front_of<Entry>& front,
                                          const Pivots& pivots) {
  constexpr int pack_rows = native_simd_bytes / int{sizeof(Entry)};
  constexpr int packs = (Order - 1) / pack_rows;
  const auto pack_of = [](Entry* column, int k) {
    return reinterpret_cast<double*>(column + (Order - (packs - k) * pack_rows));
  };
  Entry* const w = front.entries;
  const double inverse = invert_pivot<Order>(w, front, pivots);
  pack tail[packs];
  SADDLE_HOST_UNROLL
  for (int k = 0; k < packs; ++k) {
    tail[k] = in_register(load_pack(pack_of(w, k)));
  }
  SADDLE_HOST_UNROLL
  for (int j = 1; j < Order; ++j) {
    const Entry multiplier = keep_multiplier(front.l, j - 1, in_register(w[j] * inverse), pivots);
    Entry* const target = w + column_origin(Order, j);
    const int scalars_end = j + (Order - j) % pack_rows;
    SADDLE_HOST_UNROLL
    for (int i = j; i < scalars_end; ++i) {
      target[i] = in_register(target[i] - w[i] * multiplier);
    }
    const auto multipliers = for_whole_pack(multiplier);
    SADDLE_HOST_UNROLL
    for (int k = packs - (Order - j) / pack_rows; k < packs; ++k) {
      double* const part = pack_of(target, k);
      store_pack(part, load_pack(part) - tail[k] * multipliers);
    }
  }
}

template <class Entry, class Pivots, class Handover>
SADDLE_INLINE void finish_small(small_front_of<Entry> front, const Pivots& pivots,
                                const Handover& target) {
  for (; front.order > largest_register_order; front.drop_column()) {
    with_order<largest_register_order + 1, largest_small_order>(front.order, [&]<int Order> {
      if (front.pivot_count > 0) {
        eliminate_first_column<Order>(front, pivots);
        std::fill_n(front.entries, Order, Entry{});
      } else {
        Entry values[Order];
        take_entries(front.entries, values);
        target.template add_column<Order>(values);
      }
    });
  }
  with_order<1, largest_register_order>(front.order, [&]<int Order> {
    Entry values[triangle_size(Order)];
    take_entries(front.entries, values);
    finish_triangle<Order>(values, front, pivots, target);
  });
}

/// Subtracts a column of W, times one of L, from the columns from `first` on.
inline void subtract_outer_product(const small_front& front, int first, const double* w,
                                   const double* l) {
  for (int j = first; j < front.order; ++j) {
    double* const target = front.entries + column_origin(front.order, j);
    for (int i = j; i < front.order; ++i) {
      target[i] -= w[i] * l[j - first];
    }
  }
}

inline void eliminate_pair(const small_front& front, const pivot_table& pivots) {
  const double* const first = front.entries;
  const double* const second = first + column_origin(front.order, 1);
  pivots.invert_pair(front.column, {first[0] + front.diagonal[front.column], first[1],
                                    second[1] + front.diagonal[front.column + 1]});
  const pivot_pair inverse = pivots.inverse_pair(front.column);
  double* const first_l = front.l + 1;
  double* const second_l = front.l + front.order - 1;
  front.l[0] = 0;
  for (int i = 2; i < front.order; ++i) {
    first_l[i - 2] = first[i] * inverse.first + second[i] * inverse.beside;
    second_l[i - 2] = first[i] * inverse.beside + second[i] * inverse.second;
  }
  subtract_outer_product(front, 2, first, first_l);
  subtract_outer_product(front, 2, second, second_l);
}

inline void eliminate_single(const small_front& front, const pivot_table& pivots) {
  const double* const w = front.entries;
  const double inverse = pivots.invert(front.column, w[0] + front.diagonal[front.column], [&] {
    return std::accumulate(w + 1, w + front.order, 0.0,
                           [](double largest, double x) { return larger(largest, std::fabs(x)); });
  });
  for (int i = 1; i < front.order; ++i) {
    front.l[i - 1] = w[i] * inverse;
  }
  subtract_outer_product(front, 1, w, front.l);
}

/// Eliminates all the pivots, by plain loops. Returns the update.
[[gnu::noinline]] inline small_front eliminate_with_pairs(small_front front,
                                                          const pivot_table& pivots) {
  double* const start = front.entries;
  for (; front.pivot_count > 0; front.drop_column()) {
    if (pivots.opens_pair(front.column)) {
      eliminate_pair(front, pivots);
      front.drop_column();
    } else {
      eliminate_single(front, pivots);
    }
  }
  std::fill(start, front.entries, 0.0);
  return front;
}

}  // namespace saddle::detail::direct
