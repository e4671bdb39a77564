#pragma once

// Runs an example as a user would.

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <utility>

namespace saddle::test {

struct example_run {
  int exit_status;
  std::string output;
  std::string errors;

  /// The number on the line that starts with this name, or NaN.
  [[nodiscard]] double number(const std::string& name) const {
    const std::size_t at = output.find("\n" + name + ": ");
    return at == std::string::npos ? NAN : std::stod(output.substr(at + name.size() + 3));
  }

  /// `constant` is the part of the optimum that the program does not know of.
  [[nodiscard]] ::testing::AssertionResult reaches(double optimum, double constant = 0) const {
    const double error = std::abs(number("objective") + constant - optimum);
    return verdict(exit_status == 0 && says("status: optimal\n") && number("iterations") >= 0 &&
                   error <= 1e-6 * std::max(1.0, std::abs(optimum)))
           << "where the optimum is " << optimum - constant;
  }

  [[nodiscard]] ::testing::AssertionResult ends_with(int status, const std::string& reason) const {
    return verdict(exit_status == status && errors.find(reason) != std::string::npos &&
                   !says("objective: ") && !says("status: optimal"));
  }

  [[nodiscard]] bool says(const std::string& text) const {
    return output.find(text) != std::string::npos;
  }

 private:
  [[nodiscard]] ::testing::AssertionResult verdict(bool passed) const {
    return ::testing::AssertionResult{passed} << "exit status " << exit_status << " after\n"
                                              << output << errors;
  }
};

/// Has a scratch folder. The parameter is the executor's name.
class example_test : public ::testing::TestWithParam<std::string> {
 protected:
  /// The environment's `variable` names the program.
  explicit example_test(std::string variable) : variable_{std::move(variable)} {}

  void SetUp() override {
    ASSERT_NE(std::getenv(variable_.c_str()), nullptr) << variable_ << " must name the program";
    std::string name = ::testing::TempDir() + "saddle example.XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder_ = name;
    if (!on_host() && lacks_device()) {
      GTEST_SKIP() << "no CUDA device";
    }
  }

  [[nodiscard]] virtual bool lacks_device() const = 0;

  void TearDown() override { std::filesystem::remove_all(folder_); }

  [[nodiscard]] static bool on_host() { return GetParam() == "host"; }
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  /// The arguments come last, so that they may redirect the output again. `before` is for the
  /// shell.
  [[nodiscard]] example_run run(const std::string& arguments,
                                const std::string& before = "") const {
    const std::string command = before + "\"$" + variable_ + "\" >" + quoted(folder_ / "output") +
                                " 2>" + quoted(folder_ / "errors") + " --executor " + GetParam() +
                                " " + arguments;
    const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, contents("output"), contents("errors")};
  }

  static std::string quoted(const std::filesystem::path& path) { return "'" + path.string() + "'"; }

 private:
  [[nodiscard]] std::string contents(const char* name) const {
    std::ostringstream text;
    text << std::ifstream{folder_ / name}.rdbuf();
    return text.str();
  }

  std::string variable_;
  std::filesystem::path folder_;
};

}  // namespace saddle::test
