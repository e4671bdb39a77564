#include <klu.h>
#include <umfpack.h>

#include <cstddef>
#include <memory>
#include <numeric>
#include <vector>

#include <saddle/core/error.hpp>

#include "direct/lu_contender.hpp"

namespace saddle::bench {
namespace {

/// A problem by columns, as both peers take it.
struct by_columns {
  explicit by_columns(const lu_problem& problem)
      : order{problem.order()},
        offsets(order + 1),
        rows(problem.columns.size()),
        values(problem.values.size()) {
    for (const int column : problem.columns) {
      ++offsets[column + 1];
    }
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    std::vector<int> next = offsets;
    for (int row = 0; row < order; ++row) {
      for (int k = problem.offsets[row]; k < problem.offsets[row + 1]; ++k) {
        const int place = next[problem.columns[k]]++;
        rows[place] = row;
        for (std::size_t first = 0; first < values.size(); first += rows.size()) {
          values[first + place] = problem.values[first + k];
        }
      }
    }
  }

  double* set(int number) { return values.data() + number * rows.size(); }

  int order;
  std::vector<int> offsets;
  std::vector<int> rows;
  std::vector<double> values;
};

class klu_contender final : public lu_contender {
 public:
  klu_contender(const lu_problem& problem, bool scales) : a_{problem} {
    klu_defaults(&common_);
    common_.scale = scales ? common_.scale : -1;  // which skips its checks of the input too
  }
  ~klu_contender() override {
    klu_free_numeric(&numeric_, &common_);
    klu_free_symbolic(&symbolic_, &common_);
  }

  /// It has no dense kernels, so with long columns it would take many times as long as UMFPACK.
  bool factor_first() override {
    constexpr double most_flops_per_entry = 300;
    symbolic_ = klu_analyze(a_.order, a_.offsets.data(), a_.rows.data(), &common_);
    check("analyse");
    if (symbolic_->est_flops > most_flops_per_entry * (symbolic_->lnz + symbolic_->unz)) {
      return false;
    }
    numeric_ = klu_factor(a_.offsets.data(), a_.rows.data(), a_.set(0), symbolic_, &common_);
    check("factor");
    return true;
  }

  void refactor(int set) override {
    klu_refactor(a_.offsets.data(), a_.rows.data(), a_.set(set), symbolic_, numeric_, &common_);
    check("refactor");
  }

  void solve(const std::vector<double>& rhs, std::vector<double>& x) override {
    x = rhs;
    klu_solve(symbolic_, numeric_, a_.order, 1, x.data(), &common_);
    check("solve");
  }

  double factor_entries() override {
    return numeric_->lnz + numeric_->unz + numeric_->nzoff - a_.order;
  }

 private:
  void check(const char* step) const {
    detail::require(common_.status == KLU_OK, "KLU cannot ", step, ": its status is ",
                    common_.status);
  }

  by_columns a_;
  klu_common common_{};
  klu_symbolic* symbolic_ = nullptr;
  klu_numeric* numeric_ = nullptr;
};

class umfpack_contender final : public lu_contender {
 public:
  umfpack_contender(const lu_problem& problem, int ordering, int scaling)
      : a_{problem}, indices_(a_.order), scratch_(a_.order) {
    umfpack_di_defaults(control_);
    control_[UMFPACK_ORDERING] = ordering;
    control_[UMFPACK_SCALE] = scaling;
    control_[UMFPACK_IRSTEP] = 0;
  }
  ~umfpack_contender() override {
    umfpack_di_free_numeric(&numeric_);
    umfpack_di_free_symbolic(&symbolic_);
  }

  bool factor_first() override {
    check(umfpack_di_symbolic(a_.order, a_.order, a_.offsets.data(), a_.rows.data(), a_.set(0),
                              &symbolic_, control_, info_),
          "analyse");
    refactor(0);
    return true;
  }

  void refactor(int set) override {
    umfpack_di_free_numeric(&numeric_);
    check(umfpack_di_numeric(a_.offsets.data(), a_.rows.data(), a_.set(set), symbolic_, &numeric_,
                             control_, info_),
          "factor");
  }

  void solve(const std::vector<double>& rhs, std::vector<double>& x) override {
    check(umfpack_di_wsolve(UMFPACK_A, nullptr, nullptr, nullptr, x.data(), rhs.data(), numeric_,
                            control_, nullptr, indices_.data(), scratch_.data()),
          "solve");
  }

  double factor_entries() override { return info_[UMFPACK_LNZ] + info_[UMFPACK_UNZ] - a_.order; }

 private:
  static void check(int status, const char* step) {
    detail::require(status == UMFPACK_OK, "UMFPACK cannot ", step, ": its status is ", status);
  }

  by_columns a_;
  std::vector<int> indices_;
  std::vector<double> scratch_;
  double control_[UMFPACK_CONTROL]{};
  double info_[UMFPACK_INFO]{};
  void* symbolic_ = nullptr;
  void* numeric_ = nullptr;
};

template <class Contender, class... Settings>
lu_route route_of(const char* name, Settings... settings) {
  return {name, [=](const lu_problem& problem) {
            return std::make_unique<Contender>(problem, settings...);
          }};
}

}  // namespace

std::vector<lu_route> lu_peers() {
  return {route_of<klu_contender>("klu", true), route_of<klu_contender>("klu_unscaled", false),
          route_of<umfpack_contender>("umfpack", UMFPACK_ORDERING_AMD, UMFPACK_DEFAULT_SCALE),
          route_of<umfpack_contender>("umfpack_unscaled", UMFPACK_ORDERING_AMD, UMFPACK_SCALE_NONE),
          route_of<umfpack_contender>("umfpack_metis_unscaled", UMFPACK_ORDERING_METIS,
                                      UMFPACK_SCALE_NONE)};
}

}  // namespace saddle::bench
