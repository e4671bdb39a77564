#pragma once

// Writes problems for saddle_qp, and runs it.

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <string>
#include <vector>

#include "../../examples/qp/problem.hpp"
#include "support/example_program.hpp"

namespace saddle::test {

class qp_program_test : public example_test {
 protected:
  qp_program_test() : example_test{"SADDLE_QP"} {}

  [[nodiscard]] bool lacks_device() const override {
    return run("--executor auto --factor cudss").says("no CUDA device");
  }

  [[nodiscard]] example_run run_in(const std::filesystem::path& problem,
                                   const std::string& form = "augmented") const {
    return run(quoted(problem) + " --kkt " + form);
  }

  [[nodiscard]] example_run solve(const qp::problem& problem,
                                  const std::string& form = "augmented") const {
    write(problem);
    return run_in(folder(), form);
  }

  void write(const qp::problem& problem) const {
    write("P", "symmetric", problem.variables(), problem.variables(), problem.p);
    write("A", "general", problem.constraints(), problem.variables(), problem.a);
    write("q", problem.q);
    write("l", problem.l);
    write("u", problem.u);
    write("xl", problem.xl);
    write("xu", problem.xu);
  }

  void write(const std::string& name, const char* symmetry, size_type rows, size_type columns,
             const qp::triplets& entries) const {
    std::ofstream file{folder() / (name + ".mtx")};
    file << std::setprecision(17) << "%%MatrixMarket matrix coordinate real " << symmetry << '\n'
         << rows << ' ' << columns << ' ' << entries.values.size() << '\n';
    for (std::size_t k = 0; k < entries.values.size(); ++k) {
      file << entries.rows[k] + 1 << ' ' << entries.columns[k] + 1 << ' ' << entries.values[k]
           << '\n';
    }
  }

  void write(const std::string& name, const std::vector<double>& column) const {
    std::ofstream file{folder() / (name + ".mtx")};
    file << std::setprecision(17) << "%%MatrixMarket matrix array real general\n"
         << column.size() << " 1\n";
    for (const double value : column) {
      file << value << '\n';
    }
  }
};

}  // namespace saddle::test
