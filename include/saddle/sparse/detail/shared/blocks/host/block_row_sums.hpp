#pragma once

#include <bit>
#include <utility>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/arithmetic.hpp>
#include <saddle/core/detail/host/simd.hpp>
#include <saddle/core/detail/host/unroll.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/detail/fold/runs.hpp>
#include <saddle/detail/scan/host/shares.hpp>
#include <saddle/sparse/detail/shared/blocks/block_terms.hpp>
#include <saddle/sparse/detail/shared/blocks/fixed_extent.hpp>

// A block matrix times a vector on host threads.
namespace saddle::detail {
namespace host_sparse {

// Measured on an AMD EPYC (Zen 5). Alone, its prefetchers leave a fifth of the bandwidth unused.
inline constexpr int block_prefetch_bytes = 4096;

#ifdef __AVX__
inline constexpr int block_vector_bytes = 32;
#else
inline constexpr int block_vector_bytes = 16;
#endif

/// Sums the products of a row's blocks into `sums`, which is complete after `close`.
template <class T, class Extent>
class block_row_sum {
 public:
  block_row_sum(T* sums, Extent extent) : sums_{sums}, extent_{extent} {
    for (int i = 0; i < extent.rows; ++i) {
      sums[i] = zero<T>();
    }
  }

  template <class U>
  void add(const U* block, const T* x) {
    for (int i = 0; i < extent_.rows; ++i) {
      sums_[i] = plus(sums_[i], row_times(block + i * extent_.columns, x, extent_));
    }
  }

  void close() {}

 private:
  T* sums_;
  Extent extent_;
};

/// Keeps a sum for each place in a block, so that a block is read as whole vectors whatever its
/// width. The places of a row are added together only at the end.
template <real_scalar T, int Rows, int Columns>
class block_row_sum<T, fixed_extent<Rows, Columns>> {
 public:
  block_row_sum(T* sums, fixed_extent<Rows, Columns> /*extent*/) : sums_{sums} {}

  template <class U>
  [[gnu::always_inline]] void add(const U* block, const T* x) {
    SADDLE_HOST_UNROLL
    for (int k = 0; k < whole_vectors; ++k) {
      add_vector(k, block, x, std::make_integer_sequence<int, lanes>{});
    }
    SADDLE_HOST_UNROLL
    for (int place = in_vectors; place < size; ++place) {
      T& sum = rest_[place - in_vectors];
      sum = add_product(sum, static_cast<T>(block[place]), x[place % Columns]);
    }
  }

  [[gnu::always_inline]] void close() {
    SADDLE_HOST_UNROLL
    for (int i = 0; i < Rows; ++i) {
      T sum = at(i * Columns);
      SADDLE_HOST_UNROLL
      for (int j = 1; j < Columns; ++j) {
        sum += at(i * Columns + j);
      }
      sums_[i] = sum;
    }
  }

 private:
  static constexpr int size = Rows * Columns;
  static constexpr int widest = block_vector_bytes / int{sizeof(T)};
  static constexpr int lanes = smaller(widest, static_cast<int>(std::bit_floor(unsigned{size})));
  static constexpr int whole_vectors = size / lanes;
  static constexpr int in_vectors = whole_vectors * lanes;
  using vector = simd<T, lanes>;

  template <class U, int... Lane>
  [[gnu::always_inline]] void add_vector(int k, const U* block, const T* x,
                                         std::integer_sequence<int, Lane...> /*lanes*/) {
    vectors_[k] += vector{static_cast<T>(block[k * lanes + Lane])...} *
                   vector{x[(k * lanes + Lane) % Columns]...};
  }

  [[nodiscard, gnu::always_inline]] T at(int place) const {
    return place < in_vectors ? vectors_[place / lanes][place % lanes] : rest_[place - in_vectors];
  }

  vector vectors_[whole_vectors]{};
  T rest_[lanes]{};
  T* sums_;
};

/// Never inlined, so that one copy of the loop serves every thread's rows, with the same fused
/// products. `finish` is a copy, which no store can alias.
template <class T, class Matrix, class Extent, class Finish>
[[gnu::noinline]] void sum_each_block_row(const Matrix& a, Extent extent, const T* x,
                                          size_type first, size_type end, const Finish finish) {
  const auto* offsets = a.pattern().row_offsets().data();
  const auto* columns = a.pattern().columns().data();
  const auto* values = a.values().data();
  constexpr int line = 64 / int{sizeof(*values)};  // of the cache
  constexpr int ahead = block_prefetch_bytes / int{sizeof(*values)};
  const size_type last_block = a.values().size() - extent.size();
  T sums[most_rows<Extent>];
  for (size_type row = first; row < end; ++row) {
    block_row_sum<T, Extent> sum{sums, extent};
    for (size_type slot = offsets[row]; slot < offsets[row + 1]; ++slot) {
      const auto* wanted = values + smaller(slot * extent.size() + ahead, last_block);
      for (int k = 0; k < extent.size(); k += line) {
        __builtin_prefetch(wanted + k);
      }
      sum.add(values + slot * extent.size(), x + size_type{columns[slot]} * extent.columns);
    }
    sum.close();
    finish(row, sums, extent);
  }
}

}  // namespace host_sparse

/// Threads take equal shares of the blocks.
template <class T, class Matrix, class Extent, class Finish>
void sum_block_rows(const host_executor& exec, const Matrix& a, Extent extent, const T* x,
                    const Finish& finish) {
  const auto pattern = a.pattern();
  const auto rows_started_before = [&](size_type slot) {
    return first_above(pattern.row_offsets().data(), size_type{0}, pattern.row_count(), slot - 1);
  };
  // One more than the blocks, so that the empty rows at the end start before it.
  host_sparse::for_each_share(
      exec, host_sparse::shares_for(exec, a.values().size()), a.block_count() + 1,
      [&](size_type /*share*/, size_type first, size_type end) {
        host_sparse::sum_each_block_row(a, extent, x, rows_started_before(first),
                                        rows_started_before(end), in_set(finish, 0));
      });
}

SADDLE_DETAIL_CUDA_BACKEND_IS_IN("<saddle/sparse.cuh>", sum_block_rows)

}  // namespace saddle::detail
