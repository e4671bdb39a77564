#pragma once

// Members of one pattern, and a dense reference for their solutions.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <utility>
#include <vector>

#include "direct/direct_test.hpp"

namespace saddle::test::factoring::batches {

template <class T>
using dense_matrix = std::vector<std::vector<T>>;

/// Gaussian elimination with partial pivoting.
template <class T>
std::vector<T> dense_solution(dense_matrix<T> a, std::vector<T> b) {
  const std::size_t order = b.size();
  for (std::size_t k = 0; k < order; ++k) {
    std::size_t pivot = k;
    for (std::size_t i = k; i < order; ++i) {
      pivot = std::abs(a[i][k]) > std::abs(a[pivot][k]) ? i : pivot;
    }
    std::swap(a[k], a[pivot]);
    std::swap(b[k], b[pivot]);
    for (std::size_t i = k + 1; i < order; ++i) {
      const T factor = a[i][k] / a[k][k];
      for (std::size_t j = k; j < order && factor != T{}; ++j) {
        a[i][j] -= factor * a[k][j];
      }
      b[i] -= factor * b[k];
    }
  }
  for (std::size_t k = order; k-- > 0;) {
    for (std::size_t j = k + 1; j < order; ++j) {
      b[k] -= a[k][j] * b[j];
    }
    b[k] /= a[k][k];
  }
  return b;
}

inline dense_matrix<double> dense_of(const symmetric_problem& a) {
  dense_matrix<double> rows(a.order, numbers(a.order));
  a.for_each_entry(
      [&](std::size_t i, std::size_t j, double value) { rows[i][j] = rows[j][i] = value; });
  return rows;
}

template <class T>
::testing::AssertionResult is_near(const std::vector<T>& actual, const std::vector<T>& expected,
                                   double tolerance = 1e-10) {
  double scale = 0;
  for (const T& value : expected) {
    scale = std::max(scale, std::abs(value));
  }
  for (std::size_t k = 0; k < expected.size(); ++k) {
    if (!(std::abs(actual.at(k) - expected[k]) <= tolerance * scale)) {
      return ::testing::AssertionFailure()
             << "element " << k << " is " << actual[k] << ", not " << expected[k];
    }
  }
  return ::testing::AssertionSuccess();
}

template <class Member>
auto packed_values(const std::vector<Member>& members) {
  decltype(Member::values) all;
  for (const Member& member : members) {
    all.insert(all.end(), member.values.begin(), member.values.end());
  }
  return all;
}

inline constexpr int verified = static_cast<int>(factor_status::verified);
inline constexpr int unverified = static_cast<int>(factor_status::unverified);
inline constexpr int singular = static_cast<int>(factor_status::singular);
inline constexpr int not_definite = static_cast<int>(factor_status::not_definite);
inline constexpr int not_finite = static_cast<int>(factor_status::not_finite);

class batch_test : public direct_test {
 protected:
  /// The values are freed on return, since a batch keeps no pointer to them.
  template <class Batch, class Member>
  std::vector<int> refactor_all(Batch& many, const std::vector<Member>& members) {
    status_ = to_buffer(exec(), std::vector<int>(members.size(), -1));
    const auto values = to_buffer(exec(), packed_values(members));
    many.refactor(exec(), view(values), view(status_));
    return to_host(exec(), status_);
  }

  /// Gives every member the same side, and solves in place.
  template <class Batch, class T, class... More>
  std::vector<std::vector<T>> solve_all(Batch& many, const std::vector<T>& side,
                                        const More&... more) const {
    std::vector<T> sides;
    for (size_type member = 0; member < many.member_count(); ++member) {
      sides.insert(sides.end(), side.begin(), side.end());
    }
    auto x = to_buffer(exec(), sides);
    many.solve_factored(exec(), view(x), view(x), more...);
    return split(to_host(exec(), x), many.member_count());
  }

  template <class T>
  static std::vector<std::vector<T>> split(const std::vector<T>& all, size_type count) {
    std::vector<std::vector<T>> each;
    for (size_type member = 0; member < count; ++member) {
      const size_type length = std::ssize(all) / count;
      each.emplace_back(all.begin() + member * length, all.begin() + (member + 1) * length);
    }
    return each;
  }

  template <class Batch>
  std::pair<size_type, size_type> repair(Batch& many) {
    const batch_repair done = many.repair(exec(), view(status_));
    return {done.repaired, done.singular};
  }

  buffer<int, space> status_;
};

using repaired_and_singular = std::pair<size_type, size_type>;

}  // namespace saddle::test::factoring::batches
