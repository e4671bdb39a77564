#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <numeric>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/fold/runs.hpp>
#include <saddle/detail/group/fingerprint.hpp>
#include <saddle/detail/group/grouping.hpp>
#include <saddle/detail/group/host/run_table.hpp>
#include <saddle/detail/scan/host/shares.hpp>
#include <saddle/sparse/detail/blocks/host/corner_lists.hpp>
#include <saddle/sparse/detail/blocks/host/row_sorter.hpp>
#include <saddle/sparse/detail/blocks/node_pairs.hpp>

// The host never lists a mesh's pairs as triplets. It sorts the corners by node, and then each row
// is a small counting sort of the pairs of its node's corners, by their other node.
namespace saddle::detail {
namespace host_sparse {

/// Sets ascending heads a word at a time. Two threads may have heads in one word.
template <index_integer Offset>
class head_writer {
 public:
  explicit head_writer(run_word<Offset>* words) : words_{words} {}

  void add(size_type position) {
    const auto bit = static_cast<std::uint64_t>(position);
    if (bit / word_terms != word_) {
      flush();
      word_ = bit / word_terms;
    }
    heads_ |= 1U << bit % word_terms;
  }

  void flush() {
    std::atomic_ref{words_[word_].heads}.fetch_or(heads_, std::memory_order_relaxed);
    heads_ = 0;
  }

 private:
  run_word<Offset>* words_;
  std::uint64_t word_ = 0;
  std::uint32_t heads_ = 0;
};

/// Consecutive rows, which one thread groups. Their columns cannot be counted beforehand, so they
/// go to pieces of memory that the calling thread adds between rounds of work.
template <index_integer Index, index_integer Offset>
class alignas(64) node_rows {  // so that no two threads write to one cache line
 public:
  node_rows(const host_executor& exec, const mesh_corners<host_space, Index>& mesh,
            const corner_lists<Index, Offset>& corners, size_type first, size_type end)
      : mesh_{mesh},
        corners_{corners},
        first_{first},
        next_{first},
        end_{end},
        most_terms_{larger(corners.most_at_a_node(first, end) * mesh.per_element, 1)},
        sorter_{exec, mesh.node_count() + mesh.rule.base, most_terms_} {}

  [[nodiscard]] bool done() const noexcept { return next_ == end_; }

  [[nodiscard]] size_type count_terms() const {
    if (!mesh_.rule.skip_negative && !mesh_.reserve_diagonal) {
      return corners_.of(first_, end_).size() * mesh_.per_element;
    }
    size_type terms = 0;
    for (size_type node = first_; node < end_; ++node) {
      for_each_element(node, [&](Offset /*first_pair*/, host_view<const Index> nodes) {
        terms += std::ranges::count_if(nodes, [](Index other) { return other >= 0; });
      });
    }
    return terms;
  }

  /// Room enough for the share's `terms` to take no more than a few rounds.
  void add_piece(const host_executor& exec, size_type terms) {
    constexpr size_type most_rounds = 4;
    pieces_.push_back({make_buffer<Index>(exec, done() ? 0 : terms / most_rounds + most_terms_)});
  }

  /// Groups rows until the last piece may not hold another. Writes their items and heads, counting
  /// from `first_term`, and each row's length to its offset. Returns the sum of the entries'
  /// hashes.
  [[gnu::flatten]] pattern_hash fill_piece(size_type first_term,
                                           grouping<Index, Offset, host_space>& groups) {
    auto& [columns, used] = pieces_.back();
    head_writer heads{groups.runs.words.data()};
    pattern_hash hash_sum = 0;
    size_type position = first_term + terms_done_;
    const Index base = mesh_.rule.base;
    for (; !done() && used + most_terms_ <= columns.size(); ++next_) {
      prefetch_elements(next_ + 1);
      const auto row = sorter_.sort([&](const auto& visit) { for_each_element(next_, visit); },
                                    groups.items.data() + position,
                                    [&](Offset terms) {
                                      heads.add(position);
                                      position += terms;
                                    });
      Index* const listed = columns.data() + used;
      const auto node = static_cast<Index>(next_);
#pragma omp simd reduction(+ : hash_sum)
      for (size_type k = 0; k < row.size(); ++k) {
        listed[k] = row[k] - base;
        hash_sum += hash_pair(node, row[k] - base);
      }
      groups.row_offsets.data()[next_] = static_cast<Offset>(row.size());
      used += row.size();
    }
    terms_done_ = position - first_term;
    heads.flush();
    return hash_sum;
  }

  /// Once the offsets are complete.
  void join_pieces(grouping<Index, Offset, host_space>& groups) const {
    Index* next = groups.columns.data() + groups.row_offsets.data()[first_];
    for (const auto& [columns, used] : pieces_) {
      next = std::copy_n(columns.data(), used, next);
    }
  }

