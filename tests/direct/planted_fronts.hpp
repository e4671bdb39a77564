#pragma once

// Matrices whose fronts have the sizes that a test asks for, and a serial LDL^T of them.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include <saddle/direct/detail/symbolic/front_tree.hpp>

namespace saddle::test {

/// A front and its subtree. The children's update rows are drawn from its own rows.
struct planted_front {
  int pivots;
  int updates = 0;
  std::vector<planted_front> children = {};
};

/// Strongly dominant in its diagonal or its pairs, with pivots of both signs.
class planted_matrix {
 public:
  detail::direct::front_tree tree;
  std::vector<double> diagonal;
  std::vector<double> below;
  /// The row of each of `below`.
  std::vector<int> rows;
  std::vector<std::int8_t> signs;

  /// Each pivot that can opens a pair with probability `pair_share`.
  explicit planted_matrix(const std::vector<planted_front>& roots, double pair_share = 0) {
    for (const planted_front& root : roots) {
      number(root);
    }
    draw_rows();
    tree.opens_pair.resize(pair_share > 0 ? order() : 0);
    for (int front = 0; front < tree.front_count(); ++front) {
      draw_entries(front, pair_share);
    }
    make_dominant();
  }

  [[nodiscard]] int order() const { return tree.column_count(); }
  [[nodiscard]] bool opens_pair(int column) const {
    return !tree.opens_pair.empty() && column >= 0 && tree.opens_pair[column] != 0;
  }

  /// Calls `visit(row, column, entry)` for each entry below the diagonal.
  void for_each_entry(auto visit) const {
    for (int column = 0; column < order(); ++column) {
      for (int k = tree.entry_offsets[column]; k < tree.entry_offsets[column + 1]; ++k) {
        visit(rows[k], column, k);
      }
    }
  }

  /// The worst of |b - A x| / (|A| |x| + |b|) over the rows; NaN if any is.
  [[nodiscard]] double backward_error(const double* x, const double* b) const {
    std::vector<double> residual(b, b + order());
    std::vector<double> bound(order());
    const auto add = [&](int row, double term) {
      residual[row] -= term;
      bound[row] += std::fabs(term);
    };
    for_each_entry([&](int row, int column, int k) {
      add(row, below[k] * x[column]);
      add(column, below[k] * x[row]);
    });
    double worst = 0;
    for (int row = 0; row < order(); ++row) {
      add(row, diagonal[row] * x[row]);
      const double error = std::fabs(residual[row]) / (bound[row] + std::fabs(b[row]));
      worst = error > worst || std::isnan(error) ? error : worst;
    }
    return worst;
  }

 private:
  double draw() { return std::uniform_real_distribution<double>{-1, 1}(engine_); }
  bool draw(double chance) { return std::fabs(draw()) <= chance; }

  int number(const planted_front& front) {
    std::vector<int> children;
    children.reserve(front.children.size());
    for (const planted_front& child : front.children) {
      children.push_back(number(child));
    }
    const int own = tree.front_count();
    for (const int child : children) {
      tree.parents[child] = own;
      tree.children.push_back(child);
    }
    tree.parents.push_back(detail::direct::front_tree::no_parent);
    tree.child_offsets.push_back(static_cast<int>(tree.children.size()));
    tree.first_columns.push_back(order() + front.pivots);
    tree.update_offsets.push_back(tree.update_offsets.back() + front.updates);
    return own;
  }

  [[nodiscard]] int row_of(int front, int local) const {
    const int pivots = tree.pivot_count(front);
    return local < pivots ? tree.first_columns[front] + local
                          : tree.update_rows_of(front)[local - pivots];
  }

  void draw_rows() {
    tree.parent_rows.resize(tree.update_offsets.back());
    tree.update_rows.resize(tree.update_offsets.back());
    for (int front = tree.front_count() - 1; front >= 0; --front) {
      std::vector<int> all(tree.order_of(front));
      std::iota(all.begin(), all.end(), 0);
      for (const int child : tree.children_of(front)) {
        std::sample(all.begin(), all.end(), tree.parent_rows.begin() + tree.update_offsets[child],
                    tree.update_count(child), engine_);
        for (auto k = tree.update_offsets[child]; k < tree.update_offsets[child + 1]; ++k) {
          tree.update_rows[k] = row_of(front, tree.parent_rows[k]);
        }
      }
    }
  }

  /// The entry just below a pivot is always stored, and comes last.
  void draw_entries(int front, double pair_share) {
    for (int pivot = 0; pivot < tree.pivot_count(front); ++pivot) {
      const int column = tree.first_columns[front] + pivot;
      if (pair_share > 0 && pivot + 1 < tree.pivot_count(front) && !opens_pair(column - 1)) {
        tree.opens_pair[column] = draw(pair_share) ? 1 : 0;
      }
      for (int local = tree.order_of(front) - 1; local > pivot; --local) {
        if (local == pivot + 1 || draw(0.4)) {
          tree.entry_rows.push_back(local);
          rows.push_back(row_of(front, local));
          below.push_back(draw());
        }
      }
      tree.entry_offsets.push_back(static_cast<int>(rows.size()));
    }
  }

