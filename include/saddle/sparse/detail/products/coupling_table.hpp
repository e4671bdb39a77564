#pragma once

#include <cstdint>

#include <saddle/core/config.hpp>
#include <saddle/sparse/detail/shared/fixing/cleared_values.hpp>

// Which matrices a `fixing_plan` has cleared. A coupling is an entry that ties a free unknown to a
// fixed one. Clearing erases the couplings, so the plan keeps a copy, in a record for each matrix.
//
// The table lives in the plan's memory space, because only a kernel can see whether a device matrix
// has been refreshed, and because a replayed graph must update it too.
namespace saddle::detail {

inline constexpr int coupling_records = 4;

/// What one pass over the fixed rows and columns finds.
struct fixing_findings {
  bool off_diagonal = false;        // one of their entries off the diagonal is not as cleared
  bool uneven_diagonal = false;     // their diagonal entries differ
  bool conflicting_values = false;  // a repeated unknown has two values
};

enum class coupling_source : std::uint8_t {
  matrix,
  record,
  lost,  // the matrix is cleared, but the plan has no record of it as it is now
};

/// Where one call reads its couplings, and the record that it holds, if any.
struct coupling_claim {
  int record;
  coupling_source source;
};

/// All bits zero is the empty table. Each call is made by one thread, under a lock of its own,
/// since calls that bring a workspace do not take turns.
class coupling_table {
 public:
  /// The matrix is known by the address of its `values`, and has `diagonal` in its fixed rows. If
  /// the call `clears` it, it will have `new_diagonal` there. Follow this with `release`.
  SADDLE_HOST_DEVICE coupling_claim claim(const void* values, fixing_findings found,
                                          any_scalar diagonal, any_scalar new_diagonal, bool clears,
                                          bool has_couplings) {
    lock();
    coupling_claim result{find(values), coupling_source::matrix};
    if (!found.off_diagonal) {
      if (result.record >= 0 && !found.uneven_diagonal &&
          records_[result.record].diagonal == diagonal) {
        result.source = coupling_source::record;
      } else if (has_couplings) {
        result = {-1, coupling_source::lost};
      }
    }
    if (clears && result.record < 0 && result.source == coupling_source::matrix) {
      result.record = longest_idle();
    }
    if (result.record >= 0) {
      record& held = records_[result.record];
      held = {values, ++clock_, held.users + 1, clears ? new_diagonal : held.diagonal};
    }
    unlock();
    return result;
  }

  SADDLE_HOST_DEVICE void release(coupling_claim claimed) {
    if (claimed.record >= 0) {
      lock();
      --records_[claimed.record].users;
      unlock();
    }
  }

 private:
  struct record {
    const void* values;
    std::uint64_t last_use;
    int users;
    any_scalar diagonal;
  };

  [[nodiscard]] SADDLE_HOST_DEVICE int find(const void* values) const {
    for (int k = 0; k < coupling_records; ++k) {
      if (records_[k].values == values) {
        return k;
      }
    }
    return -1;
  }

  [[nodiscard]] SADDLE_HOST_DEVICE int longest_idle() const {
    int idle = -1;
    for (int k = 0; k < coupling_records; ++k) {
      if (records_[k].users == 0 && (idle < 0 || records_[k].last_use < records_[idle].last_use)) {
        idle = k;
      }
    }
    return idle;
  }

  // The holder is a thread that is already running and waits for nothing, so spinning is safe.
  SADDLE_HOST_DEVICE void lock() {
#ifdef __CUDA_ARCH__
    while (atomicExch(&locked_, 1) != 0) {
    }
    __threadfence();
#else
    while (__atomic_exchange_n(&locked_, 1, __ATOMIC_ACQUIRE) != 0) {
    }
#endif
  }

  SADDLE_HOST_DEVICE void unlock() {
#ifdef __CUDA_ARCH__
    __threadfence();
    atomicExch(&locked_, 0);
#else
    __atomic_store_n(&locked_, 0, __ATOMIC_RELEASE);
#endif
  }

  int locked_;
  std::uint64_t clock_;
  record records_[coupling_records];
};

}  // namespace saddle::detail
