// MA27's interface, over saddle's sparse LDL^T.

#include "ma27.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <exception>
#include <limits>
#include <optional>

#include "solver_cache.hpp"
#include "triplet_solver.hpp"

namespace ma27 {
namespace {

thread_local solver_cache solvers;

stamp next_stamp() {
  static std::atomic<stamp> last{0};
  return ++last;
}

/// The start of IW after a factorisation. The triplets' rows and columns follow it, because a solve
/// is not given them, and needs them if its solver has been dropped.
struct factor_record {
  stamp analysis;
  stamp factorisation;  ///< 0 if it failed
  int triplet_count;
  quality wanted;
};

constexpr int record_length = sizeof(factor_record) / sizeof(int);

/// By default Ipopt makes IW five times as long as it is asked to, and counts that in an `int`.
constexpr int most_triplets = (std::numeric_limits<int>::max() / 5 - record_length) / 2;

int iw_length(int triplet_count) {
  return record_length + 2 * triplet_count;
}

/// The caller's integers are not aligned for a stamp.
template <class T>
T read_from(const int* integers) {
  T value;
  std::memcpy(&value, integers, sizeof value);
  return value;
}

template <class T>
void write_to(int* integers, const T& value) {
  std::memcpy(integers, &value, sizeof value);
}

triplet_pattern pattern_of(int order, int count, const int* rows, const int* columns) {
  return {order, order, {rows, count}, {columns, count}};
}

/// Ipopt raises the pivot tolerance when its own refinement stalls.
quality quality_for(double pivot_tolerance) {
  constexpr double ipopt_default = 1e-8;
  return pivot_tolerance > ipopt_default ? quality::careful : quality::quick;
}

/// Runs `work`, which gives a flag. No exception may reach the caller, which could be Fortran.
template <class Work>
flag_value guarded(const char* routine, const Work& work) noexcept {
  try {
    return work();
  } catch (const std::exception& cause) {
    std::fprintf(stderr, "saddle, as %s: %s\n", routine, cause.what());
    return failed;
  }
}

/// The same for a routine that is given a pattern, and reports in INFO.
template <class Work>
void report(const char* routine, int order, int triplet_count, int* info, const Work& work) {
  std::fill_n(info, info_length, 0);
  if (order < 1) {
    info[flag] = bad_order;
    info[detail] = order;
  } else if (triplet_count < 0 || triplet_count > most_triplets) {
    std::fprintf(stderr, "saddle, as %s: there must be from 0 to %d triplets, but there are %d\n",
                 routine, most_triplets, triplet_count);
    info[flag] = bad_triplet_count;
    info[detail] = triplet_count;
  } else {
    info[flag] = guarded(routine, work);
  }
}

int count_out_of_range(triplet_pattern triplets) {
  const auto is_outside = [&](int index) { return index < 1 || index > triplets.row_count(); };
  int count = 0;
  for (saddle::size_type k = 0; k < triplets.triplet_count(); ++k) {
    count += is_outside(triplets.rows()[k]) || is_outside(triplets.columns()[k]) ? 1 : 0;
  }
  return count;
}

std::optional<int> factor(cached_solver& cached, const double* values,
                          const factor_record& record) {
  cached.factorisation = 0;
  const auto negatives = cached.solver.factor({values, record.triplet_count}, record.wanted);
  cached.factorisation = negatives ? record.factorisation : 0;
  return negatives;
}

}  // namespace
}  // namespace ma27

using namespace ma27;

void ma27id_(int* icntl, double* cntl) noexcept {
  // Nothing is freed here: a warm start calls this, and then skips the analysis.
  std::fill_n(icntl, icntl_length, 0);
  std::fill_n(cntl, cntl_length, 0.0);
}

void ma27ad_(const int* n, const int* nz, const int* irn, const int* icn, int* /*iw*/,
             const int* /*liw*/, int* ikeep, int* /*iw1*/, int* nsteps, const int* /*iflag*/,
             const int* icntl, const double* cntl, int* info, double* ops) noexcept {
  report("ma27ad", *n, *nz, info, [&] {
    const triplet_pattern triplets = pattern_of(*n, *nz, irn, icn);
    info[detail] = count_out_of_range(triplets);
    if (info[detail] > 0) {
      return index_out_of_range;
    }
    const cached_solver& cached =
        solvers.start(icntl, next_stamp(), triplets, quality_for(cntl[0]));
    write_to(ikeep, cached.analysis);
    *nsteps = 1;  // Ipopt allocates so many integers for each solve
    *ops = cached.solver.statistics().flops;
    info[reals_needed] = *nz;
    info[integers_needed] = iw_length(*nz);
    return success;
  });
}

void ma27bd_(const int* n, const int* nz, const int* irn, const int* icn, const double* a,
             const int* la, int* iw, const int* liw, const int* ikeep, const int* /*nsteps*/,
             int* maxfrt, int* /*iw1*/, const int* icntl, const double* cntl, int* info) noexcept {
  report("ma27bd", *n, *nz, info, [&] {
    if (*liw < iw_length(*nz)) {
      info[detail] = iw_length(*nz);
      return iw_too_short;
    }
    if (*la < *nz) {
      info[detail] = *nz;
      return a_too_short;
    }
    *maxfrt = 1;  // and so many reals
    write_to(iw, factor_record{});
    const factor_record record{read_from<stamp>(ikeep), next_stamp(), *nz, quality_for(cntl[0])};
    cached_solver& cached =
        solvers.resume(icntl, record.analysis, pattern_of(*n, *nz, irn, icn), record.wanted);
    const std::optional<int> negatives = factor(cached, a, record);
    if (!negatives) {
      return singular;  // which makes Ipopt shift the matrix
    }
    info[negative_count] = *negatives;
    write_to(iw, record);
    std::copy_n(icn, *nz, std::copy_n(irn, *nz, iw + record_length));
    return success;
  });
}

void ma27cd_(const int* n, const double* a, const int* /*la*/, const int* iw, const int* /*liw*/,
             double* /*w*/, const int* /*maxfrt*/, double* rhs, int* /*iw1*/, const int* /*nsteps*/,
             const int* icntl, void* /*unused*/) noexcept {
  const flag_value outcome = guarded("ma27cd", [&] {
    const auto record = read_from<factor_record>(iw);
    if (record.factorisation == 0) {
      return singular;
    }
    const int* const rows = iw + record_length;
    cached_solver& cached = solvers.resume(
        icntl, record.analysis,
        pattern_of(*n, record.triplet_count, rows, rows + record.triplet_count), record.wanted);
    if (cached.factorisation != record.factorisation && !factor(cached, a, record)) {
      return singular;
    }
    cached.solver.solve_in_place({rhs, *n});
    return success;
  });
  if (outcome != success) {
    std::fill_n(rhs, *n, std::numeric_limits<double>::quiet_NaN());
  }
}
