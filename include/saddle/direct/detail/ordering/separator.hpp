#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <vector>

#include <saddle/direct/detail/ordering/coarsening.hpp>
#include <saddle/direct/detail/ordering/graph.hpp>

namespace saddle::detail::direct {

/// No edge joins `left` to `right`.
enum class cut_side : std::uint8_t { left, right, between };

constexpr cut_side opposite(cut_side side) {
  return side == cut_side::left ? cut_side::right : cut_side::left;
}

inline constexpr std::int64_t useless_cut = std::numeric_limits<std::int64_t>::max();

struct cut_weights {
  int left = 0;
  int right = 0;
  int between = 0;

  int& of(cut_side side) { return side == cut_side::left ? left : right; }

  /// The separator's weight over the product of the sides', in fixed point so that every platform
  /// agrees. A side pays extra above 60% of the whole and may not pass 80%, which bounds the depth.
  std::int64_t cost() const {
    const std::int64_t lighter = std::min(left, right);
    const std::int64_t heavier = std::max(left, right);
    const std::int64_t total = lighter + heavier + between;
    if (lighter == 0 || 5 * heavier > 4 * total) {
      return useless_cut;
    }
    const int total_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(total)));
    const std::int64_t product = (lighter * heavier >> std::max(2 * total_bits - 22, 0)) + 1;
    const std::int64_t ratio = (std::int64_t{between} << 26) / product;
    const std::int64_t excess = 5 * heavier - 3 * total;
    return excess <= 0 ? ratio : ratio + ratio / 128 * (80 * excess / total);
  }
};

struct vertex_cut {
  std::vector<cut_side> side_of;
  std::vector<int> separator;
  cut_weights weights;

  std::int64_t cost() const { return weights.cost(); }
};

/// The same cut, of the graph whose `groups` made the coarse one.
inline vertex_cut finer_cut(const vertex_cut& coarse, const grouping& groups) {
  vertex_cut fine{std::vector<cut_side>(groups.group_of.size()), {}, coarse.weights};
  std::ranges::transform(groups.group_of, fine.side_of.begin(),
                         [&](int group) { return coarse.side_of[group]; });
  fine.separator.reserve(4 * coarse.separator.size());
  for (const int group : coarse.separator) {
    groups.for_each_member(group, [&](int vertex) { fine.separator.push_back(vertex); });
  }
  return fine;
}

}  // namespace saddle::detail::direct
