#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/direct/detail/batch/group.hpp>
#include <saddle/direct/results.hpp>
#include <saddle/sparse/dense.hpp>
#include <saddle/sparse/options.hpp>

// A member that needs other pivots gets a solver of its own. Whether that solver has the member's
// present values is a flag in the executor's memory, which a repair sets and each refactorisation
// of the member clears. So no graph, however old, can take a solution from outdated factors.
namespace saddle::detail::direct::batch {

struct adopt_solution {
  const member_state* state;
  const unsigned char* is_active;  // or null
  const factor_summary* summary;
  const double* own;
  double* solution;
  double* backward_error;

  SADDLE_HOST_DEVICE void operator()(size_type k) const {
    if (state->is_repaired && (is_active == nullptr || *is_active != 0)) {
      solution[k] = own[k];
      if (k == 0) {
        *backward_error = summary->backward_error;
      }
    }
  }
};

/// `Factors` is an `adaptive_factors`.
template <class Factors>
class repairs {
 public:
  using space = typename Factors::space;
  using number = typename Factors::number;

  [[nodiscard]] std::size_t bytes() const {
    std::size_t total = 0;
    for (const auto& [member, own] : solvers_) {
      total += own->factors.statistics().bytes + own->solution.bytes();
    }
    return total;
  }

  /// For when every member is sure to be factored anew.
  void stop_solving() {
    for (auto& [member, own] : solvers_) {
      own->may_be_wanted = false;
    }
  }

  /// Frees the solvers that no member needs and no graph knows.
  void prune(const std::vector<member_state>& states) {
    for (auto& [member, own] : solvers_) {
      own->may_be_wanted = states[member].is_repaired;
    }
    std::erase_if(solvers_, [&](const auto& entry) {
      const member_state& state = states[entry.first];
      return !state.is_repaired && !state.may_be_repaired && !entry.second->is_captured;
    });
  }

  /// A member that has been repaired before starts from the pivots that it got then. Allocates and
  /// waits.
  template <class Executor, class Plan>
  factor_summary factor(const Executor& exec, size_type member, const Plan& shared, size_type order,
                        const std::vector<number>& values, bool has_stalled, const char* call) {
    const auto known = solvers_.find(member);
    auto fresh = known == solvers_.end() ? std::make_unique<solver>(exec, shared, order) : nullptr;
    solver& own = fresh ? *fresh : *known->second;
    const buffer<number, space> given = to_buffer(exec, values);
    const factor_summary found = own.factors.factor(exec, given.data(), call);
    own.may_be_wanted = found.status == factor_status::verified;
    if (has_stalled && own.may_be_wanted) {
      own.factors.seek_better_pivots(exec, call);
    }
    if (fresh && own.may_be_wanted) {
      solvers_.emplace(member, std::move(fresh));
    }
    return found;
  }

  /// Keeps the solutions aside, since the lanes have yet to read `rhs`, which they may overwrite.
  template <class Executor>
  void solve(const Executor& exec, const number* rhs, matrix_form form, const char* call) {
    for (auto& [member, own] : solvers_) {
      if (own->may_be_wanted) {
        own->is_captured = own->is_captured || is_capturing(exec);
        const size_type order = own->solution.size();
        const array_view<const number, space> side{rhs + member * order, order};
        own->factors.solve_factored(exec, {side, order, 1}, {view(own->solution), order, 1}, form,
                                    call);
      }
    }
  }

  template <class Executor>
  void adopt_solutions(const Executor& exec, const batch_arrays& batch, const unsigned char* active,
                       number* solutions) const {
    for (const auto& [member, own] : solvers_) {
      if (own->may_be_wanted) {
        const size_type order = own->solution.size();
        saddle::for_each(
            exec, order * (complex_scalar<number> ? 2 : 1),
            adopt_solution{batch.states + member, active == nullptr ? nullptr : active + member,
                           own->factors.plans().summary().data(),
                           reinterpret_cast<const double*>(own->solution.data()),
                           reinterpret_cast<double*>(solutions + member * order),
                           batch.backward_errors + member});
      }
    }
  }

 private:
  struct solver {
    template <class Executor, class Plan>
    solver(const Executor& exec, const Plan& shared, size_type order)
        : factors{exec, shared}, solution{exec, order} {}

    Factors factors;
    buffer<number, space> solution;
    bool may_be_wanted = false;
    bool is_captured = false;
  };

  std::map<size_type, std::unique_ptr<solver>> solvers_;
};

}  // namespace saddle::detail::direct::batch
