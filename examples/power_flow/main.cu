// Solves the AC power flow of a transmission grid after the loss of each of its lines.

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#ifdef __CUDACC__
#include <saddle/direct.cuh>
#include <saddle/vector.cuh>
#endif

#include "../example_support.hpp"
#include "generate.hpp"
#include "solution_file.hpp"
#include "study.hpp"

namespace {

constexpr const char* help =
    R"(Usage: saddle_power_flow [BUSES] [--seed N] [--load FACTOR] [--memory MB]
                         [--executor auto|host|cuda] [--output FILE] [--poor-pivots]

Makes up a transmission grid, and solves its power flow after the loss of each line.

  BUSES        the size of the grid, 10 to 20000. The default is 1000.
  --seed       chooses the grid. The default is 1.
  --load       multiplies every load and generation, by up to 100. The default is 1.
  --memory     the most that a batch may take, in MB. The default, 3000, holds all the
               outages of 2000 buses. Those that need more, or over three quarters of
               the free memory, go in several batches.
  --executor   where to work. The default, auto, is the GPU if there is one.
  --output     writes the grid, and each outage's voltages or why it has none, to FILE.
  --poor-pivots
               shares pivots that fail some outages, to show those being repaired.
  -h, --help   shows this text.

The exit status is 0 if the intact grid was solved, 5 if not, and 1 for bad arguments.
)";

constexpr double megabyte = 1e6;

struct request {
  example::where executor = example::where::automatic;
  int seed = 1;
  double load = 1;
  int megabytes = 3000;
  std::string output;
  bool poor_pivots = false;
};

template <class Number>
example::flag number_flag(const char* name, Number& number, Number least, Number most) {
  return {name, [=, &number](const std::string& text) {
            const char* const end = text.data() + text.size();
            const auto read = std::from_chars(text.data(), end, number);
            if (read.ec != std::errc{} || read.ptr != end || !(number >= least && number <= most)) {
              std::ostringstream message;
              message << "--" << name << " takes " << least << " to " << most << ", not '" << text
                      << "'";
              example::misuse(message.str());
            }
          }};
}

std::vector<int> diverged_lines(const power_flow::study& found) {
  std::vector<int> lines;
  for (const power_flow::outcome& each : found.outages) {
    if (!each.solved) {
      lines.push_back(each.outage);
    }
  }
  return lines;
}

void print_lines(const char* name, const std::vector<int>& lines) {
  constexpr std::size_t most_shown = 12;
  std::printf("%s: %zu", name, lines.size());
  for (std::size_t k = 0; k < std::min(lines.size(), most_shown); ++k) {
    std::printf("%s%d", k == 0 ? " (lines " : ", ", lines[k]);
  }
  std::printf("%s\n", lines.empty() ? "" : lines.size() > most_shown ? ", ...)" : ")");
}

void report(const power_flow::grid& network, const power_flow::study& found, double milliseconds) {
  std::vector<power_flow::outcome> solved = found.outages;
  std::erase_if(solved, [](const auto& each) { return !each.solved; });
  std::ranges::stable_sort(solved, {}, &power_flow::outcome::lowest_voltage);
  int steps = 0;
  for (const power_flow::outcome& each : solved) {
    steps = std::max(steps, each.steps);
  }
  std::printf("intact: %d steps, lowest voltage %.4f\nsolved: %zu\nmost steps: %d\n",
              found.intact.steps, found.intact.lowest_voltage, solved.size(), steps);
  print_lines("islanded", found.islanding);
  print_lines("diverged", diverged_lines(found));
  std::printf("batches: %d\nbatch in MB: %.1f\nrepairs: %lld\ncaptures: %d\ntime in ms: %.2f\n",
              found.batches, found.batch_bytes / megabyte, static_cast<long long>(found.repairs),
              found.captures, milliseconds);
  solved.resize(std::min<std::size_t>(solved.size(), 5));
  for (const power_flow::outcome& each : solved) {
    const power_flow::line& lost = network.lines[each.outage];
    std::printf("low voltage: %.4f at bus %d without line %d (%d to %d)\n", each.lowest_voltage,
                each.lowest_bus, each.outage, lost.from, lost.to);
  }
}

int run(const example::operands& given, const request& asked) {
  const int buses = example::only_number(given, "the number of buses", {10, 20'000}, 1000);
  power_flow::grid network = power_flow::generate_grid(buses, asked.seed);
  for (power_flow::bus& each : network.buses) {
    each.active *= asked.load;
    each.reactive *= asked.load;
  }
  power_flow::settings how{asked.megabytes * megabyte, asked.poor_pivots, {}};
  std::optional<power_flow::solution_file> file;
  if (!asked.output.empty()) {
    file.emplace(asked.output, network);
    how.keep = [&](int outage, const std::vector<double>& x) { file->write_solved(outage, x); };
  }

  power_flow::study found{};
  double time = 0;
  example::run_on(asked.executor, [&](const auto& exec, const std::string& name) {
    std::printf("A grid of %d buses and %d lines, on %s\n", buses, network.line_count(),
                name.c_str());
    time = example::milliseconds(exec, [&] { found = power_flow::run_study(exec, network, how); });
  });
  if (!found.intact.solved) {
    constexpr int failed = 5;
    std::fprintf(stderr, "saddle_power_flow: Newton's method diverged on the intact grid\n");
    return failed;
  }
  if (file) {
    file->write_unsolved("islanded", found.islanding);
    file->write_unsolved("diverged", diverged_lines(found));
  }
  if (found.batches > 1 && found.allowed_bytes < how.memory_bytes) {
    std::printf("The free memory allows a batch only %.0f MB\n", found.allowed_bytes / megabyte);
  }
  report(network, found, time);
  return EXIT_SUCCESS;
}

}  // namespace

int main(int argc, char** argv) {
  request asked;
  const auto take_output = [&](const std::string& path) {
    if (path.empty() || path.starts_with("--")) {
      example::misuse("--output takes the name of a file, not '" + path + "'");
    }
    asked.output = path;
  };
  const auto spoil_pivots = [&](const std::string& /*value*/) { asked.poor_pivots = true; };
  const example::program program{
      "saddle_power_flow",
      help,
      {example::executor_flag(asked.executor),
       number_flag("seed", asked.seed, 0, 1'000'000'000),
       number_flag("load", asked.load, 0.0, 100.0),
       number_flag("memory", asked.megabytes, 1, 1'000'000),
       {.name = "output", .take = take_output},
       {.name = "poor-pivots", .take = spoil_pivots, .has_value = false}}};
  return program.run(argc, argv, [&](const example::operands& given) { return run(given, asked); });
}
