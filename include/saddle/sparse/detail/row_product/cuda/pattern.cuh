#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/cuda_executor.cuh>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/detail/scan/cuda/scan.cuh>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/detail/row_product/cuda/bitmap.cuh>
#include <saddle/sparse/detail/row_product/cuda/tables.cuh>
#include <saddle/sparse/detail/row_product/cuda/team.cuh>
#include <saddle/sparse/detail/row_product/cuda/tuning.cuh>
#include <saddle/sparse/detail/shared/owned_pattern.hpp>
#include <saddle/sparse/detail/validation.hpp>

// The pattern of A B on CUDA. Rows are united once to count their columns, and once to list them.
// Each time a row tries a table that suits the mean row, then a large one, and then a bitmap.
namespace saddle::detail {
namespace cuda_product {

/// Returns the rows that did not fit. Waits.
template <class Index, class Offset>
buffer<Index, device_space> unite_in_tables(const cuda_executor& exec,
                                            const union_job<Index, Offset>& job, const Index* rows,
                                            size_type count, int lanes, int slots) {
  auto left_over = make_buffer<Index>(exec, count);
  auto left_over_count = make_zeroed<Index>(exec, 1);
  const std::size_t table_bytes = slots * sizeof(table_key<Index>);
  const int teams = smaller(team_threads / lanes, static_cast<int>(most_table_bytes / table_bytes));
  launch(exec, table_kernel<Index, Offset>,
         {ceil_div(count, teams), teams * lanes, teams * table_bytes}, job,
         {rows, count, left_over.data(), left_over_count.data()}, lanes, slots);
  truncate_buffer(left_over, read_value(exec, left_over_count.data()));
  return left_over;
}

template <class Index, class Offset>
void unite_each_row(const cuda_executor& exec, const union_job<Index, Offset>& job, int lanes,
                    size_type slots_wanted) {
  const int most_slots = small_table_slots / (warp_lanes / lanes);
  const int slots = 1 << index_bits(smaller(larger(slots_wanted, 8 * lanes), most_slots));
  auto rows = unite_in_tables<Index>(exec, job, nullptr, job.a.row_count(), lanes, slots);
  if (!rows.empty()) {
    rows = unite_in_tables(exec, job, rows.data(), rows.size(), warp_lanes, large_table_slots);
    launch(exec, bitmap_kernel<Index, Offset>, {rows.size(), bitmap_tuning.threads}, job,
           rows.data());
  }
}

template <class T>
struct element_at {
  const T* elements;

  SADDLE_HOST_DEVICE T operator()(size_type index) const { return elements[index]; }
};

}  // namespace cuda_product

template <class Index, class Offset>
owned_pattern<device_space, Index, Offset> unite_rows(const cuda_executor& exec,
                                                      csr_pattern<device_space, Index, Offset> a,
                                                      csr_pattern<device_space, Index, Offset> b,
                                                      const char* call) {
  using namespace cuda_product;
  const size_type rows = a.row_count();
  int lanes = lanes_for_rows(b);
  auto lengths = make_zeroed<size_type>(exec, rows + 1);
  const size_type mean_terms = smaller(ceil_div(a.entry_count(), rows), small_table_slots) *
                               smaller(ceil_div(b.entry_count(), b.row_count()), small_table_slots);
  unite_each_row<Index, Offset>(exec, {a, b, lengths.data(), nullptr, nullptr}, lanes, mean_terms);
  scan_in_place(exec, view(lengths));
  const size_type entries = read_value(exec, lengths.data() + rows);
  require_countable<Offset>(entries, call, "entries");
  auto offsets = tabulate<Offset>(exec, rows + 1, element_at<size_type>{lengths.data()});
  lengths = {};

  auto columns = make_buffer<Index>(exec, entries);
  const size_type slots_wanted = 2 * ceil_div(entries, rows);
  while (lanes < warp_lanes && slots_wanted > small_table_slots / (warp_lanes / lanes)) {
    lanes *= 2;
  }
  unite_each_row<Index, Offset>(exec, {a, b, nullptr, offsets.data(), columns.data()}, lanes,
                                slots_wanted);
  const csr_pattern<device_space, Index, Offset> c{rows, b.column_count(), view(offsets),
                                                   view(columns)};
  const std::uint64_t fingerprint = fingerprint_of(validated(exec, c, call));
  return {b.column_count(), std::move(offsets), std::move(columns), fingerprint};
}

}  // namespace saddle::detail
