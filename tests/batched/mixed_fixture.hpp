#pragma once

// Systems of mixed order, packed as a plan takes them, and a check of their solutions.

#include <gtest/gtest.h>

#include <concepts>
#include <cstddef>
#include <limits>
#include <optional>
#include <vector>

#include <saddle/batched.hpp>

#include "batched/generators.hpp"
#include "batched/reference.hpp"
#include "support/compiled_batched.hpp"
#include "support/executor_test.hpp"

namespace saddle::test::mixed {

using plan_type = batched::mixed_plan<space>;
using options = batched::mixed_options<space>;
using matrices = std::vector<dense::matrix>;
using batched::transpose;
using batched::triangle;

/// Column-major and end to end. With a `stored` triangle, the other is NaN.
template <class T>
std::vector<T> packed(const matrices& all, std::optional<triangle> stored = {}) {
  std::vector<T> result;
  for (const dense::matrix& a : all) {
    for (int j = 0; j < a.columns(); ++j) {
      for (int i = 0; i < a.rows(); ++i) {
        const bool unread = stored && (*stored == triangle::lower ? i < j : i > j);
        result.push_back(unread ? std::numeric_limits<T>::quiet_NaN() : static_cast<T>(a(i, j)));
      }
    }
  }
  return result;
}

template <class T>
matrices unpacked(const std::vector<T>& values, const matrices& shapes) {
  matrices result = shapes;
  auto next = values.begin();
  for (dense::matrix& a : result) {
    for (int j = 0; j < a.columns(); ++j) {
      for (int i = 0; i < a.rows(); ++i) {
        a(i, j) = *next++;
      }
    }
  }
  return result;
}

template <class Method>
std::optional<triangle> stored_by([[maybe_unused]] Method method) {
  if constexpr (batched::symmetric_method<Method>) {
    return method.stored;
  } else {
    return {};
  }
}

/// `copies` of each order, taking turns, so that no two of one order are neighbours.
inline std::vector<int> in_turns(const std::vector<int>& orders, int copies) {
  std::vector<int> result;
  for (int copy = 0; copy < copies; ++copy) {
    result.insert(result.end(), orders.begin(), orders.end());
  }
  return result;
}

class mixed_batch : public executor_test {
 protected:
  [[nodiscard]] plan_type plan_for(const std::vector<int>& orders) const {
    const auto given = to_buffer(exec(), orders);
    return batched::mixed_plan{exec(), view(given)};
  }

  template <class Method>
  matrices suitable(Method /*method*/, const std::vector<int>& orders) {
    matrices result;
    for (const int n : orders) {
      const dense::matrix a =
          batched::symmetric_method<Method> ? random_.symmetric(n) : random_.general(n, n);
      result.push_back(batched::pivoting_method<Method>
                           ? a
                           : random_.shifted(a, !std::same_as<Method, batched::cholesky>));
    }
    return result;
  }

  matrices sides_for(const std::vector<int>& orders, int side_count) {
    matrices result;
    for (const int n : orders) {
      result.push_back(random_.general(n, side_count));
    }
    return result;
  }

  /// Status that no call gives, so that one left unwritten shows.
  [[nodiscard]] buffer<int, space> unset(size_type count) const {
    return to_buffer(exec(), std::vector<int>(static_cast<std::size_t>(count), -7));
  }

  template <class T>
  void expect_solved(const matrices& a, const buffer<T, space>& solutions, const matrices& b,
                     transpose flip = transpose::no) const {
    expect_small_errors(a, unpacked(to_host(exec(), solutions), b), b, flip,
                        std::numeric_limits<T>::epsilon());
  }

  dense::generator& random() { return random_; }

 private:
  static void expect_small_errors(const matrices& a, const matrices& x, const matrices& b,
                                  transpose flip, dense::real epsilon) {
    for (std::size_t k = 0; k < a.size(); ++k) {
      if (a[k].rows() > 0) {
        const dense::matrix left = flip == transpose::yes ? dense::transposed(a[k]) : a[k];
        EXPECT_LE(dense::backward_error(left, x[k], b[k]), (4 + a[k].rows()) * epsilon)
            << "system " << k << " of order " << a[k].rows();
      }
    }
  }

  dense::generator random_;
};

}  // namespace saddle::test::mixed
