#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/arithmetic.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/detail/fold/runs.hpp>
#include <saddle/sparse/csr.hpp>

// What is summed along a row. An entry function turns a value and its column into a term.
namespace saddle::detail {

/// Vectors, one for each set. The elements of each lie side by side unless `Strided`.
template <element T, bool Strided = false>
struct vectors {
  T* data;
  size_type set_stride = 0;
  size_type element_stride = 1;

  [[nodiscard]] SADDLE_HOST_DEVICE vectors for_set(size_type set) const {
    return {data + set * set_stride, set_stride, element_stride};
  }
  SADDLE_HOST_DEVICE T& operator[](size_type index) const {
    return data[Strided ? index * element_stride : index];
  }
};

/// A GPU's cache evicts what is `streamed` first, and so keeps more of x. The choice is made by
/// predicates, because a branch would keep a thread's loads from being in flight together.
template <element T>
SADDLE_HOST_DEVICE T read_matrix(const T* element, [[maybe_unused]] bool streamed) {
#ifdef __CUDA_ARCH__
#define SADDLE_DETAIL_READ(type)                                                                 \
  "{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.cs." type " %0, [%1]; @!p ld.global." type \
  " %0, [%1]; }"
  [[maybe_unused]] const auto address = __cvta_generic_to_global(element);
  if constexpr (std::is_arithmetic_v<T> && sizeof(T) == sizeof(std::uint32_t)) {
    std::uint32_t bits = 0;
    asm volatile(SADDLE_DETAIL_READ("b32") : "=r"(bits) : "l"(address), "r"(streamed ? 1U : 0U));
    return __builtin_bit_cast(T, bits);
  } else if constexpr (std::is_arithmetic_v<T> && sizeof(T) == sizeof(std::uint64_t)) {
    std::uint64_t bits = 0;
    asm volatile(SADDLE_DETAIL_READ("b64") : "=l"(bits) : "l"(address), "r"(streamed ? 1U : 0U));
    return __builtin_bit_cast(T, bits);
  } else
#undef SADDLE_DETAIL_READ
#endif
  {
    return *element;
  }
}

template <real_or_complex T, index_integer Index, class Entry>
struct stored_term {
  const Index* columns;
  const T* values;
  Entry entry;
  bool streamed;

  [[nodiscard]] SADDLE_HOST_DEVICE stored_term for_set(size_type set) const {
    return {columns, values, in_set(entry, set), streamed};
  }
  SADDLE_HOST_DEVICE auto operator()(size_type position) const {
    return entry(read_matrix(values + position, streamed),
                 read_matrix(columns + position, streamed));
  }

  /// For the host to prefetch.
  [[nodiscard]] const void* source(size_type position) const
    requires requires { entry.x; }
  {
    return &entry.x[columns[position]];
  }

  /// Asks the host for the entries that lie some way beyond a position, whether or not any do.
  void fetch_ahead(size_type position) const {
    constexpr std::uintptr_t distance = 640;
    const auto fetch = [](const auto* element) {
      const auto address = reinterpret_cast<std::uintptr_t>(element) + distance * sizeof(*element);
      // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not be moved beyond its array.
      __builtin_prefetch(reinterpret_cast<const void*>(address));
    };
    fetch(values + position);
    fetch(columns + position);
  }
};

/// The same where each set has values of its own, `stride` apart.
template <real_or_complex T, index_integer Index, class Entry>
struct scenario_term : stored_term<T, Index, Entry> {
  size_type stride;

  [[nodiscard]] SADDLE_HOST_DEVICE scenario_term for_set(size_type set) const {
    return {{this->columns, this->values + set * stride, in_set(this->entry, set), false}, stride};
  }
  [[nodiscard]] size_type value_stride() const { return stride; }
};

template <class T, class Index, class Entry>
scenario_term<T, Index, Entry> scenario_terms_of(const Index* columns, vectors<const T> values,
                                                 const Entry& entry) {
  return {{columns, values.data, entry, false}, values.set_stride};
}

/// Several sets share the matrix through the cache, so only one set streams it.
template <class Executor, class T, class Space, class Index, class Offset, class Entry>
stored_term<T, Index, Entry> terms_of(const Executor& exec,
                                      csr_view<const T, Space, Index, Offset> a, const Entry& entry,
                                      size_type sets) {
  const auto bytes = static_cast<size_type>(bytes_of(a.columns()) + bytes_of(a.values()));
  return {a.columns().data(), a.values().data(), entry, sets == 1 && exceeds_cache(exec, bytes)};
}

enum class conjugation : std::uint8_t { none, mirror_images, all };

SADDLE_HOST_DEVICE constexpr bool conjugates(conjugation rule, bool mirror_image) {
  return rule == conjugation::all || (rule == conjugation::mirror_images && mirror_image);
}

/// A term of rows that are not stored as such. It reads the caller's values where they are.
template <real_or_complex T, index_integer Index, index_integer Offset, class Entry>
struct gathered_term {
  const Offset* items;
  const Index* columns;
  vectors<const T> values;
  int mirrored;
  conjugation conjugated;
  Entry entry;

