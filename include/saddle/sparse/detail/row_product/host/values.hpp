#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/arithmetic.hpp>
#include <saddle/core/detail/host/simd.hpp>
#include <saddle/core/detail/host/unroll.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/detail/group/fingerprint.hpp>
#include <saddle/detail/scan/host/shares.hpp>
#include <saddle/sparse/detail/row_product/host/stretches.hpp>
#include <saddle/sparse/detail/row_product/operands.hpp>

// The values of A B on the host, added in place in C.
namespace saddle::detail {
namespace host_product {

/// Guesses where a column is in the current row. A marker for every column would need an
/// allocation; this fits on the stack and in the first cache, and is right unless columns collide.
class slot_guesses {
 public:
  template <index_integer Index>
  std::uint16_t& operator[](Index column) {
    return slots_[fold_halves(column) * 0x9e3779b1U >> (32 - bits)];
  }

 private:
  static constexpr int bits = 14;

  std::array<std::uint16_t, 1 << bits> slots_{};
};

/// c += a b for `Lanes` columns of a block, from `first` on.
template <int Lanes, class T, class Extents>
[[gnu::always_inline]] inline void add_strip(Extents extents, int first, const T* __restrict a,
                                             const T* __restrict b, T* __restrict c) {
  SADDLE_HOST_UNROLL
  for (int row = 0; row < extents.rows; ++row) {
    T* const sums = c + row * extents.columns + first;
    simd<T, Lanes> sum;
    std::memcpy(&sum, sums, sizeof(sum));
    SADDLE_HOST_UNROLL
    for (int k = 0; k < extents.inner; ++k) {
      simd<T, Lanes> term;
      std::memcpy(&term, b + k * extents.columns + first, sizeof(term));
      if constexpr (Lanes == 1) {
        sum = plus(sum, times(a[row * extents.inner + k], term));
      } else {
        term = a[row * extents.inner + k] * term;
#ifdef __x86_64__
        asm("" : "+x"(term));  // never fused, as in `times`
#endif
        sum += term;
      }
    }
    std::memcpy(sums, &sum, sizeof(sum));
  }
}

template <class T, class Extents>
[[gnu::always_inline]] inline void add_block_product(Extents extents, const T* a, const T* b,
                                                     T* c) {
  int column = 0;
#ifdef __x86_64__
  if constexpr (real_scalar<T>) {
#ifdef __AVX__
    for (; column + 4 <= extents.columns; column += 4) {
      add_strip<4>(extents, column, a, b, c);
    }
#endif
    constexpr int lanes = 16 / sizeof(T);
    SADDLE_HOST_UNROLL
    for (; column + lanes <= extents.columns; column += lanes) {
      add_strip<lanes>(extents, column, a, b, c);
    }
  }
#endif
  for (; column < extents.columns; ++column) {
    add_strip<1>(extents, column, a, b, c);
  }
}

/// A copy that no store to C can change, so that it stays in registers.
template <class T, int Rows, int Inner, int Columns>
std::array<T, std::size_t{Rows} * Inner> held_block(fixed_extents<Rows, Inner, Columns> /*extents*/,
                                                    const T* block) {
  std::array<T, std::size_t{Rows} * Inner> held;
  SADDLE_HOST_UNROLL
  for (int k = 0; k < Rows * Inner; ++k) {
    held[k] = block[k];
  }
  return held;
}

template <class T>
host_view<const T> held_block(any_extents extents, const T* block) {
  return {block, extents.rows * extents.inner};
}

template <class T>
[[gnu::always_inline]] inline void prefetch_values(const T* first, size_type count) {
  constexpr size_type per_line = 64 / sizeof(T);
  for (size_type k = 0; k < count; k += per_line) {
    __builtin_prefetch(first + k);
  }
}

/// Stops at the first term that has no entry in C, and returns its column; otherwise -1. Inlined,
/// it runs out of registers.
template <class T, class Index, class Offset, class Extents>
[[gnu::noinline]] size_type add_row(const row_product<T, host_space, Index, Offset>& job,
                                    const Extents extents, size_type row, slot_guesses& guesses) {
  const size_type a_size = extents.rows * extents.inner;
  const size_type b_size = extents.inner * extents.columns;
  const size_type c_size = extents.rows * extents.columns;
  const size_type first = job.c.row_offsets()[row];
  const size_type length = job.c.row_offsets()[row + 1] - first;
  const Index* const columns = job.c.columns().data() + first;
  T* const sums = job.c_values + first * c_size;
  for (size_type slot = 0; slot < length; ++slot) {
    guesses[columns[slot]] = static_cast<std::uint16_t>(slot);
    std::fill_n(sums + slot * c_size, c_size, empty_sum<T>());
  }

  const Index* const b_columns = job.b.columns().data();
  const T* const b_values = job.b_values;
  const size_type last_block = job.b.entry_count() - 1;
  const row_prefetcher<Index, Offset> ahead{job.a.columns(), job.b.row_offsets().data()};
  for (size_type k = job.a.row_offsets()[row], last = job.a.row_offsets()[row + 1]; k < last; ++k) {
    const size_type later = ahead.offset_ahead_of(k);
    __builtin_prefetch(b_columns + later);
    __builtin_prefetch(b_values + later * b_size);
    const auto factor = held_block(extents, job.a_values + k * a_size);
    const Offset* const bounds = ahead.offsets + ahead.named[k];
    for (size_type j = bounds[0], end = bounds[1]; j < end; ++j) {
      const Index column = b_columns[j];
      size_type slot = guesses[column];
      if (slot >= length || columns[slot] != column) [[unlikely]] {
        slot = first_above(columns, size_type{0}, length, column) - 1;
        if (slot < 0 || columns[slot] != column) {
          return column;
        }
      }
      if constexpr (!std::same_as<Extents, scalar_extents>) {
        prefetch_values(b_values + smaller(later + j - bounds[0], last_block) * b_size, b_size);
      }
      add_block_product(extents, factor.data(), b_values + j * b_size, sums + slot * c_size);
    }
  }
  return -1;
}

}  // namespace host_product

template <class T, class Index, class Offset, class Extents>
void add_rows(const host_executor& exec, const row_product<T, host_space, Index, Offset>& job,
              Extents extents, const char* call) {
  using namespace host_product;
  const size_type work =
      (job.a.entry_count() + job.c.entry_count()) * extents.rows * extents.columns;
  const size_type rows = job.c.row_count();
  std::pair<size_type, size_type> missing{rows, 0};  // the first, whichever thread meets it
  std::mutex turn;
  const auto add_stretch = [&](size_type /*share*/, size_type first, size_type end) {
    slot_guesses guesses;
    for (size_type row = first; row < end; ++row) {
      if (const size_type column = add_row(job, extents, row, guesses); column >= 0) {
        const std::scoped_lock lock{turn};
        missing = std::min(missing, {row, column});
        return;
      }
    }
  };
  for_each_stretch(exec, host_sparse::shares_for(exec, work), rows, add_stretch);
  require(missing.first == rows, call, ": the product has an entry at (", missing.first, ", ",
          missing.second,
          "), but the pattern of c has none; product(exec, a, b) makes a c that does");
}

}  // namespace saddle::detail
