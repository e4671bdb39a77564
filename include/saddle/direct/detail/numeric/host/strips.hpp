#pragma once

#include <saddle/batched/detail/shared/host_simd.hpp>
#include <saddle/batched/detail/shared/unroll.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>

// The operands of a dense product, packed so that its kernel reads them in order. Their shape
// follows the target, so they live only in scratch, which is sized for the widest.
namespace saddle::detail::direct {

inline constexpr int pack_lanes = native_simd_bytes / int{sizeof(double)};
using pack = simd<double, pack_lanes>;

inline constexpr int strip_rows = larger(pack_lanes, 4);
inline constexpr int tallest_strip_rows = widest_simd_bytes / int{sizeof(double)};
inline constexpr int strip_packs = strip_rows / pack_lanes;

/// Unlike `memcpy`, this is one instruction, and is known to alias nothing but doubles.
// NOLINTNEXTLINE(modernize-use-using): clang drops the alignment from an alias.
typedef double unaligned_pack __attribute__((vector_size(sizeof(pack)), aligned(alignof(double))));

SADDLE_INLINE pack load_pack(const double* from) {
  return *reinterpret_cast<const unaligned_pack*>(from);
}

SADDLE_INLINE void store_pack(double* to, pack value) {
  *reinterpret_cast<unaligned_pack*>(to) = value;
}

/// Stops the compiler from loading a value again at each use, and from joining scalar loads into a
/// vector's, which would have to wait for recent stores to reach the cache.
template <class Value>
SADDLE_INLINE Value in_register(Value value) {
#if defined(__x86_64__) && !defined(__CUDA_ARCH__)
  asm("" : "+v"(value));
#endif
  return value;
}

/// Rows are numbered from this, and not from 0, so that the last strip is full. Then only the
/// diagonal cuts through a strip.
constexpr int padding_for(int rows) {
  return -rows & (strip_rows - 1);
}

/// Where pack `k` of a column lies, in strips that are `stride` apart.
constexpr size_type pack_offset(int k, size_type stride) {
  return k / strip_packs * stride + size_type{k % strip_packs} * pack_lanes;
}

/// A matrix of `depth` columns, cut into strips of `strip_rows` rows, each of them column-major.
struct strips {
  double* data;
  int depth;

  [[nodiscard]] static constexpr size_type size_for(size_type rows, int depth) {
    return round_up(rows, tallest_strip_rows) * (depth + 2);
  }

  [[nodiscard]] size_type stride() const { return pitch() * strip_rows; }

  /// `row` is the first of its strip.
  [[nodiscard]] double* strip_at(int row, int column = 0) const {
    return data + row * pitch() + size_type{column} * strip_rows;
  }

  /// Fills a column, from row `first` up to the strip at `end`, with the entries at `from`. The
  /// rows before `first` in its strip get copies of it, which no result uses.
  SADDLE_INLINE void fill_column(int column, const double* from, int first, int end) const {
    const size_type step = stride();
    const int skipped = first & (strip_rows - 1);
    double* strip = strip_at(first - skipped, column);
    SADDLE_HOST_UNROLL
    for (int k = 0; k < strip_rows; k += pack_lanes) {
      store_pack(strip + k, make_simd<double, pack_lanes>(
                                [&](int lane) { return from[larger(k + lane - skipped, 0)]; }));
    }
    for (size_type row = strip_rows - skipped; row < end - first; row += strip_rows) {
      strip += step;
      SADDLE_HOST_UNROLL
      for (int k = 0; k < strip_rows; k += pack_lanes) {
        store_pack(strip + k, load_pack(from + row + k));
      }
    }
  }

 private:
  /// Never a large power of two, which would put a whole column in one set of the cache.
  [[nodiscard]] size_type pitch() const { return depth | 2; }
};

}  // namespace saddle::detail::direct
