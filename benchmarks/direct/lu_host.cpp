// The sparse LU and its batches beside KLU and UMFPACK, on one thread. Times are in milliseconds.
//
//   first      an analysis and the first factorisation, with any matching and replan; timed once
//   refactor   of other values. Ours is `refactor`, with its scaling and its check. The peers' are
//              `klu_refactor` and `umfpack_di_numeric`, and their values are already by columns
//   solve      with no refinement, and `error` is its backward error. Our refined solve is checked
//              to 1e-13 too, and a peer counts only if its error is under 1e-8
//
//   --data=FOLDER     adds the very unsymmetric matrices that are found anywhere under it
//   --only=WORD       keeps the problems whose names hold a word, such as power_flow, 3d or batch
//   --rounds=N        the solvers take turns N times, and each keeps its best turn (3). A peer that
//                     takes twice as long as another drops out
//   --milliseconds=N  in each turn a call is repeated for this long, and the median is kept (50)
//   --check=screen    sets `screen_first` for single matrices, which is not the default
//   --clock=thread    counts this thread's processor time, for a busy machine

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <saddle/direct.hpp>
#include <saddle/io.hpp>
#include <saddle/sparse.hpp>

#include "direct/fair_timing.hpp"
#include "direct/lu_contender.hpp"
#include "direct/lu_problems.hpp"
#include "support/command_line.hpp"
#include "support/plain_main.hpp"

namespace saddle::bench {
namespace {

constexpr double refactor_target = 1.3;
constexpr double batch_target = 2.5;
constexpr double refined_goal = 1e-13;
constexpr double unrefined_goal = 1e-8;
constexpr double never = std::numeric_limits<double>::infinity();

class saddle_lu final : public lu_contender {
 public:
  saddle_lu(const lu_problem& problem, const lu_options& options)
      : problem_{problem}, solver_{exec, options} {}

  bool factor_first() override {
    solver_.analyse(exec, matrix(0).pattern());
    solver_.factor(exec, matrix(0));
    require_verified();
    return true;
  }
  void refactor(int set) override {
    solver_.refactor(exec, matrix(set));
    require_verified();
  }
  void solve(const std::vector<double>& rhs, std::vector<double>& x) override {
    solver_.solve_factored(exec, view(rhs), view(x));
  }
  double factor_entries() override { return static_cast<double>(solver_.factor_entry_count()); }

  [[nodiscard]] auto batch() { return solver_.batch(exec, problem_.set_count()); }

  const host_executor exec{1};

 private:
  [[nodiscard]] csr_view<const double, host_space, int, int> matrix(int set) const {
    const int order = problem_.order();
    return {csr_pattern{order, order, view(problem_.offsets), view(problem_.columns)},
            host_view<const double>{problem_.set(set).data(), std::ssize(problem_.columns)}};
  }

  void require_verified() const {
    const factor_status status = solver_.summary().data()->status;
    detail::require(status == factor_status::verified, problem_.name, ": the status is ",
                    static_cast<int>(status));
  }

  const lu_problem& problem_;
  sparse_lu<double, host_space> solver_;
};

/// A solver that has factored a problem, with its least times in seconds.
struct entrant {
  std::string name;
  std::unique_ptr<lu_contender> solver;
  double first = never;
  double refactor = never;
  double solve = never;
  double error = 1;

  [[nodiscard]] double counted_refactor() const {
    return error < unrefined_goal ? refactor : never;
  }
};

const entrant& fastest(std::span<const entrant> field) {
  return *std::ranges::min_element(field, {}, &entrant::counted_refactor);
}

class lu_suite {
 public:
  explicit lu_suite(command_line& arguments)
      : clock_{arguments},
        rounds_{arguments.take_positive("rounds", {3}).back()},
        words_{arguments.take_all("only")},
        screens_{asks_for_screen(arguments)} {}

  [[nodiscard]] bool wants(const std::string& name) const {
    return words_.empty() || std::ranges::any_of(words_, [&](const std::string& word) {
             return name.find(word) != std::string::npos;
           });
  }

  /// Returns how many times faster than the best peer we refactor.
  double compare(const lu_problem& problem) const {
    const std::vector<double> rhs = problem.right_side();
    std::vector<double> x(rhs.size());
    const int last = problem.set_count() - 1;
    saddle_lu refined{problem, {}};
    refined.factor_first();
    refined.refactor(last);
    refined.solve(rhs, x);
    require_accurate(problem, last, x.data(), rhs.data());

    std::vector<lu_route> routes = lu_peers();
    routes.insert(routes.begin(),
                  {"saddle", [&](const lu_problem& given) {
                     return std::make_unique<saddle_lu>(
                         given, lu_options{.refinement_steps = 0, .screen_first = screens_});
                   }});
    std::vector<entrant> field = enter(problem, routes);
    for (int round = 0; round < rounds_; ++round) {
      const double hopeless = 2 * fastest(std::span{field}.subspan(1)).counted_refactor();
      for (entrant& each : field) {
        if (&each != &field.front() && each.refactor > hopeless) {
          continue;
        }
        keep_least(each.refactor, [&] { each.solver->refactor(last); });
        keep_least(each.solve, [&] { each.solver->solve(rhs, x); });
        each.error = problem.backward_error(last, x.data(), rhs.data());
        std::ranges::fill(x, 0);
      }
    }
    std::printf("\n%s: order %d, %zu entries\n  %-24s%10s%10s%10s%12s%10s\n", problem.name.c_str(),
                problem.order(), problem.columns.size(), "", "first", "refactor", "solve", "L + U",
                "error");
    for (const entrant& each : field) {
      std::printf("  %-24s%10.3f%10.4f%10.4f%12.0f%10.0e\n", each.name.c_str(), 1e3 * each.first,
                  1e3 * each.refactor, 1e3 * each.solve, each.solver->factor_entries(), each.error);
    }
    const entrant& best = fastest(std::span{field}.subspan(1));
    detail::require(best.counted_refactor() < never, problem.name, ": no peer is accurate");
    const double ratio = best.refactor / field.front().refactor;
    std::printf("  refactors %.2fx as fast as %s\n", ratio, best.name.c_str());
    return ratio;
  }

