#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/direct/detail/numeric/host/front.hpp>
#include <saddle/direct/detail/numeric/pivot_rules.hpp>
#include <saddle/direct/detail/pivoting/column_basis.hpp>
#include <saddle/direct/detail/pivoting/dense_front.hpp>
#include <saddle/direct/detail/pivoting/pivot_order.hpp>
#include <saddle/direct/detail/pivoting/rounding_levels.hpp>
#include <saddle/direct/detail/pivoting/threshold_pivoting.hpp>
#include <saddle/direct/detail/symbolic/front_tree.hpp>

// The search for pivots: a multifrontal LDL^T that delays a column to the parent front when it
// finds no sound pivot for it. It keeps no factors, only their order.
namespace saddle::detail::direct {

/// A postorder that visits each front's largest subtree first. Then only a logarithmic number of
/// fronts at a time wait with some of their children done.
inline std::vector<int> largest_subtree_first(const front_tree& tree) {
  const int count = tree.front_count();
  std::vector<int> sizes(count, 1);
  for (int front = 0; front < count; ++front) {
    if (tree.parents[front] != front_tree::no_parent) {
      sizes[tree.parents[front]] += sizes[front];
    }
  }
  std::vector<int> positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  std::vector<int> sequence(count);
  for (int front = count - 1; front >= 0; --front) {
    sequence[positions[front]] = front;
    const auto children = tree.children_of(front);
    const auto heaviest = std::ranges::max_element(children, {}, [&](int k) { return sizes[k]; });
    int end = positions[front] - sizes[front];
    const auto place = [&](int child) { positions[child] = end += sizes[child]; };
    std::for_each(heaviest, children.end(), place);
    std::for_each(children.begin(), heaviest, place);
  }
  return sequence;
}

/// The columns that one child could not eliminate.
struct delayed_block {
  int child;
  std::vector<int> columns;
  /// Column by column, on the rows of `columns` and then the child's update rows. Only the entries
  /// from the diagonal down are set.
  std::vector<double> entries;

  [[nodiscard]] int count() const { return static_cast<int>(columns.size()); }
  [[nodiscard]] std::span<double> column(int k) {
    const std::size_t height = entries.size() / columns.size();
    return std::span{entries}.subspan(k * height, height);
  }
};

/// What a front has received from the children that are done.
struct inheritance {
  int front;
  /// The sum of their updates, as a lower triangle packed by columns.
  std::vector<double> updates;
  std::vector<delayed_block> delayed;

  [[nodiscard]] size_type delayed_count() const {
    size_type count = 0;
    for (const delayed_block& block : delayed) {
      count += block.count();
    }
    return count;
  }
};

class pivot_searcher {
 public:
  pivot_searcher(const front_tree& tree, std::span<const double> diagonal,
                 std::span<const double> below)
      : tree_{tree}, diagonal_{diagonal}, below_{below}, levels_{diagonal} {
    order_.columns.reserve(diagonal.size());
    order_.opens_pair.reserve(diagonal.size());
  }

  pivot_order run() && {
    for (const int front : largest_subtree_first(tree_)) {
      thin_crowd(inheritance_of(front));
      assemble(waiting_[--waiting_count_]);
      threshold_pivoting{front_, levels_, order_, growth_limit}.run();
      if (tree_.parents[front] == front_tree::no_parent) {
        give_up_on_rest();
      } else {
        bequeath(front, inheritance_of(tree_.parents[front]));
      }
    }
    return std::move(order_);
  }

 private:
  static constexpr double growth_limit = 100;

  /// Delayed columns are a crowd if they exceed twice their new front's order by `spare`.
  struct concession {
    int spare;
    double growth_limit;
  };

  /// The last lets in pivots that the planned factorisation replaces, so it waits the longest.
  static constexpr std::array<concession, 5> concessions{
      {{32, 1e4}, {64, 1e6}, {128, 1e8}, {256, 0.5 / least_pivot_ratio}, {1024, 1e100}}};

  /// The fronts that wait are ancestors of the one at hand, so they form a stack.
  inheritance& inheritance_of(int front) {
    if (waiting_count_ == 0 || waiting_[waiting_count_ - 1].front != front) {
      waiting_.resize(std::max(waiting_.size(), waiting_count_ + 1));
      inheritance& fresh = waiting_[waiting_count_++];
      const size_type order = tree_.children_of(front).empty() ? 0 : tree_.order_of(front);
      fresh.front = front;
      fresh.updates.assign(order * (order + 1) / 2, 0.0);
      fresh.delayed.clear();
    }
    return waiting_[waiting_count_ - 1];
  }

  /// Delayed columns come first, so that they have the first choice of partners.
  void assemble(inheritance& inherited) {
    const int front = inherited.front;
    candidates_.clear();
    for (const delayed_block& block : inherited.delayed) {
      candidates_.insert(candidates_.end(), block.columns.begin(), block.columns.end());
    }
    const auto shift = static_cast<int>(candidates_.size());
    candidates_.resize(shift + tree_.pivot_count(front));
    std::iota(candidates_.begin() + shift, candidates_.end(), tree_.first_columns[front]);
    front_.reset(candidates_, tree_.update_rows_of(front));

    int first = 0;
    for (delayed_block& block : inherited.delayed) {
      copy_delayed(block, first, shift);
      first += block.count();
    }
    const double* updates = inherited.updates.data();
    for (int column = shift; !inherited.updates.empty() && column < front_.order(); ++column) {
      std::copy_n(updates, front_.order() - column, front_.lower(column) + column);
      updates += front_.order() - column;
    }
    add_matrix_entries(front, shift);
  }

