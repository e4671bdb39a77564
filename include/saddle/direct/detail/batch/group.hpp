#pragma once

#include <type_traits>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/symmetric.hpp>
#include <saddle/direct/detail/batch/lanes.hpp>
#include <saddle/direct/detail/batch/tables.hpp>
#include <saddle/direct/results.hpp>

// The work of a batch is written once, for a group of members and the crew of threads that has it.
// A crew is one host thread, or a block in which each team of `group_width` threads takes a task:
//
//   real                            the lanes of one thread
//   slots_in_flight                 the loads that a thread needs under way to fill the bus
//   sums_two_tiles_at_once          whether it has the registers for that
//   first_lane()
//   for_each(first, end, step)      shares the indices among the teams; not a barrier
//   in_halves(first, awaited_end, end, work)
//                                   the same for `work.finish(work.begin(k))`. No index finishes
//                                   until those before it and before `awaited_end` have begun
//   sync()
//   leads()                         true in one team
//   any(flags), merge(value, how)   over the teams; every thread must call them
namespace saddle::detail::direct::batch {

/// What the kernels are compiled for.
template <bool Symmetric, bool Complex>
struct family {
  static constexpr bool is_symmetric = Symmetric;
  static constexpr int parts = Complex ? 2 : 1;

  template <class Real>
  using number = std::conditional_t<Complex, complex_lanes<Real>, Real>;
};

struct rules {
  /// Then L holds square roots, and U is L transposed and is not stored.
  bool is_definite;
  /// For LDL^T, whose members are also always probed.
  bool scales_members;
  bool replaces_pivots;
  bool accepts_unverified;
  int refinement_steps;
  double refinement_tolerance;
  double componentwise_allowance;
};

/// Where a group's arrays begin, in doubles. L is first.
struct group_layout {
  size_type upper;
  size_type matrix;
  size_type vectors;
  size_type scales;
  size_type size;
};

struct member_state {
  /// Of the factors in its lane.
  factor_status status;
  /// Whether other pivots might succeed where those have failed, or let a solve stall.
  bool may_be_repaired;
  /// Whether a solver of its own has the factors of its present values.
  bool is_repaired;
};

struct batch_arrays {
  tables plan;
  rules how;
  group_layout layout;
  double* memory;
  member_state* states;
  /// Null for LU.
  kkt::inertia* inertias;
  double* backward_errors;
  size_type member_count;
  /// The call's mask, or null.
  const unsigned char* active;

  [[nodiscard]] SADDLE_HOST_DEVICE size_type group_count() const {
    return ceil_div(member_count, group_width);
  }
};

/// Lanes past the batch's end repeat its last member, and report nothing.
template <class Family, class Crew>
struct group {
  using family = Family;
  using real = typename Crew::real;
  using number = typename Family::template number<real>;

  static constexpr int slots_in_flight = Crew::slots_in_flight;
  static constexpr bool sums_two_tiles_at_once = Crew::sums_two_tiles_at_once;

  const batch_arrays& batch;
  const tables& plan;
  const rules& how;
  Crew crew;
  size_type first_member;
  double* memory;

  SADDLE_HOST_DEVICE group(const batch_arrays& all, Crew threads, size_type index)
      : batch{all},
        plan{all.plan},
        how{all.how},
        crew{threads},
        first_member{index * group_width + threads.first_lane()},
        memory{all.memory + index * all.layout.size + threads.first_lane()} {}

