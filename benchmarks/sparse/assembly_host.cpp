// Assembly on host threads beside Eigen's setFromTriplets. Rows are named PROBLEM/ROUTE/threads:N.
// Each result is compared with a plain serial reference before it is timed.
//
//   --mesh=N       elements along a side of the mesh; may be repeated (48)
//   --matrix=FILE  also the pattern of a Matrix Market file; may be repeated

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <numeric>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <saddle/sparse.hpp>

#include "support/command_line.hpp"
#include "support/counting_resource.hpp"
#include "support/eigen_peer.hpp"
#include "support/host_timing.hpp"
#include "support/problems.hpp"
#include "support/read_pattern.hpp"

namespace saddle::bench {
namespace {

/// A problem and the matrix that it must give.
class checked_problem {
 public:
  explicit checked_problem(triplet_problem problem)
      : problem_{std::move(problem)}, row_offsets_(problem_.rows + std::size_t{1}) {
    detail::require(problem_.size() > 0, "there are no triplets to time");
    std::vector<std::tuple<int, int, double>> sorted;
    sorted.reserve(problem_.values.size());
    for (std::size_t k = 0; k < problem_.values.size(); ++k) {
      sorted.emplace_back(problem_.row_indices[k], problem_.column_indices[k], problem_.values[k]);
    }
    std::ranges::sort(sorted);
    int last_row = -1;
    for (const auto& [row, column, value] : sorted) {
      if (row != last_row || column != columns_.back()) {
        last_row = row;
        ++row_offsets_[row + 1];
        columns_.push_back(column);
        values_.push_back(0);
      }
      values_.back() += value;
    }
    std::partial_sum(row_offsets_.begin(), row_offsets_.end(), row_offsets_.begin());
  }

  [[nodiscard]] coo_view<const double, host_space> triplets() const {
    return {problem_.rows, problem_.columns, view(problem_.row_indices),
            view(problem_.column_indices), view(problem_.values)};
  }

  [[nodiscard]] std::size_t pattern_bytes() const {
    return sizeof(int) * (row_offsets_.size() + columns_.size());
  }

  void check(csr_view<const double, host_space> matrix) const {
    detail::require(std::ranges::equal(matrix.row_offsets(), row_offsets_) &&
                        std::ranges::equal(matrix.columns(), columns_) &&
                        std::ranges::equal(matrix.values(), values_),
                    "the result is wrong");
  }

  void report_per_triplet(benchmark::State& state, const char* name, std::size_t bytes) const {
    state.counters[name] = static_cast<double>(bytes) / static_cast<double>(problem_.size());
  }

