#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include <saddle/direct/detail/symbolic/front_tree.hpp>

#include "support/bits.hpp"

namespace saddle::test::on_host {

/// Fronts are listed in postorder. A root's parent is -1.
struct front_shape {
  int pivots;
  int updates;
  int parent;
};

/// A matrix whose fronts have given shapes. Its diagonal dominates, with both signs.
class shaped_problem {
 public:
  detail::direct::front_tree tree;
  std::vector<double> diagonal;
  std::vector<double> below;
  std::vector<std::int8_t> signs;

  explicit shaped_problem(const std::vector<front_shape>& shapes) {
    std::vector<std::vector<int>> children(shapes.size());
    for (const front_shape& shape : shapes) {
      const int front = tree.front_count();
      tree.first_columns.push_back(tree.first_columns.back() + shape.pivots);
      tree.update_offsets.push_back(tree.update_offsets.back() + shape.updates);
      tree.parents.push_back(shape.parent);
      tree.children.insert(tree.children.end(), children[front].begin(), children[front].end());
      tree.child_offsets.push_back(static_cast<int>(tree.children.size()));
      if (shape.parent >= 0) {
        children[shape.parent].push_back(front);
      }
    }
    tree.unknowns.resize(order());
    std::iota(tree.unknowns.begin(), tree.unknowns.end(), 0);
    draw_rows();
    draw_entries();
  }

  [[nodiscard]] int order() const { return tree.column_count(); }

  /// Makes a 2 x 2 pivot with a zero diagonal from each `period` columns, where it fits its front.
  void add_pairs(int first, int period) {
    tree.opens_pair.resize(order());
    for (int column = first; column + 1 < order(); column += period) {
      if (!std::ranges::binary_search(tree.first_columns, column + 1)) {
        tree.opens_pair[column] = 1;
        below[tree.entry_offsets[column]] =
            2 * (diagonal[column] * signs[column] + diagonal[column + 1] * signs[column + 1]);
        diagonal[column] = diagonal[column + 1] = 0;
      }
    }
  }

  /// Clears the entries left of a column's pivot, so that elimination leaves it as it is given.
  void set_pivot(int column, double value) {
    for (std::size_t k = 0; k < below.size(); ++k) {
      below[k] = rows_[k] == column ? 0 : below[k];
    }
    diagonal[column] = value;
  }

  /// The inverse of D's diagonal, by dense elimination.
  [[nodiscard]] std::vector<double> inverse_pivots(bool replaces) const {
    std::vector<std::vector<double>> a(order(), std::vector<double>(order()));
    for_each_entry([&](int row, int column, double value) { a[column][row] = value; });
    const auto subtract = [&](int target, int source, double multiplier) {
      for (int row = target; multiplier != 0 && row < order(); ++row) {
        a[target][row] -= multiplier * a[source][row];
      }
    };
    std::vector<double> inverses;
    for (int k = 0; k < order(); k = static_cast<int>(inverses.size())) {
      if (!tree.opens_pair.empty() && tree.opens_pair[k] != 0) {
        const double beside = a[k][k + 1];
        const double determinant = a[k][k] * a[k + 1][k + 1] - beside * beside;
        inverses.insert(inverses.end(), {a[k + 1][k + 1] / determinant, a[k][k] / determinant});
        for (int j = k + 2; j < order(); ++j) {
          subtract(j, k, a[k][j] * inverses[k] - a[k + 1][j] * beside / determinant);
          subtract(j, k + 1, a[k + 1][j] * inverses[k + 1] - a[k][j] * beside / determinant);
        }
        continue;
      }
      const double largest = std::accumulate(a[k].begin() + k + 1, a[k].end(), 0.0, greater_size);
      const bool dwarfed = replaces && std::fabs(a[k][k]) <= 1e-10 * largest;
      inverses.push_back(1 / (dwarfed ? signs[k] * 1e-8 * std::max(largest, 1.0) : a[k][k]));
      for (int j = k + 1; j < order(); ++j) {
        subtract(j, k, a[k][j] * inverses[k]);
      }
    }
    return inverses;
  }

  /// The largest over the rows of |b - A x| / (|b| + |A| |x|).
  [[nodiscard]] double backward_error(const double* rhs, const double* x) const {
    std::vector<long double> residuals(rhs, rhs + order());
    std::vector<double> sizes(order());
    const auto subtract = [&](int row, double term) {
      residuals[row] -= term;
      sizes[row] += std::fabs(term);
    };
    for_each_entry([&](int row, int column, double value) {
      subtract(row, value * x[column]);
      subtract(column, row == column ? 0 : value * x[row]);
    });
    double worst = 0;
    for (int row = 0; row < order() && !std::isnan(worst); ++row) {
      const double error = static_cast<double>(residuals[row]) / (sizes[row] + std::fabs(rhs[row]));
      worst = std::max(std::fabs(error), worst);
    }
    return worst;
  }

 private:
  static double greater_size(double a, double b) { return std::max(a, std::fabs(b)); }

  template <class Visit>
  void for_each_entry(const Visit& visit) const {
    for (int column = 0; column < order(); ++column) {
      visit(column, column, diagonal[column]);
      for (int k = tree.entry_offsets[column]; k < tree.entry_offsets[column + 1]; ++k) {
        visit(rows_[k], column, below[k]);
      }
    }
  }

  [[nodiscard]] int row_of(int front, int local) const {
    const int pivots = tree.pivot_count(front);
    return local < pivots ? tree.first_columns[front] + local
                          : tree.update_rows_of(front)[local - pivots];
  }

  /// Each front takes a random subset of its parent's rows.
  void draw_rows() {
    tree.update_rows.resize(tree.update_offsets.back());
    tree.parent_rows.resize(tree.update_offsets.back());
    for (int front = tree.front_count() - 1; front >= 0; --front) {
      const int parent = tree.parents[front];
      const std::int64_t end = tree.update_offsets[front + 1];
      std::int64_t next = tree.update_offsets[front];
      for (int local = 0; next < end; ++local) {
        if (random_.below(tree.order_of(parent) - local) < end - next) {
          tree.parent_rows[next] = local;
          tree.update_rows[next++] = row_of(parent, local);
        }
      }
    }
  }

  /// A column's first entry is in its front's next row.
  void draw_entries() {
    diagonal.assign(order(), 1);
    for (int front = 0; front < tree.front_count(); ++front) {
      for (int j = 0; j < tree.pivot_count(front); ++j) {
        const int column = row_of(front, j);
        for (int i = j + 1; i < tree.order_of(front); i += 1 + static_cast<int>(random_.below(3))) {
          tree.entry_rows.push_back(i);
          rows_.push_back(row_of(front, i));
          below.push_back(static_cast<double>(random_.below(2000) - 1000) / 997 + 1e-4);
          diagonal[column] += std::fabs(below.back());
          diagonal[rows_.back()] += std::fabs(below.back());
        }
        tree.entry_offsets.push_back(static_cast<int>(below.size()));
        signs.push_back(random_.below(2) == 0 ? 1 : -1);
        diagonal[column] *= signs.back();
      }
    }
  }

  random_source random_{13};
  std::vector<int> rows_;
};

}  // namespace saddle::test::on_host