  void copy_delayed(delayed_block& block, int first, int shift) {
    const auto rows = tree_.parent_rows_of(block.child);
    for (int k = 0; k < block.count(); ++k) {
      const auto entries = block.column(k);
      double* const target = front_.lower(first + k);
      std::copy(entries.begin() + k, entries.begin() + block.count(), target + first + k);
      for (std::size_t i = 0; i < rows.size(); ++i) {
        target[shift + rows[i]] = entries[block.count() + i];
      }
    }
  }

  void add_matrix_entries(int front, int shift) {
    for (int k = 0; k < tree_.pivot_count(front); ++k) {
      const int column = tree_.first_columns[front] + k;
      double* const target = front_.lower(shift + k) + shift;
      target[k] += diagonal_[column];
      for (int entry = tree_.entry_offsets[column]; entry < tree_.entry_offsets[column + 1];
           ++entry) {
        target[tree_.entry_rows[entry]] += below_[entry];
      }
    }
  }

  /// Hands what is left of the dense front, which is that of `child`, to its parent.
  void bequeath(int child, inheritance& heir) {
    const auto rows = tree_.parent_rows_of(child);
    const int end = front_.candidate_end();
    for (std::size_t j = 0; j < rows.size(); ++j) {
      const double* const source = front_.lower(end + static_cast<int>(j)) + end;
      double* const target =
          heir.updates.data() + column_origin(tree_.order_of(heir.front), rows[j]);
      for (std::size_t i = j; i < rows.size(); ++i) {
        target[rows[i]] += source[i];
      }
    }
    if (front_.first() < end) {
      heir.delayed.push_back(delayed_rest(child));
    }
  }

  [[nodiscard]] delayed_block delayed_rest(int child) const {
    const int first = front_.first();
    const auto columns = front_.columns().subspan(first, front_.candidate_end() - first);
    delayed_block block{child,
                        {columns.begin(), columns.end()},
                        std::vector<double>(columns.size() * (front_.order() - first))};
    for (int k = 0; k < block.count(); ++k) {
      const double* const source = front_.lower(first + k);
      std::copy(source + first + k, source + front_.order(), block.column(k).begin() + k);
    }
    return block;
  }

  /// A root finds a pivot among any columns that are not all rounding error or overflow.
  void give_up_on_rest() {
    for (const int column : front_.columns().subspan(front_.first())) {
      order_.add_zero(column);
    }
  }

  /// Many more delayed columns than rows that couple them would make a huge dense front, and mostly
  /// pivot on their small diagonal there all the same. So the children accept more growth instead.
  void thin_crowd(inheritance& heir) {
    for (std::size_t k = 0; k < concessions.size(); ++k) {
      // A concession that the order already holds is not worth waiting for again.
      const int spare = concessions[k < concessions_made_ ? 0 : k].spare;
      if (heir.delayed_count() <= size_type{2} * tree_.order_of(heir.front) + spare) {
        return;
      }
      concessions_made_ = std::max(concessions_made_, k + 1);
      clear_dependent_columns(heir);
      for (delayed_block& block : std::exchange(heir.delayed, {})) {
        try_again(block, concessions[k].growth_limit);
        bequeath(block.child, heir);
      }
    }
  }

  void try_again(delayed_block& block, double limit) {
    front_.reset(block.columns, tree_.update_rows_of(block.child));
    for (int k = 0; k < block.count(); ++k) {
      std::ranges::copy(block.column(k).subspan(k), front_.lower(k) + k);
    }
    threshold_pivoting{front_, levels_, order_, limit}.run();
  }

  /// Columns that vanish on all delayed rows span no more than the heir's order. Subtracting the
  /// others from a dependent one is a congruence, which leaves it zero.
  void clear_dependent_columns(inheritance& heir) const {
    column_basis basis;
    for (delayed_block& block : heir.delayed) {
      const auto rows = tree_.parent_rows_of(block.child);
      for (int k = 0; k < block.count(); ++k) {
        if (!vanishes_on_delayed_rows(block, k)) {
          continue;
        }
        const auto coupling = block.column(k).subspan(block.count());
        std::vector<double> column(tree_.order_of(heir.front));
        for (std::size_t i = 0; i < rows.size(); ++i) {
          column[rows[i]] = coupling[i];
        }
        if (basis.spans(std::move(column))) {
          std::ranges::fill(coupling, 0.0);
        }
      }
    }
  }

  [[nodiscard]] bool vanishes_on_delayed_rows(delayed_block& block, int k) const {
    for (int row = 0; row < block.count(); ++row) {
      const double entry = block.column(std::min(row, k))[std::max(row, k)];
      if (!levels_.is_negligible(entry, block.columns[row], block.columns[k])) {
        return false;
      }
    }
    return true;
  }

  const front_tree& tree_;
  std::span<const double> diagonal_;
  std::span<const double> below_;
  rounding_levels levels_;
  pivot_order order_{};
  dense_front front_;
  std::vector<int> candidates_;
  /// Those past `waiting_count_` are kept for their memory.
  std::vector<inheritance> waiting_;
  std::size_t waiting_count_ = 0;
  std::size_t concessions_made_ = 0;
};

/// Finds sound 1 x 1 and 2 x 2 pivots, and the inertia, for a finite and equilibrated matrix in the
/// numbering of a tree that has no pairs. Serial, and repeats.
inline pivot_order search_pivots(const front_tree& tree, std::span<const double> diagonal,
                                 std::span<const double> below) {
  return pivot_searcher{tree, diagonal, below}.run();
}

}  // namespace saddle::detail::direct