  void make_dominant() {
    diagonal.assign(order(), 1);
    for_each_entry([&](int row, int column, int k) {
      diagonal[row] += std::fabs(below[k]);
      diagonal[column] += std::fabs(below[k]);
    });
    for (int column = 0; column < order(); ++column) {
      signs.push_back(draw(0.5) ? 1 : -1);
      diagonal[column] *= signs.back();
    }
    for (int column = 0; column < order(); ++column) {
      if (opens_pair(column)) {
        below[tree.entry_offsets[column + 1] - 1] =
            std::fabs(diagonal[column]) + std::fabs(diagonal[column + 1]);
        diagonal[column] = 0;
        diagonal[column + 1] *= 0.25;
      }
    }
  }

  std::mt19937_64 engine_{13};
};

/// Column by column, each from the earlier ones that have its row. Pivots are replaced as the
/// manual says.
class reference_ldlt {
 public:
  std::vector<double> inverse_diagonal;
  /// 0 where no pair opens.
  std::vector<double> inverse_beside;

  explicit reference_ldlt(const planted_matrix& a)
      : inverse_diagonal(a.order()),
        inverse_beside(a.order()),
        a_{a},
        scaled_(a.order()),
        multipliers_(a.order()),
        work_(a.order()) {
    for (int front = 0; front < a.tree.front_count(); ++front) {
      std::vector<int> rows(a.tree.pivot_count(front));
      std::iota(rows.begin(), rows.end(), a.tree.first_columns[front]);
      std::ranges::copy(a.tree.update_rows_of(front), std::back_inserter(rows));
      while (!rows.empty() && rows[0] < a.tree.first_columns[front + 1]) {
        const bool pair = a.opens_pair(rows[0]);
        pair ? eliminate_pair(rows) : eliminate_single(rows);
        rows.erase(rows.begin(), rows.begin() + (pair ? 2 : 1));
      }
    }
  }

 private:
  struct entry {
    int index;
    double value;
  };

  std::vector<double> updated_column(int column, const std::vector<int>& rows) {
    for (const int row : rows) {
      work_[row] = row == column ? a_.diagonal[column] : 0;
    }
    for (int k = a_.tree.entry_offsets[column]; k < a_.tree.entry_offsets[column + 1]; ++k) {
      work_[a_.rows[k]] = a_.below[k];
    }
    double* const work = work_.data();
    for (const entry& multiplier : multipliers_[column]) {
      const std::vector<entry>& earlier = scaled_[multiplier.index];
      for (const entry *end = earlier.data() + earlier.size(), *first = earlier.data();
           end != first && end[-1].index >= column; --end) {
        work[end[-1].index] -= end[-1].value * multiplier.value;
      }
    }
    std::vector<double> values(rows.size());
    std::ranges::transform(rows, values.begin(), [&](int row) { return work[row]; });
    return values;
  }

  void keep(int row, int column, double scaled, double multiplier) {
    scaled_[column].push_back({row, scaled});
    multipliers_[row].push_back({column, multiplier});
  }

  void eliminate_single(const std::vector<int>& rows) {
    const std::vector<double> u = updated_column(rows[0], rows);
    double most = 0;
    for (std::size_t k = 1; k < rows.size(); ++k) {
      most = std::max(most, std::fabs(u[k]));
    }
    const double pivot =
        std::fabs(u[0]) <= 1e-10 * most ? a_.signs[rows[0]] * 1e-8 * std::max(most, 1.0) : u[0];
    inverse_diagonal[rows[0]] = 1 / pivot;
    for (std::size_t k = 1; k < rows.size(); ++k) {
      keep(rows[k], rows[0], u[k], u[k] / pivot);
    }
  }

  void eliminate_pair(const std::vector<int>& rows) {
    const std::vector<double> u = updated_column(rows[0], rows);
    const std::vector<double> v = updated_column(rows[1], rows);
    const double determinant = u[0] * v[1] - u[1] * u[1];
    inverse_diagonal[rows[0]] = v[1] / determinant;
    inverse_diagonal[rows[1]] = u[0] / determinant;
    inverse_beside[rows[0]] = -u[1] / determinant;
    for (std::size_t k = 2; k < rows.size(); ++k) {
      keep(rows[k], rows[0], u[k], (u[k] * v[1] - v[k] * u[1]) / determinant);
      keep(rows[k], rows[1], v[k], (v[k] * u[0] - u[k] * u[1]) / determinant);
    }
  }

  const planted_matrix& a_;
  /// L D by columns, and L by rows.
  std::vector<std::vector<entry>> scaled_;
  std::vector<std::vector<entry>> multipliers_;
  std::vector<double> work_;
};

}  // namespace saddle::test
