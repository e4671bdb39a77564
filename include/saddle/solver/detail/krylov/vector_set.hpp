#pragma once

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>

namespace saddle::detail::krylov {

/// Vectors of one length in one allocation, each aligned for the widest loads.
template <element T, memory_space Space>
class vector_set {
 public:
  template <class Executor>
  vector_set(const Executor& exec, size_type size, size_type count, const char* call)
      : size_{checked(size, count, call)},
        stride_{stride_for(size)},
        values_{exec, count * stride_} {}

  [[nodiscard]] size_type size() const noexcept { return values_.empty() ? 0 : size_; }
  [[nodiscard]] size_type stride() const noexcept { return stride_; }

  array_view<T, Space> operator[](size_type k) { return view(values_).subview(k * stride_, size_); }

 private:
  static size_type checked(size_type size, size_type count, const char* call) {
    require(size >= 0, call, ": size must not be negative, but is ", size);
    require(size <= largest<size_type> / 2 / count, call, ": ", count, " vectors of ", size,
            " elements are too many to count");
    return size;
  }

  /// Long vectors are staggered. At a stride that is a power of two, the same rows of them all
  /// would compete for a few of a cache's sets.
  static size_type stride_for(size_type size) {
    constexpr size_type line = 32;
    constexpr size_type page = 1024;
    return size < 32 * page ? round_up(size, line) : round_up(size, 2 * page) + page + line;
  }

  size_type size_;
  size_type stride_;
  buffer<T, Space> values_;
};

}  // namespace saddle::detail::krylov