  [[nodiscard]] SADDLE_HOST_DEVICE cells<number> lower() const { return {memory}; }
  [[nodiscard]] SADDLE_HOST_DEVICE cells<number> upper() const {
    return {memory + batch.layout.upper};
  }
  [[nodiscard]] SADDLE_HOST_DEVICE cells<number> matrix() const {
    return {memory + batch.layout.matrix};
  }
  [[nodiscard]] SADDLE_HOST_DEVICE cells<number> vector(int which) const {
    return cells<number>{memory + batch.layout.vectors} + which * size_type{plan.order};
  }
  /// Only for LU, from its loading to its verdict: two numbers for each pivot.
  [[nodiscard]] SADDLE_HOST_DEVICE cells<number> border(int pivot) const {
    return upper() + 2 * size_type{pivot};
  }
  /// Only if the rules scale each member.
  [[nodiscard]] SADDLE_HOST_DEVICE cells<real> scales() const {
    return {memory + batch.layout.scales};
  }

  /// Each lane is `value(member)`.
  template <class Value>
  [[nodiscard]] SADDLE_INLINE SADDLE_HOST_DEVICE real by_members(const Value& value) const {
    return make_lanes<real>([&](int lane) {
      return static_cast<double>(value(smaller(first_member + lane, batch.member_count - 1)));
    });
  }

  /// Calls `visit(member, lane)`.
  template <class Visit>
  SADDLE_INLINE SADDLE_HOST_DEVICE void for_members(const real& flags, const Visit& visit) const {
    for (int lane = 0; lane < lane_count<real>; ++lane) {
      if (first_member + lane < batch.member_count && lane_at(flags, lane) != 0) {
        visit(first_member + lane, lane);
      }
    }
  }

  [[nodiscard]] SADDLE_HOST_DEVICE real active() const {
    return by_members(
        [&](size_type member) { return batch.active == nullptr || batch.active[member] != 0; });
  }

  /// The same in every thread, with no barrier.
  [[nodiscard]] SADDLE_HOST_DEVICE bool is_idle() const {
    if (batch.active == nullptr) {
      return false;
    }
    const size_type first = first_member - crew.first_lane();
    bool is_any_active = false;
    for (int lane = 0; lane < group_width; ++lane) {
      is_any_active |= batch.active[smaller(first + lane, batch.member_count - 1)] != 0;
    }
    return !is_any_active;
  }

  /// One element of each member's part of a caller's array.
  [[nodiscard]] SADDLE_INLINE SADDLE_HOST_DEVICE number gather(const double* packed,
                                                               size_type length,
                                                               size_type index) const {
    const auto part = [&](int which) {
      return by_members([&](size_type member) {
        return packed[(member * length + index) * Family::parts + which];
      });
    };
    if constexpr (Family::parts == 1) {
      return part(0);
    } else {
      return {part(0), part(1)};
    }
  }

  /// The greatest of `term(k)` for k below `count`, or 0, or NaN if any is. A barrier.
  template <class Term>
  [[nodiscard]] SADDLE_HOST_DEVICE real worst(int count, const Term& term) const {
    real found{};
    crew.for_each(0, count, [&](int k) { found = worse_of(found, term(k)); });
    return worst(found);
  }

  [[nodiscard]] SADDLE_HOST_DEVICE real worst(const real& own) const {
    return crew.merge(own, [](const real& a, const real& b) { return worse_of(a, b); });
  }

  /// Over the teams, in an order that is the same for every member. A barrier.
  [[nodiscard]] SADDLE_HOST_DEVICE number total(const number& own) const {
    const auto add = [](const real& a, const real& b) { return a + b; };
    if constexpr (Family::parts == 1) {
      return crew.merge(own, add);
    } else {
      return {crew.merge(own.real, add), crew.merge(own.imag, add)};
    }
  }

  /// Ends with a barrier.
  template <class Task, class Step>
  SADDLE_INLINE SADDLE_HOST_DEVICE void run_phases(const phased_tasks<Task>& list,
                                                   const Step& step) const {
    for (int phase = 0; phase < list.phase_count; ++phase) {
      crew.for_each(list.phase_offsets[phase], list.phase_offsets[phase + 1],
                    [&](int k) { step(Task{list.tasks[k]}); });
      crew.sync();
    }
  }
};

}  // namespace saddle::detail::direct::batch