  /// A peer's loop keeps only one member's factors, which flatters it.
  void compare_batch(const lu_problem& problem) const {
    const int count = problem.set_count();
    saddle_lu planned{problem, {}};
    planned.factor_first();
    auto many = planned.batch();
    std::vector<int> status(count, -1);
    double ours = never;
    std::vector<entrant> field = enter(problem, lu_peers());
    const std::vector<double> rhs = problem.right_side();
    std::vector<double> x(rhs.size());
    for (entrant& each : field) {
      keep_least(each.refactor, [&] { each.solver->refactor(count - 1); });
      each.solver->solve(rhs, x);
      each.error = problem.backward_error(count - 1, x.data(), rhs.data());
    }
    const entrant& best = fastest(field);
    detail::require(best.counted_refactor() < never, problem.name, ": no peer is accurate");
    double theirs = never;
    for (int round = 0; round < rounds_; ++round) {
      keep_least(ours, [&] { many.refactor(planned.exec, view(problem.values), view(status)); });
      keep_least(theirs, [&] {
        for (int member = 0; member < count; ++member) {
          best.solver->refactor(member);
        }
      });
    }
    std::vector<double> sides;
    for (int member = 0; member < count; ++member) {
      sides.insert(sides.end(), rhs.begin(), rhs.end());
    }
    many.solve_factored(planned.exec, view(std::as_const(sides)), view(sides));
    for (int member = 0; member < count; ++member) {
      detail::require(status[member] == 0, "member ", member, " has status ", status[member]);
      require_accurate(problem, member, sides.data() + member * rhs.size(), rhs.data());
    }
    std::printf("batch of %4d, %-17s%10.3f; a loop over %s %10.3f: %.2fx (target %.1fx)\n", count,
                problem.name.c_str(), 1e3 * ours, best.name.c_str(), 1e3 * theirs, theirs / ours,
                batch_target);
  }

 private:
  static void require_accurate(const lu_problem& problem, int set, const double* x,
                               const double* rhs) {
    const double error = problem.backward_error(set, x, rhs);
    detail::require(error < refined_goal, problem.name, ": the backward error is ", error);
  }

  [[nodiscard]] std::vector<entrant> enter(const lu_problem& problem,
                                           const std::vector<lu_route>& routes) const {
    std::vector<entrant> field;
    for (const lu_route& route : routes) {
      entrant next{route.name, route.make(problem)};
      bool accepts = false;
      next.first = clock_.seconds_of([&] { accepts = next.solver->factor_first(); });
      if (accepts) {
        field.push_back(std::move(next));
      }
    }
    return field;
  }

  void keep_least(double& seconds, const std::function<void()>& call) const {
    seconds = std::min(seconds, clock_.median_of([&] { return clock_.seconds_of(call); }));
  }

  stopwatch clock_;
  int rounds_;
  std::vector<std::string> words_;
  bool screens_;
};

void compare_generated(const lu_suite& suite) {
  double log_sum = 0;
  int count = 0;
  const auto add = [&](const lu_problem& problem) {
    log_sum += std::log(suite.compare(problem));
    ++count;
  };
  for (const int buses : {300, 2000, 10'000, 50'000}) {
    if (suite.wants(power_flow_name(buses))) {
      add(power_flow_problem(buses, 2));
    }
  }
  for (const auto& [dimensions, side] : {std::pair{2, 100}, {2, 300}, {3, 16}, {3, 32}}) {
    if (const lu_problem problem = convection_problem(dimensions, side);
        suite.wants(problem.name)) {
      add(problem);
    }
  }
  if (count > 0) {
    std::printf(
        "\nRefactorisation: %.2fx the faster peer, as the geometric mean of %d (target %.1fx)\n\n",
        std::exp(log_sum / count), count, refactor_target);
  }
}

void compare_files(const lu_suite& suite, const std::string& folder) {
  const host_executor exec{1};
  for (const std::string name : {"west0479", "adder_dcop_05", "cryg2500", "bayer10", "rajat19"}) {
    for (const auto& file : std::filesystem::recursive_directory_iterator{folder}) {
      if (file.path().filename() == name + ".mtx" && suite.wants(name)) {
        const auto triplets = read_matrix_market(exec, file.path());
        const auto matrix = to_csr(exec, view(triplets));
        suite.compare({name, to_host(exec, matrix.pattern().row_offsets()),
                       to_host(exec, matrix.pattern().columns()), to_host(exec, matrix.values())});
      }
    }
  }
}

void run(command_line arguments) {
  keep_freed_pages();
  const lu_suite suite{arguments};
  const std::vector<std::string> folders = arguments.take_all("data");
  arguments.require_all_taken();
  std::printf("The peers' BLAS is %s. Times are in milliseconds.\n", use_one_blas_thread().c_str());
  compare_generated(suite);
  for (const auto& [buses, count] :
       {std::pair{300, 48}, {300, 1024}, {2000, 48}, {2000, 512}, {10'000, 48}}) {
    if (suite.wants("batch")) {
      suite.compare_batch(power_flow_problem(buses, count));
    }
  }
  for (const std::string& folder : folders) {
    compare_files(suite, folder);
  }
}

}  // namespace
}  // namespace saddle::bench

int main(int argc, char** argv) {
  return saddle::bench::plain_main(argc, argv, saddle::bench::run);
}
