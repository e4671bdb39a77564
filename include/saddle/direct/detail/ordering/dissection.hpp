#pragma once

// Nested dissection: a separator goes last, and the components that it leaves are ordered alike.

#include <algorithm>
#include <cstddef>
#include <exception>
#include <iterator>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <saddle/direct/detail/ordering/bisection.hpp>
#include <saddle/direct/detail/ordering/components.hpp>
#include <saddle/direct/detail/ordering/dense_rows.hpp>
#include <saddle/direct/detail/ordering/graph.hpp>
#include <saddle/direct/detail/ordering/leaf_order.hpp>
#include <saddle/direct/detail/ordering/thinning.hpp>
#include <saddle/direct/detail/ordering/twins.hpp>

namespace saddle::detail::direct {

/// Each subgraph owns a stretch of the order and is cut by choices of its own, so it does not
/// matter which thread takes it, or when.
class nested_dissection {
 public:
  explicit nested_dissection(const weighted_graph& whole) : whole_{whole} {}

  std::vector<int> order(int thread_count) const {
    std::vector<int> order(whole_.vertex_count());
    std::iota(order.begin(), order.end(), 0);
    std::vector<piece> pieces;
    split(whole_, order, {}, {}, pieces);
    while (!pieces.empty()) {
      pieces = advance_all(std::move(pieces), thread_count);
    }
    return order;
  }

 private:
  static constexpr std::size_t leaf_size = 120;
  static constexpr int leaf_depth = 12;  // Minimum degree would make a longer leaf a tall chain.
  static constexpr int shares_per_thread = 8;

  /// A connected subgraph that is still to be ordered.
  struct piece {
    weighted_graph mesh;
    std::span<int> stretch;  // Meanwhile it holds the names of the mesh's vertices.
    cut_history history;
  };

  /// Finishes the small pieces, and cuts each large one once, to share out what comes of it.
  std::vector<piece> advance_all(std::vector<piece> pieces, int thread_count) const {
    const int count = static_cast<int>(pieces.size());
    const int share = whole_.vertex_count() / shares_per_thread / thread_count;
    std::vector<std::vector<piece>> remains(count);
    std::vector<std::exception_ptr> failures(count);
#pragma omp parallel for schedule(dynamic) num_threads(thread_count) if (count > 1)
    for (int k = 0; k < count; ++k) {
      try {
        const bool is_small = thread_count == 1 || pieces[k].mesh.vertex_count() <= share;
        remains[k] = advance(std::move(pieces[k]), is_small);
      } catch (...) {
        failures[k] = std::current_exception();
      }
    }
    pieces.clear();
    for (int k = 0; k < count; ++k) {
      if (failures[k]) {
        std::rethrow_exception(failures[k]);
      }
      std::ranges::move(remains[k], std::back_inserter(pieces));
    }
    return pieces;
  }

  std::vector<piece> advance(piece first, bool to_the_end) const {
    std::vector<piece> pending;
    pending.push_back(std::move(first));
    bisector cutter;
    do {
      piece next = std::move(pending.back());
      pending.pop_back();
      const vertex_cut cut = cutter.bisect(next.mesh, next.history);
      if (cut.cost() == useless_cut) {
        order_leaf(whole_, next.stretch);
      } else {
        split(next.mesh, next.stretch, cut.separator, next.history, pending);
      }
    } while (to_the_end && !pending.empty());
    return pending;
  }

  /// Moves the separator to the end of the stretch. Of the components that remain, orders the small
  /// ones and adds the others to `pending`.
  void split(const weighted_graph& mesh, std::span<int> stretch, std::span<const int> separator,
             const cut_history& history, std::vector<piece>& pending) const {
    const std::vector<int> names(stretch.begin(), stretch.end());
    const auto place_last = [&](std::span<const int> members) {
      const std::span<int> place = stretch.last(members.size());
      stretch = stretch.first(stretch.size() - members.size());
      std::ranges::transform(members, place.begin(), [&](int member) { return names[member]; });
      return place;
    };
    place_last(separator);

    // Leaves gather at the front, so that tiny ones share the cost of starting.
    std::size_t gathered = 0;
    component_splitter components{mesh, separator};
    for (int root = 0; !stretch.empty(); ++root) {
      const std::span<const int> members = components.explore(root);
      if (members.size() > leaf_size || (!members.empty() && components.depth() > leaf_depth)) {
        pending.push_back({components.subgraph(), place_last(members), history});
      } else {
        for (const int member : members) {
          stretch[gathered++] = names[member];
        }
      }
      if (gathered > 4 * leaf_size || (gathered > 0 && gathered == stretch.size())) {
        order_leaf(whole_, stretch.first(gathered));
        stretch = stretch.subspan(std::exchange(gathered, 0));
      }
    }
  }

  const weighted_graph& whole_;
};

/// Entry k is the vertex to eliminate k-th. The result is the same on every platform, and for any
/// positive `thread_count`.
inline std::vector<int> dissection_order(const graph& pattern, int thread_count) {
  return with_dense_rows_last(pattern, [&](const graph& sparse) {
    return with_cheap_vertices_first(sparse, [&](const graph& thinned) {
      return with_twins_merged(thinned, [&](const weighted_graph& merged) {
        return nested_dissection{merged}.order(thread_count);
      });
    });
  });
}

}  // namespace saddle::detail::direct