  [[nodiscard]] SADDLE_HOST_DEVICE gathered_term for_set(size_type set) const {
    return {items, columns, values.for_set(set), mirrored, conjugated, in_set(entry, set)};
  }
  [[nodiscard]] size_type value_stride() const { return values.set_stride; }
  SADDLE_HOST_DEVICE auto operator()(size_type position) const {
    const Offset item = items[position];
    const bool conjugate = conjugates(conjugated, (item & mirrored) != 0);
    return entry(conjugate_if(conjugate, values[item >> mirrored]), columns[position]);
  }
};

template <real_or_complex T, bool Strided = false>
struct times_vector {
  vectors<const T, Strided> x;

  [[nodiscard]] SADDLE_HOST_DEVICE times_vector for_set(size_type set) const {
    return {x.for_set(set)};
  }
  SADDLE_HOST_DEVICE T operator()(T value, size_type column) const {
    return times(value, x[column]);
  }
};

/// y = alpha sum + beta y. The coefficients are read once for many rows, by `for_set`.
template <real_or_complex T, memory_space Space, bool Strided = false>
struct update_vector {
  coefficient<T, Space> alpha_source;
  coefficient<T, Space> beta_source;
  vectors<T, Strided> y;
  T alpha{};
  T beta{};
  bool copies = false;  // whether y = sum, which spares the host a tenth of a short row's work

  [[nodiscard]] SADDLE_HOST_DEVICE update_vector for_set(size_type set) const {
    return for_set(set, alpha_source.get(), beta_source.get());
  }
  [[nodiscard]] SADDLE_HOST_DEVICE update_vector for_set(size_type set, T own_alpha,
                                                         T own_beta) const {
    update_vector own{alpha_source, beta_source, y.for_set(set), own_alpha, own_beta};
    if constexpr (std::same_as<Space, host_space> && real_scalar<T>) {
      own.copies = own.alpha == 1 && own.beta == 0;
    }
    return own;
  }
  SADDLE_HOST_DEVICE void operator()(size_type row, T sum) const {
    if (std::same_as<Space, host_space> && copies) {
      y[row] = sum;
      return;
    }
    const T product = times_unless_zero(alpha, sum);
    y[row] = is_zero(beta) ? product : plus(product, times(beta, y[row]));
  }
};

// The norms are sums of these, so that a long row is shared out as it is in a product.

template <std::floating_point Real>
struct magnitude_sum {
  Real total;

  SADDLE_HOST_DEVICE static magnitude_sum of(Real magnitude) { return {magnitude}; }
  [[nodiscard]] SADDLE_HOST_DEVICE Real norm() const { return total; }
  friend SADDLE_HOST_DEVICE magnitude_sum operator+(magnitude_sum a, magnitude_sum b) {
    return {a.total + b.total};
  }
};

template <std::floating_point Real>
struct largest_magnitude {
  Real largest;

  SADDLE_HOST_DEVICE static largest_magnitude of(Real magnitude) { return {magnitude}; }
  [[nodiscard]] SADDLE_HOST_DEVICE Real norm() const { return largest; }
  friend SADDLE_HOST_DEVICE largest_magnitude operator+(largest_magnitude a, largest_magnitude b) {
    return {combine::max{}(a.largest, b.largest)};
  }
};

/// `scale^2 * squares`, which cannot overflow or underflow before its root does.
template <std::floating_point Real>
struct square_sum {
  Real scale;
  Real squares;

  SADDLE_HOST_DEVICE static square_sum of(Real magnitude) { return {magnitude, 1}; }
  [[nodiscard]] SADDLE_HOST_DEVICE Real norm() const { return scale * std::sqrt(squares); }
  friend SADDLE_HOST_DEVICE square_sum operator+(square_sum a, square_sum b) {
    const square_sum low = a.scale < b.scale ? a : b;
    const square_sum high = a.scale < b.scale ? b : a;
    const Real ratio = low.scale == high.scale ? 1 : low.scale / high.scale;
    return {high.scale, high.squares + times(low.squares, ratio * ratio)};
  }
};

/// An entry's part in a norm.
template <class Norm, std::floating_point Real>
struct part_of_norm {
  template <real_or_complex T>
  SADDLE_HOST_DEVICE Norm operator()(T value, size_type /*column*/) const {
    return Norm::of(magnitude(value));
  }
};

template <std::floating_point Real>
struct store_norm {
  Real* norms;

  template <class Norm>
  SADDLE_HOST_DEVICE void operator()(size_type row, Norm sum) const {
    norms[row] = sum.norm();
  }
};

}  // namespace saddle::detail
