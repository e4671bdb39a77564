#include <cholmod.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <saddle/core/error.hpp>

#include "direct/host_peers.hpp"

namespace {

thread_local bool in_cholmod = false;

}  // namespace

/// Stands in for GCC's entry to a parallel region, so that CHOLMOD runs as if built without OpenMP.
/// It asks for four threads by itself, and even regions of one thread can take half of its time.
extern "C" void GOMP_parallel(void (*region)(void*), void* data, unsigned threads, unsigned flags) {
  if (in_cholmod) {
    region(data);
    return;
  }
  static const auto real =
      reinterpret_cast<decltype(&GOMP_parallel)>(dlsym(RTLD_NEXT, "GOMP_parallel"));
  real(region, data, threads, flags);
}

namespace saddle::bench {
namespace {

class cholmod_contender final : public contender {
 public:
  cholmod_contender(const workload& work, int ordering, int layout)
      : pattern_{work.first}, order_{work.rhs.size()} {
    cholmod_start(&common_);
    common_.print = 0;
    common_.nmethods = 1;
    common_.method[0].ordering = ordering;
    common_.supernodal = layout;
    set_values(work.first.values);
    rhs_ = cholmod_zeros(order_, 1, CHOLMOD_REAL, &common_);
    check("hold the right-hand side");
    std::ranges::copy(work.rhs, static_cast<double*>(rhs_->x));
  }

  ~cholmod_contender() override {
    for (cholmod_dense** dense : {&rhs_, &solution_, &permuted_, &scratch_}) {
      cholmod_free_dense(dense, &common_);
    }
    cholmod_free_factor(&factors_, &common_);
    cholmod_free_sparse(&matrix_, &common_);
    cholmod_finish(&common_);
  }

  /// Each layout gets the triangle that it need transpose only once.
  void set_values(const std::vector<double>& values) override {
    cholmod_free_sparse(&matrix_, &common_);
    matrix_ = cholmod_allocate_sparse(order_, order_, values.size(), /*sorted=*/1, /*packed=*/1,
                                      /*upper, by columns=*/1, CHOLMOD_REAL, &common_);
    check("hold the matrix");
    std::ranges::copy(pattern_.offsets, static_cast<int*>(matrix_->p));
    std::ranges::copy(pattern_.columns, static_cast<int*>(matrix_->i));
    std::ranges::copy(values, static_cast<double*>(matrix_->x));
    if (common_.supernodal == CHOLMOD_SIMPLICIAL) {
      cholmod_sparse* upper = std::exchange(matrix_, cholmod_transpose(matrix_, 1, &common_));
      cholmod_free_sparse(&upper, &common_);
      check("transpose the matrix");
    }
  }

  void analyse() override {
    factors_ = cholmod_analyze(matrix_, &common_);
    check("analyse");
  }

  void factor() override {
    in_cholmod = true;
    cholmod_factorize(matrix_, factors_, &common_);
    in_cholmod = false;
    check("factor");
  }

  void solve() override {
    cholmod_solve2(CHOLMOD_A, factors_, rhs_, nullptr, &solution_, nullptr, &permuted_, &scratch_,
                   &common_);
    check("solve");
  }

  std::vector<double> take_solution() override {
    const std::span x{static_cast<double*>(solution_->x), order_};
    std::vector<double> taken(x.begin(), x.end());
    std::ranges::fill(x, 0);
    return taken;
  }

  figures describe() override {
    return {{"negative", 0}, {"factor_entries", common_.lnz}, {"flops", common_.fl}};
  }

 private:
  void check(const char* step) const {
    detail::require(common_.status == CHOLMOD_OK, "CHOLMOD cannot ", step, ": its status is ",
                    common_.status);
  }

  const symmetric_problem& pattern_;
  std::size_t order_;
  cholmod_common common_{};
  cholmod_sparse* matrix_ = nullptr;
  cholmod_factor* factors_ = nullptr;
  cholmod_dense* rhs_ = nullptr;
  cholmod_dense* solution_ = nullptr;
  // Kept from one solve to the next.
  cholmod_dense* permuted_ = nullptr;
  cholmod_dense* scratch_ = nullptr;
};

route cholmod_route(std::string name, int ordering, int layout) {
  return {std::move(name), [=](const workload& work) {
            return std::make_unique<cholmod_contender>(work, ordering, layout);
          }};
}

}  // namespace

std::vector<route> cholmod_routes() {
  return {cholmod_route("cholmod_supernodal_amd", CHOLMOD_AMD, CHOLMOD_SUPERNODAL),
          cholmod_route("cholmod_supernodal_metis", CHOLMOD_METIS, CHOLMOD_SUPERNODAL),
          cholmod_route("cholmod_simplicial_amd", CHOLMOD_AMD, CHOLMOD_SIMPLICIAL),
          cholmod_route("cholmod_simplicial_metis", CHOLMOD_METIS, CHOLMOD_SIMPLICIAL)};
}

}  // namespace saddle::bench