 private:
  triplet_problem problem_;
  std::vector<int> row_offsets_;
  std::vector<int> columns_;
  std::vector<double> values_;
};

using route = void (*)(benchmark::State&, const host_executor&, const checked_problem&);

/// Allocation and freeing are timed, here and for Eigen.
void time_to_csr(benchmark::State& state, const host_executor& exec,
                 const checked_problem& problem) {
  {
    const auto matrix = to_csr(exec, problem.triplets());
    problem.check(view(matrix));
  }
  for ([[maybe_unused]] const auto iteration : state) {
    auto matrix = to_csr(exec, problem.triplets());
    benchmark::DoNotOptimize(matrix);
  }
}

/// Its memory is reported in bytes a triplet, beyond the input and the pattern.
void time_plan(benchmark::State& state, const host_executor& exec, const checked_problem& problem) {
  {
    test::counting_resource<host_space> memory{exec.resource()};
    const assembly_plan plan{host_executor{exec.threads(), memory}, problem.triplets().pattern()};
    problem.report_per_triplet(state, "peak_bytes", memory.peak_bytes() - problem.pattern_bytes());
    problem.report_per_triplet(state, "kept_bytes", memory.live_bytes() - problem.pattern_bytes());
    const auto matrix = plan.assemble(exec, problem.triplets().values());
    problem.check(view(matrix));
  }
  for ([[maybe_unused]] const auto iteration : state) {
    assembly_plan plan{exec, problem.triplets().pattern()};
    benchmark::DoNotOptimize(plan);
  }
}

void time_refresh_from(host_view<const double> values, benchmark::State& state,
                       const host_executor& exec, const checked_problem& problem) {
  const assembly_plan plan{exec, problem.triplets().pattern()};
  std::vector<double> result(static_cast<std::size_t>(plan.entry_count()));
  plan.refresh(exec, values, view(result));
  problem.check(csr_view{plan.pattern(), view(result)});
  for ([[maybe_unused]] const auto iteration : state) {
    plan.refresh(exec, values, view(result));
    benchmark::ClobberMemory();
  }
}

void time_refresh(benchmark::State& state, const host_executor& exec,
                  const checked_problem& problem) {
  time_refresh_from(problem.triplets().values(), state, exec, problem);
}

/// A `buffer` asks for huge pages, which a `std::vector` does not.
void time_refresh_from_buffer(benchmark::State& state, const host_executor& exec,
                              const checked_problem& problem) {
  const auto values = to_buffer(exec, problem.triplets().values());
  time_refresh_from(view(values), state, exec, problem);
}

#ifdef SADDLE_WITH_EIGEN
/// Eigen is given its own array of triplets, made outside the timing.
void time_eigen(benchmark::State& state, const host_executor& /*exec*/,
                const checked_problem& problem) {
  const auto coo = problem.triplets();
  std::vector<Eigen::Triplet<double>> triplets;
  triplets.reserve(static_cast<std::size_t>(coo.triplet_count()));
  for (size_type k = 0; k < coo.triplet_count(); ++k) {
    triplets.emplace_back(coo.rows()[k], coo.columns()[k], coo.values()[k]);
  }
  const auto assemble = [&] {
    eigen_csr matrix{coo.row_count(), coo.column_count()};
    matrix.setFromTriplets(triplets.begin(), triplets.end());
    return matrix;
  };
  problem.check(csr_view_of(assemble()));
  for ([[maybe_unused]] const auto iteration : state) {
    auto matrix = assemble();
    benchmark::DoNotOptimize(matrix);
  }
}
#endif

using suite = host_suite<checked_problem>;

void add_rows(suite& rows, command_line& arguments) {
  const auto add = [&](const std::string& name, const suite::maker& make) {
    const auto add_route = [&](const char* route_name, route measure, int threads) {
      const auto timed = [=](auto& state, const auto& exec, const auto& problem) {
        measure(state, exec, problem);
        report_time_per(state, "triplet", problem.triplets().triplet_count());
      };
      rows.add(name, make, route_name, timed, threads);
    };
#ifdef SADDLE_WITH_EIGEN
    add_route("eigen", time_eigen, 1);
#endif
    add_route("saddle_refresh_from_buffer", time_refresh_from_buffer, 1);
    for (const int threads : thread_counts()) {
      add_route("saddle_to_csr", time_to_csr, threads);
      add_route("saddle_plan", time_plan, threads);
      add_route("saddle_refresh", time_refresh, threads);
    }
  };
  for (const int side : arguments.take_positive("mesh", {48})) {
    const std::string size = std::to_string(side);
    add("mesh_" + size, [=] { return hexahedral_mesh(side); });
    add("shuffled_" + size, [=] { return shuffled(hexahedral_mesh(side)); });
  }
  constexpr int order = 1 << 20;
  add("power_law", [] { return power_law(order, size_type{8} * order); });
  add("arrowhead", [] { return arrowhead(order); });
  add("sorted", [] { return sorted_band(order, 8); });
  add("tiny", [] { return hexahedral_mesh(3); });
  for (const std::filesystem::path path : arguments.take_all("matrix")) {
    add(path.stem().string(), [=] { return read_pattern(path); });
  }
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  return saddle::bench::suite::run(argc, argv, saddle::bench::add_rows);
}
