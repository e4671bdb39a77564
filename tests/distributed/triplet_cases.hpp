#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include <saddle/distributed/assembly_plan.hpp>

#include "distributed/ranks_test.hpp"
#include "support/bits.hpp"
#include "support/reference_assembly.hpp"

namespace saddle::test {

/// Matrices from lists of cells, which every rank knows whole.
class triplets_test : public ranks_test {
 protected:
  /// A band, with duplicates, and some cells from all over.
  cell_list random_cells(size_type rows, size_type columns, size_type count) {
    cell_list list{rows, columns};
    for (size_type k = 0; k < count; ++k) {
      const size_type row = random_.below(rows);
      const size_type near = (row * columns / rows + random_.below(3)) % columns;
      list.add(row, random_.below(4) == 0 ? random_.below(columns) : near);
    }
    return list;
  }

  /// Plans with this rank's share of the list.
  template <class Index = int>
  [[nodiscard]] mpi::assembly_plan<space> plan_of(const executor_type& on,
                                                  const mpi::communicator& team,
                                                  const cell_list& list, mpi::slice share,
                                                  shape owned,
                                                  const assembly_options& options = {}) const {
    std::vector<Index> rows;
    std::vector<Index> columns;
    for (const auto& [row, column] : part_of(list.cells, share)) {
      rows.push_back(static_cast<Index>(row));
      columns.push_back(static_cast<Index>(column));
    }
    const auto own_rows = to_buffer(exec(), rows);
    const auto own_columns = to_buffer(exec(), columns);
    const coo_pattern pattern{list.rows, list.columns, view(own_rows), view(own_columns)};
    if (list.rows == list.columns) {
      return {on, team, owned.rows, pattern, options};
    }
    return {on, team, owned, pattern, options};
  }

  /// With even shares of the triplets, rows and columns.
  [[nodiscard]] mpi::assembly_plan<space> plan_of(const cell_list& list,
                                                  const assembly_options& options = {}) const {
    return plan_of(exec(), MPI_COMM_WORLD, list, even_slice(list.size()),
                   {even_slice(list.rows).size, even_slice(list.columns).size}, options);
  }

  template <class T>
  [[nodiscard]] buffer<T, space> put_evenly(const std::vector<T>& whole) const {
    return put_part(whole, even_slice(std::ssize(whole)));
  }

  template <class T>
  struct whole_matrix {
    index_list row_offsets{0};
    index_list columns;
    std::vector<T> values;
  };

  /// The global CSR matrix, on every rank.
  template <class T>
  [[nodiscard]] whole_matrix<T> whole_of(const mpi::matrix<T, space>& a) const {
    const index_list ghosts = to_host(exec(), a.ghost_columns());
    EXPECT_TRUE(std::ranges::adjacent_find(ghosts, std::greater_equal{}) == ghosts.end());
    const std::vector<T> values = to_host(exec(), a.values());
    const auto owned_offsets = to_host(exec(), a.owned_block().row_offsets());
    const auto owned_columns = to_host(exec(), a.owned_block().columns());
    const auto ghost_offsets = to_host(exec(), a.ghost_block().row_offsets());
    const auto ghost_columns = to_host(exec(), a.ghost_block().columns());
    const size_type first = a.owned_columns().first;

    whole_matrix<T> own;
    index_list lengths;
    for (size_type row = 0; row < a.owned_row_count(); ++row) {
      const size_type before = std::ssize(own.columns);
      const auto take_ghosts = [&](bool below) {
        for (int k = ghost_offsets[row]; k < ghost_offsets[row + 1]; ++k) {
          if ((ghosts[ghost_columns[k]] < first) == below) {
            own.columns.push_back(ghosts[ghost_columns[k]]);
            own.values.push_back(values[owned_columns.size() + k]);
          }
        }
      };
      take_ghosts(true);
      for (int k = owned_offsets[row]; k < owned_offsets[row + 1]; ++k) {
        own.columns.push_back(first + owned_columns[k]);
        own.values.push_back(values[k]);
      }
      take_ghosts(false);
      lengths.push_back(std::ssize(own.columns) - before);
    }
    whole_matrix<T> whole{{0}, gathered(own.columns), gathered(own.values)};
    for (const auto length : gathered(lengths)) {
      whole.row_offsets.push_back(whole.row_offsets.back() + length);
    }
    return whole;
  }

  template <class T>
  void expect_matrix(const mpi::matrix<T, space>& a, const reference_assembly& expected,
                     const std::vector<T>& values) const {
    const whole_matrix<T> whole = whole_of(a);
    EXPECT_EQ(whole.row_offsets, expected.row_offsets);
    EXPECT_EQ(whole.columns, expected.columns);
    EXPECT_TRUE(same_bits(whole.values, values));
  }

  /// The reductions that a refresh or a product takes.
  [[nodiscard]] int agreements() const { return rank_count() == 1 ? 0 : on_cuda ? 2 : 1; }

  /// Small integers, whose sums and products are exact in any order.
  template <class T = double>
  std::vector<T> exact_values(size_type count) {
    std::vector<T> values(count);
    for (T& value : values) {
      if constexpr (complex_scalar<T>) {
        value = T(random_.below(9) - 4, random_.below(9) - 4);
      } else {
        value = static_cast<T>(random_.below(9) - 4);
      }
    }
    return values;
  }

  random_source random_{16};
};

}  // namespace saddle::test
