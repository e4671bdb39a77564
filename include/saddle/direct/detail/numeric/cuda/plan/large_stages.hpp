#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/cuda/plan/draft.hpp>
#include <saddle/direct/detail/numeric/cuda/tables.hpp>
#include <saddle/direct/detail/numeric/cuda/tuning.hpp>
#include <saddle/direct/detail/symbolic/edge_list.hpp>

namespace saddle::detail::direct::cuda_fronts {

/// Writes a stage of large fronts. Panels and bands are numbered from a front's last, and those of
/// one number share their launches. So all fronts come to their greatest update together.
class large_stage_writer {
 public:
  large_stage_writer(draft& plan, std::span<const int> fronts) : plan_{plan}, tables_{plan.tables} {
    const int first = next_index(tables_.assembly_tiles);
    for (const int front : fronts) {
      add_front(front);
    }
    steps_.factor.push_back(
        {step_kind::assemble_tiles, {first, next_index(tables_.assembly_tiles)}});
  }

  step_lists write() && {
    int panel_count = 0;
    for (const cut_front& front : fronts_) {
      panel_count = std::max(panel_count, front.panel_count());
    }
    for (int panel = panel_count - 1; panel >= 0; --panel) {
      add_factor_steps(panel);
      if (panel % band_panels == 0) {
        add_solve_steps(panel);
      }
    }
    return std::move(steps_);
  }

 private:
  struct cut_front {
    large_task whole;
    /// The lowest pivot of each panel, and then the order.
    std::vector<int> cuts;

    [[nodiscard]] int panel_count() const { return static_cast<int>(cuts.size() - 1); }
    [[nodiscard]] interval panel(int number) const { return {cuts[number], cuts[number + 1]}; }
    [[nodiscard]] interval band_of(int number) const {
      const int first = number - number % band_panels;
      return {cuts[first], cuts[std::min(first + band_panels, panel_count())]};
    }
    [[nodiscard]] large_task task(interval pivots, interval reach) const {
      large_task part = whole;
      part.pivots = pivots;
      part.reach = reach;
      return part;
    }
  };

  void add_front(int front) {
    front_shape shape = plan_.add_shape(front);
    shape.factor =
        round_up(plan_.sizes.factors, sector_length) - size_type{shape.updates} * shape.stride();
    // An update reads whole tiles, even past the end of the last column.
    plan_.sizes.factors = shape.large_column(shape.order) + tile_side;
    shape.first_scratch_row = table_index(plan_.sizes.scratch_rows);
    plan_.sizes.scratch_rows += shape.order;
    const size_type first_strip = std::ssize(tables_.child_strips);
    const int child_count = add_child_strips(front);
    const large_task whole{
        shape,      plan_.updates.offset_of(front), {shape.updates, shape.order}, {}, first_strip,
        child_count};
    add_assembly_tiles(front, add_task(whole));
    fronts_.push_back({whole, cuts_of(shape)});
  }

  [[nodiscard]] std::vector<int> cuts_of(const front_shape& shape) const {
    const std::vector<std::uint8_t>& opens_pair = plan_.tree.opens_pair;
    std::vector<int> cuts{shape.updates};
    while (cuts.back() + tile_side < shape.order) {
      const int cut = cuts.back() + tile_side;
      const bool splits_pair = !opens_pair.empty() && opens_pair[shape.column_of(cut)] != 0;
      cuts.push_back(splits_pair ? cut - 1 : cut);
    }
    cuts.push_back(shape.order);
    return cuts;
  }

  /// Returns the number of dense children.
  int add_child_strips(int front) {
    std::vector<int> dense;
    for (const int child : plan_.tree.children_of(front)) {
      if (!plan_.is_listed(child)) {
        dense.push_back(child);
      }
    }
    const size_type count = std::ssize(dense);
    const size_type first = std::ssize(tables_.child_strips);
    tables_.child_strips.resize(first + count * ceil_div(plan_.tree.order_of(front), tile_side));
    for (size_type k = 0; k < count; ++k) {
      for (int own_row = plan_.tree.update_count(dense[k]) - 1; own_row >= 0; --own_row) {
        const int row = plan_.parent_row(dense[k], own_row);
        child_strip& strip = tables_.child_strips[first + row / tile_side * count + k];
        strip = {plan_.updates.offset_of(dense[k]),
                 strip.rows | std::uint64_t{1} << (row % tile_side), own_row};
      }
    }
    return static_cast<int>(count);
  }

