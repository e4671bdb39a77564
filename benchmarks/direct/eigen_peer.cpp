#include <algorithm>
#include <iostream>  // Eigen's METIS module uses it without including it
#include <memory>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <Eigen/SparseCholesky>
#ifdef SADDLE_HAS_METIS
#include <Eigen/MetisSupport>
#endif

#include <saddle/core/error.hpp>

#include "direct/host_peers.hpp"

namespace saddle::bench {
namespace {

using sparse_matrix = Eigen::SparseMatrix<double>;
using permutation = Eigen::PermutationMatrix<Eigen::Dynamic>;

/// Eigen's LDL^T never pivots: it is a Cholesky factorisation without the square roots. Left to
/// itself it permutes the whole matrix each time. Here it is faster, as only values are gathered.
template <class Ordering>
class eigen_contender final : public contender {
 public:
  explicit eigen_contender(const workload& work)
      : pattern_{work.first},
        values_{work.first.values},
        rhs_{Eigen::VectorXd::Map(work.rhs.data(), work.first.order)} {}

  void set_values(const std::vector<double>& values) override { values_ = values; }

  void analyse() override {
    std::vector<double> slots(values_.size());
    std::iota(slots.begin(), slots.end(), 0.0);
    // A lower triangle by rows is an upper one by columns.
    const sparse_matrix upper = Eigen::Map<const sparse_matrix>{
        pattern_.order,          pattern_.order,          std::ssize(slots),
        pattern_.offsets.data(), pattern_.columns.data(), slots.data()};
    Ordering{}(sparse_matrix{upper.selfadjointView<Eigen::Upper>()}, order_);
    places_ = order_.inverse();
    permuted_.resize(pattern_.order, pattern_.order);
    permuted_.selfadjointView<Eigen::Upper>() =
        upper.selfadjointView<Eigen::Upper>().twistedBy(places_);
    sources_.assign(permuted_.valuePtr(), permuted_.valuePtr() + slots.size());
    solver_.analyzePattern(permuted_);
  }

  void factor() override {
    std::ranges::transform(sources_, permuted_.valuePtr(), [&](int slot) { return values_[slot]; });
    solver_.factorize(permuted_);
    detail::require(solver_.info() == Eigen::Success, "Eigen cannot factor the matrix");
  }

  void solve() override {
    scratch_ = places_ * rhs_;
    scratch_ = solver_.solve(scratch_);
    solution_ = order_ * scratch_;
  }

  std::vector<double> take_solution() override {
    std::vector<double> taken(solution_.begin(), solution_.end());
    solution_.setZero();
    return taken;
  }

  figures describe() override {
    return {{"negative", (solver_.vectorD().array() < 0).count()},
            {"factor_entries", solver_.matrixL().nestedExpression().nonZeros() + rhs_.size()}};
  }

 private:
  const symmetric_problem& pattern_;
  std::vector<double> values_;
  Eigen::VectorXd rhs_;
  Eigen::VectorXd scratch_;
  Eigen::VectorXd solution_;
  permutation order_;
  permutation places_;
  sparse_matrix permuted_;
  std::vector<int> sources_;
  Eigen::SimplicialLDLT<sparse_matrix, Eigen::Upper, Eigen::NaturalOrdering<int>> solver_;
};

template <class Ordering>
route eigen_route(std::string name) {
  return {std::move(name),
          [](const workload& work) { return std::make_unique<eigen_contender<Ordering>>(work); }};
}

}  // namespace

std::vector<route> eigen_routes() {
  std::vector routes{eigen_route<Eigen::AMDOrdering<int>>("eigen_simplicial_amd")};
#ifdef SADDLE_HAS_METIS
  routes.push_back(eigen_route<Eigen::MetisOrdering<int>>("eigen_simplicial_metis"));
#endif
  return routes;
}

}  // namespace saddle::bench
