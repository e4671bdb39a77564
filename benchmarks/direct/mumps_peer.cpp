#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <saddle/interop/detail/mumps_instance.hpp>

#include "direct/host_peers.hpp"

namespace saddle::bench {
namespace {

enum ordering_code : MUMPS_INT { amf = 2, pord = 4 };

/// MUMPS with its own defaults, and none of `mumps_solver`'s checks and copies. Its analysis reads
/// the first iterate's values, to scale the matrix and to pair pivots.
class mumps_contender final : public contender {
 public:
  mumps_contender(const workload& work, ordering_code ordering)
      : rhs_{work.rhs}, values_{work.first.values}, solution_(rhs_.size()) {
    work.first.for_each_entry([&](std::size_t row, std::size_t column, double /*value*/) {
      rows_.push_back(static_cast<MUMPS_INT>(row + 1));
      columns_.push_back(static_cast<MUMPS_INT>(column + 1));
    });
    mumps_.data.n = work.first.order;
    mumps_.data.nnz = std::ssize(values_);
    mumps_.data.irn = rows_.data();
    mumps_.data.jcn = columns_.data();
    mumps_.data.a = values_.data();
    mumps_.data.rhs = solution_.data();

    // PORD ends the process on a complete graph, which pairing can make of a quarter-full matrix.
    const size_type order = work.first.order;
    mumps_.icntl(7) = 16 * mumps_.data.nnz >= order * (order - 16) ? amf : ordering;
    mumps_.icntl(8) = 77;  // scales as it sees fit
    mumps_.icntl(24) = 0;  // looks for no zero pivots
    mumps_.cntl(1) = 0.01;
  }

  void set_values(const std::vector<double>& values) override {
    std::ranges::copy(values, values_.begin());
  }

  void analyse() override { run(detail::mumps_job::analyse); }

  void factor() override {
    mumps_.factor();
    mumps_.check(call);
  }

  void solve() override {
    std::ranges::copy(rhs_, solution_.begin());
    mumps_.icntl(10) = -steps_;  // exactly so many
    run(detail::mumps_job::solve);
  }

  bool refine_more() override {
    if (steps_ == most_refinement_steps) {
      return false;
    }
    ++steps_;
    return true;
  }

  std::vector<double> take_solution() override { return solution_; }  // `solve` erases it

  figures describe() override {
    const double entries = mumps_.infog(29);  // in millions, if negative
    return {{"negative", mumps_.infog(12)},
            {"factor_entries", entries < 0 ? -1e6 * entries : entries},
            {"delayed_pivots", mumps_.infog(13)},
            {"refinement_steps", steps_}};
  }

 private:
  static constexpr const char* call = "the peer";

  void run(detail::mumps_job job) {
    mumps_.run(job);
    mumps_.check(call);
  }

  const std::vector<double>& rhs_;
  std::vector<MUMPS_INT> rows_;
  std::vector<MUMPS_INT> columns_;
  std::vector<double> values_;
  std::vector<double> solution_;
  detail::mumps_instance mumps_{call};
  int steps_ = 0;
};

route mumps_route(std::string name, ordering_code ordering) {
  return {std::move(name),
          [=](const workload& work) { return std::make_unique<mumps_contender>(work, ordering); }};
}

}  // namespace

std::vector<route> mumps_routes() {
  return {mumps_route("mumps_amf", amf), mumps_route("mumps_pord", pord)};
}

}  // namespace saddle::bench
