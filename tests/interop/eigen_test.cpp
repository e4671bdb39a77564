// Sharing vectors and matrices with Eigen.

#include <gtest/gtest.h>

#include <complex>
#include <concepts>
#include <cstdint>
#include <utility>
#include <vector>

#include <saddle/interop/eigen.hpp>
#include <saddle/sparse/spmv.hpp>

#include "support/executor_test.hpp"
#include "support/matrices.hpp"

namespace saddle::test {
namespace {

using by_rows = Eigen::SparseMatrix<double, Eigen::RowMajor>;
using by_columns = Eigen::SparseMatrix<double>;

template <class Object, class View>
concept viewed_as = requires(Object&& object) {
  { view(std::forward<Object>(object)) } -> std::same_as<View>;
};

template <class Object>
concept refused = !requires(Object&& object) { view(std::forward<Object>(object)); };

static_assert(viewed_as<Eigen::VectorXd&, host_view<double>>);
static_assert(viewed_as<const Eigen::ArrayXi&, host_view<const int>>);
static_assert(viewed_as<Eigen::RowVector3cf&, host_view<std::complex<float>>>);
static_assert(viewed_as<Eigen::Map<const Eigen::VectorXf>, host_view<const float>>);
static_assert(viewed_as<Eigen::Ref<const Eigen::VectorXd>&, host_view<const double>>);
static_assert(viewed_as<const Eigen::MatrixXd&, dense_view<const double, host_space>>);
static_assert(viewed_as<by_rows&, csr_view<double, host_space>>);
static_assert(viewed_as<const by_rows&, csr_view<const double, host_space>>);
static_assert(viewed_as<Eigen::SparseMatrix<float, Eigen::RowMajor, std::int64_t>&,
                        csr_view<float, host_space, std::int64_t>>);
static_assert(refused<Eigen::VectorXd> && refused<const Eigen::MatrixXd> && refused<by_rows>);
static_assert(refused<Eigen::Ref<const Eigen::VectorXd>> && refused<Eigen::SparseVector<double>&>);
static_assert(refused<decltype(2 * std::declval<Eigen::VectorXd&>())>);

template <class View>
concept mapped = requires(View array) { as_eigen(array); };

static_assert(mapped<host_view<const int>> && !mapped<device_view<int>>);
static_assert(!mapped<csr_view<double, host_space, int, std::int64_t>>);

/// Small whole numbers, so that every order of summation is exact. Half of them are zero.
Eigen::MatrixXd random_matrix(int rows, int columns, random_source& random) {
  Eigen::MatrixXd made(rows, columns);
  for (double& value : made.reshaped()) {
    value = static_cast<double>(random.below(2) * (1 + random.below(9)));
  }
  return made;
}

TEST(Eigen, VectorsAreSharedBothWays) {
  Eigen::VectorXd x{{1, 2, 3, 4}};
  view(x.segment(1, 2))[1] = 7;
  EXPECT_EQ(view(x.segment(1, 2)).size(), 2);
  EXPECT_EQ(x[2], 7);

  std::vector<double> y(4);
  as_eigen(view(y)) = 2 * x;
  EXPECT_EQ(y, (std::vector<double>{2, 4, 14, 8}));
  EXPECT_EQ(as_eigen(view(std::as_const(y))).data(), y.data());

  Eigen::VectorXd none;
  EXPECT_EQ(as_eigen(view(none)).size(), 0);
}

TEST(Eigen, DenseMatricesKeepTheirOrderAndPadding) {
  const auto expect_shared = [](auto&& matrix) {
    const auto shared = view(matrix);
    const auto back = view(as_eigen(shared));
    ASSERT_EQ(back.row_count(), matrix.rows());
    ASSERT_EQ(back.column_count(), matrix.cols());
    for (int row = 0; row < matrix.rows(); ++row) {
      for (int column = 0; column < matrix.cols(); ++column) {
        ASSERT_EQ(&shared(row, column), &matrix(row, column));
        ASSERT_EQ(&back(row, column), &matrix(row, column));
      }
    }
  };
  Eigen::MatrixXd whole(5, 4);
  for (int rows = 0; rows <= 4; ++rows) {
    for (int columns = 0; columns <= 3; ++columns) {
      expect_shared(whole.block(1, 1, rows, columns));
      expect_shared(whole.block(1, 1, rows, columns).transpose());
    }
  }
}

TEST(Eigen, SparseProductsAgreeWithDenseOnes) {
  const host_executor exec;
  random_source random{15};
  for (const auto& [rows, columns] : {std::pair{0, 0}, {0, 3}, {3, 0}, {1, 1}, {7, 4}, {30, 41}}) {
    const Eigen::MatrixXd dense = random_matrix(rows, columns, random);
    const Eigen::VectorXd x = random_matrix(columns, 1, random);
    const Eigen::VectorXd expected = dense.lazyProduct(x);
    Eigen::VectorXd y(rows);

    const by_rows a = dense.sparseView();
    spmv(exec, 1, view(a), view(x), 0, view(y));
    EXPECT_EQ(y, expected);

    const by_columns flipped = a.transpose();
    spmv(exec, -1, view(flipped.transpose()), view(x), 0, view(y));
    EXPECT_EQ(y, -expected);

    const csr_matrix owned{exec, view(a)};
    y = as_eigen(view(owned)) * x;
    EXPECT_EQ(y, expected);
  }
}

TEST(Eigen, SparseValuesAreSharedBothWays) {
  by_rows a(2, 3);
  a.insert(0, 2) = 5;
  a.insert(1, 0) = 6;
  EXPECT_TRUE(fails_with([&] { view(a); }, "makeCompressed"));
  a.makeCompressed();
  view(a).values()[0] = 7;
  as_eigen(view(a)) *= 2;
  EXPECT_EQ(a.coeff(0, 2), 14);
  EXPECT_EQ(a.coeff(1, 0), 12);
  EXPECT_EQ(view(as_eigen(view(std::as_const(a)))).columns().data(), a.innerIndexPtr());
  EXPECT_EQ(view(a.topRows(1)).entry_count(), 1);
  EXPECT_TRUE(fails_with([&] { view(a.bottomRows(1)); }, "must start at the first entry"));
}

TEST(Eigen, ScatteredElementsAreRefused) {
  Eigen::MatrixXd whole(4, 4);
  EXPECT_TRUE(fails_with([&] { view(whole.row(1)); }, "side by side", "4 apart"));
  using strides = Eigen::Stride<8, 2>;
  EXPECT_TRUE(fails_with([&] { view(Eigen::Map<Eigen::MatrixXd, 0, strides>{whole.data(), 2, 2}); },
                         "strides of 2 and 8"));
}

}  // namespace
}  // namespace saddle::test