 private:
  struct piece {
    buffer<Index, host_space> columns;
    size_type used = 0;
  };

  /// Calls `visit(first_pair, nodes)` for each corner of a node, with its element's nodes as given.
  template <class Visit>
  [[gnu::always_inline]] void for_each_element(size_type node, const Visit& visit) const {
    const auto own = corners_.of(node, node + 1);
    if (own.empty() && mesh_.reserve_diagonal) {
      const auto itself = static_cast<Index>(node + mesh_.rule.base);
      visit(static_cast<Offset>(mesh_.pair_count() + node), host_view<const Index>{&itself, 1});
    }
    const auto nodes = mesh_.nodes;
    const size_type width = mesh_.per_element;
    for (const auto [first_pair, first_of_element] : own) {
      visit(first_pair, host_view<const Index>{nodes.data() + first_of_element, width});
    }
  }

  /// Elements may be numbered in any order.
  [[gnu::always_inline]] void prefetch_elements(size_type node) const {
    for (const auto corner : corners_.of(smaller(node, end_), smaller(node + 1, end_))) {
      __builtin_prefetch(mesh_.nodes.data() + corner.first_of_element);
    }
  }

  mesh_corners<host_space, Index> mesh_;
  const corner_lists<Index, Offset>& corners_;
  size_type first_;
  size_type next_;
  size_type end_;
  size_type most_terms_;  // of a row
  size_type terms_done_ = 0;
  row_sorter<Index, Offset> sorter_;
  std::vector<piece> pieces_;
};

/// Shares of about equally many corners.
template <index_integer Index, index_integer Offset>
std::vector<node_rows<Index, Offset>> share_node_rows(const host_executor& exec,
                                                      const mesh_corners<host_space, Index>& mesh,
                                                      const corner_lists<Index, Offset>& corners,
                                                      int count) {
  // One more than the corners, so that the last share has the unused nodes at the end.
  const size_type each = ceil_div(corners.size() + 1, count);
  std::vector<node_rows<Index, Offset>> shares;
  shares.reserve(count);
  for (int share = 0; share < count; ++share) {
    shares.emplace_back(exec, mesh, corners, corners.node_after(share * each),
                        corners.node_after((share + 1) * each));
  }
  return shares;
}

}  // namespace host_sparse

template <index_integer Offset, index_integer Index>
grouping<Index, Offset, host_space> group_node_pairs(const host_executor& exec,
                                                     const mesh_corners<host_space, Index>& mesh,
                                                     const char* /*call*/) {
  const size_type nodes = mesh.node_count();
  // Each share has a count for every node, and together those should not outgrow the items.
  const auto count = static_cast<int>(smaller<size_type>(
      host_sparse::shares_for(exec, mesh.pair_count()), 1 + mesh.pair_count() / (nodes + 1)));
  const host_sparse::corner_lists<Index, Offset> corners{exec, mesh, count};
  auto shares = host_sparse::share_node_rows(exec, mesh, corners, count);
  std::vector<size_type> starts(count + 1);
  run_tasks(exec, count, [&](size_type share) { starts[share + 1] = shares[share].count_terms(); });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  grouping<Index, Offset, host_space> groups;
  const size_type terms = groups.runs.terms = starts.back();
  groups.runs.words = make_zeroed<run_word<Offset>>(exec, run_words_for(terms));
  view(groups.runs.words)[terms / word_terms].heads = 1U << terms % word_terms;
  groups.items = make_buffer<Offset>(exec, terms);
  groups.row_offsets = make_zeroed<Offset>(exec, nodes + 1);
  std::atomic<pattern_hash> hash_sum = 0;
  while (!std::ranges::all_of(shares, [](const auto& rows) { return rows.done(); })) {
    for (int share = 0; share < count; ++share) {
      shares[share].add_piece(exec, starts[share + 1] - starts[share]);
    }
    run_tasks(exec, count, [&](size_type share) {
      hash_sum += shares[share].fill_piece(starts[share], groups);
    });
  }
  groups.fingerprint = fingerprint_from(hash_sum);
  host_sparse::count_runs(exec, groups.runs);

  const auto offsets = view(groups.row_offsets);
  std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), Offset{0});
  groups.columns = make_buffer<Index>(exec, groups.runs.runs);
  run_tasks(exec, count, [&](size_type share) { shares[share].join_pieces(groups); });
  return groups;
}

SADDLE_DETAIL_CUDA_BACKEND_IS_IN("<saddle/sparse.cuh>", group_node_pairs)

}  // namespace saddle::detail
