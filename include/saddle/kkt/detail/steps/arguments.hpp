#pragma once

#include <array>
#include <concepts>
#include <cstddef>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/kkt/detail/forms/strided_diagonal.hpp>
#include <saddle/kkt/detail/pattern/kinds.hpp>
#include <saddle/kkt/detail/steps/vectors_at.hpp>
#include <saddle/kkt/iterate.hpp>
#include <saddle/kkt/model.hpp>

namespace saddle::detail::newton {

/// Checks the arrays of one call to a KKT matrix, and turns them into pointers.
template <std::floating_point T, memory_space Space>
struct arguments {
  sizes size;
  size_type scenarios;
  array_view<const T, Space> matrix;
  const char* call;
  array_view<std::byte, Space> workspace{};  // the caller's, if there is one

  /// An array of `length` elements for each scenario.
  template <class U>
  U* array(array_view<U, Space> given, size_type length, const char* name) const {
    require_size(given, scenarios * length, call, name);
    require(!overlap(given, matrix), call, ": ", name, " overlaps the matrix");
    require(!overlap(given, workspace), call, ": ", name, " overlaps the workspace");
    return given.data();
  }

  /// An array with an element for each of w. The usual mistake is to leave out the slacks.
  template <class U>
  U* over_w(array_view<U, Space> given, const char* name) const {
    require(size.slacks() == 0 || given.size() != scenarios * size.variables, call, ": ", name,
            " has ", given.size(), " elements, but ", scenarios * size.primals,
            " are needed: after the variables comes a slack for each inequality");
    return array(given, size.primals, name);
  }

  void require_iterate(const kkt::iterate<T, Space>& given, size_type hessian_triplets,
                       size_type jacobian_triplets) const {
    array(given.hessian, hessian_triplets, "hessian");
    array(given.jacobian, jacobian_triplets, "jacobian");
    over_w(given.lower_gap, "lower_gap");
    over_w(given.upper_gap, "upper_gap");
    over_w(given.lower_multiplier, "lower_multiplier");
    over_w(given.upper_multiplier, "upper_multiplier");
  }

  strided_diagonal<T> shift(const kkt::shift<T, Space>& given, size_type rows,
                            const char* name) const {
    if (!given.is_view()) {
      return {.value = given.value()};
    }
    if (given.is_per_scenario()) {
      return {array(given.values(), 1, name), 0, 1};
    }
    const size_type count = given.values().size();
    require(count == 1 || count == rows || count == scenarios * rows, call, ": ", name, " has ",
            count, " elements, but 1 or ", rows,
            scenarios > 1 ? " or that many for each scenario" : "", " are needed",
            scenarios > 1 ? "; kkt::per_scenario takes one for each scenario" : "");
    require_size(given.values(), count, call, name);
    require(!overlap(given.values(), matrix), call, ": ", name, " overlaps the matrix");
    return {given.values().data(), count > 1 ? 1 : 0, count > larger(rows, 1) ? rows : 0};
  }

  /// What to call the parts of a `kkt::newton_vector`.
  struct names {
    const char* whole;
    const char* primal;
    const char* dual;
    const char* lower;
    const char* upper;
  };
  static constexpr names rhs{"rhs", "rhs.primal", "rhs.dual", "rhs.lower", "rhs.upper"};
  static constexpr names step{"step", "step.primal", "step.dual", "step.lower", "step.upper"};
  static constexpr names product{"product", "product.primal", "product.dual", "product.lower",
                                 "product.upper"};

  template <class U>
  parts<U> parts_of(const kkt::newton_vector<U, Space>& given, const names& name) const {
    return {over_w(given.primal, name.primal), array(given.dual, size.constraints, name.dual),
            over_w(given.lower, name.lower), over_w(given.upper, name.upper)};
  }

  parts<T> output_parts(const kkt::newton_vector<T, Space>& output,
                        const kkt::newton_vector<const T, Space>& input, const names& name) const {
    const auto all = views_of(output);
    for (std::size_t k = 0; k < all.size(); ++k) {
      require_apart_from(all[k], input, name.whole);
      for (std::size_t earlier = 0; earlier < k; ++earlier) {
        require(!overlap(all[k], all[earlier]), call, ": two parts of ", name.whole, " overlap");
      }
    }
    return parts_of(output, name);
  }

  /// An array of `length` elements for each scenario that shares no memory with `other`.
  template <class U, class V>
  U* beside(array_view<U, Space> given, size_type length, const kkt::newton_vector<V, Space>& other,
            const char* name) const {
    require_apart_from(given, other, name);
    return array(given, length, name);
  }

  /// The same, beside one array.
  const T* beside(array_view<const T, Space> given, size_type length, array_view<T, Space> output,
                  const char* name) const {
    require(!overlap(given, output), call, ": ", name, " overlaps the output");
    return array(given, length, name);
  }

 private:
  template <class U>
  static std::array<array_view<U, Space>, 4> views_of(const kkt::newton_vector<U, Space>& given) {
    return {given.primal, given.dual, given.lower, given.upper};
  }

  template <class U, class V>
  void require_apart_from(array_view<U, Space> given, const kkt::newton_vector<V, Space>& other,
                          const char* name) const {
    for (const auto part : views_of(other)) {
      require(!overlap(given, part), call, ": ", name, " overlaps another argument");
    }
  }
};

}  // namespace saddle::detail::newton