  void add_assembly_tiles(int front, int task) {
    const int strips = ceil_div(plan_.tree.order_of(front), tile_side);
    const auto tile_of = [](int row, int column) {
      return triangle(column / tile_side) + row / tile_side;
    };
    const auto place_of = [](int row, int column) {
      return column % tile_side * tile_side + row % tile_side;
    };
    std::vector<int> entry_offsets(triangle<size_type>(strips) + 1);
    std::vector<tile_entry> entries;
    sort_by_key(entry_offsets, entries, [&](const auto& emit) {
      plan_.for_each_matrix_entry(front, [&](int row, int column, int source) {
        emit(tile_of(row, column), tile_entry{source, place_of(row, column)});
      });
    });
    std::vector<int> listed_offsets(entry_offsets.size());
    std::vector<listed_entry> listed;
    sort_by_key(listed_offsets, listed, [&](const auto& emit) {
      plan_.for_each_listed_entry(front, [&](int row, int column, int slot_index) {
        emit(tile_of(row, column), listed_entry{place_of(row, column), slot_index});
      });
    });

    const int first = next_index(tables_.tile_entries);
    tables_.tile_entries.insert(tables_.tile_entries.end(), entries.begin(), entries.end());
    for (int column = 0, tile = 0; column < strips; ++column) {
      for (int row = 0; row <= column; ++row, ++tile) {
        tables_.assembly_tiles.push_back(
            {{task, row * tile_side, column * tile_side},
             {first + entry_offsets[tile], first + entry_offsets[tile + 1]},
             plan_.add_entry_runs({listed.data() + listed_offsets[tile],
                                   listed.data() + listed_offsets[tile + 1]})});
      }
    }
  }

  int add_task(const large_task& task) {
    tables_.tasks.push_back(task);
    return next_index(tables_.tasks) - 1;
  }

  void add_rows(int task, interval rows, int height, int column = 0) {
    for (int row = rows.low; row < rows.high; row += height) {
      tables_.tiles.push_back({task, row, column});
    }
  }

  /// The tiles that `add_tiles(front)` adds for each front which has that panel.
  template <class AddTiles>
  interval tiles_for(int panel, const AddTiles& add_tiles) {
    const int first = next_index(tables_.tiles);
    for (const cut_front& front : fronts_) {
      if (panel < front.panel_count()) {
        add_tiles(front);
      }
    }
    return {first, next_index(tables_.tiles)};
  }

  void add_factor_steps(int panel) {
    const interval slices = tiles_for(panel, [&](const cut_front& front) {
      const interval pivots = front.panel(panel);
      const interval band = front.band_of(panel);
      const int task = add_task(front.task(pivots, band));
      for (const interval rows : {{0, pivots.low}, pivots, interval{pivots.high, band.high}}) {
        add_rows(task, rows, tile_side);
      }
    });
    const interval updated = tiles_for(panel, [&](const cut_front& front) {
      const interval band = front.band_of(panel);
      add_update(panel % band_panels == 0 ? front.task(band, {0, band.low})
                                          : front.task(front.panel(panel), band));
    });
    steps_.factor.push_back({step_kind::factor_panels, slices});
    steps_.factor.push_back({step_kind::update_tiles, updated});
  }

  void add_update(const large_task& update) {
    const int task = add_task(update);
    const int low = update.pivots.low;
    const auto has_entries = [&](int row, int column) {
      return row < std::min(column + tile_side, low) ||
             (row + tile_side > low && update.reach.high > low);
    };
    constexpr int width = columns_abreast * tile_side;
    for (int first = update.reach.low; first < low; first += width) {
      for (int row = 0; row < update.reach.high; row += tile_side) {
        for (int column = first; column < std::min(first + width, low); column += tile_side) {
          if (has_entries(row, column)) {
            tables_.tiles.push_back({task, row, column});
          }
        }
      }
    }
  }

  void add_solve_steps(int panel) {
    const auto product = [&](bool within_band, int height) {
      return tiles_for(panel, [&](const cut_front& front) {
        const interval band = front.band_of(panel);
        add_rows(add_task(front.task(band, band)), within_band ? band : interval{0, band.low},
                 height);
      });
    };
    const interval band_columns = product(true, product_warps);
    const interval other_rows = product(false, product_rows);
    steps_.forward.push_back({step_kind::forward_bands, band_columns});
    steps_.forward.push_back({step_kind::forward_updates, other_rows});
    steps_.backward.push_back({step_kind::backward_bands, product(true, product_rows)});
    if (other_rows.size() > 0) {
      steps_.backward.push_back({step_kind::backward_updates, band_columns});
    }
  }

  draft& plan_;
  front_tables<host_table>& tables_;
  std::vector<cut_front> fronts_;
  step_lists steps_;
};

}  // namespace saddle::detail::direct::cuda_fronts
