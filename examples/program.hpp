#pragma once

// What every example does in `main`: it reads its arguments, and turns failures into exit status 1.

#include <getopt.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <functional>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace example {

[[noreturn]] inline void misuse(const std::string& what) {
  throw std::invalid_argument{what + "; see --help"};
}

/// `--name VALUE` or `--name=VALUE`, or `--name` alone. A missing value is given as an empty one.
struct flag {
  const char* name;
  std::function<void(const std::string& value)> take;
  bool has_value = true;
};

/// The arguments that are not flags.
using operands = std::vector<std::string>;

/// Gives nothing if the user asks for help.
inline std::optional<operands> parse_arguments(int argc, char** argv,
                                               const std::vector<flag>& flags) {
  constexpr int operand_code = 1;
  constexpr int first_flag_code = 256;
  std::vector<option> options;
  options.reserve(flags.size() + 1);
  for (const flag& known : flags) {
    options.push_back({known.name, known.has_value ? required_argument : no_argument, nullptr,
                       first_flag_code + static_cast<int>(options.size())});
  }
  options.push_back({"help", no_argument, nullptr, 'h'});
  options.emplace_back();

  operands found;
  for (;;) {
    const char* const word = argv[optind];
    // "-" takes the words in order, and ":" leaves the messages to us.
    switch (const int code = getopt_long(argc, argv, "-:h", options.data(), nullptr)) {
      case -1:
        found.insert(found.end(), argv + optind, argv + argc);  // what follows "--"
        return found;
      case 'h':
        return std::nullopt;
      case '?':
        misuse("unknown option '" + std::string{word} + "'");
      case operand_code:
        found.emplace_back(optarg);
        break;
      default:
        flags[(code == ':' ? optopt : code) - first_flag_code].take(optarg ? optarg : "");
    }
  }
}

struct number_range {
  int least;
  int most;
};

/// For a program whose one operand, which may be left out, is a whole number.
inline int only_number(const operands& given, const std::string& meaning, number_range range,
                       int fallback) {
  if (given.empty()) {
    return fallback;
  }
  char* end = nullptr;
  const long number = std::strtol(given[0].c_str(), &end, 10);
  if (given.size() > 1 || *end != '\0' || number < range.least || number > range.most) {
    misuse("the only argument is " + meaning + ", " + std::to_string(range.least) + " to " +
           std::to_string(range.most));
  }
  return static_cast<int>(number);
}

/// Output is buffered, so a full disk may show only here.
inline void require_output_written() {
  errno = 0;
  if (!std::cout.flush() || std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    const std::string cause = errno == 0 ? "" : std::string{": "} + std::strerror(errno);
    throw std::runtime_error{"cannot write to standard output" + cause};
  }
}

struct program {
  const char* name;
  const char* help;
  std::vector<flag> flags{};

  /// Returns the exit status of `body`, or 1 after an error, which it prints as one line.
  int run(int argc, char** argv, const std::function<int(const operands&)>& body) const try {
    int status = EXIT_SUCCESS;
    if (const auto given = parse_arguments(argc, argv, flags)) {
      status = body(*given);
    } else {
      std::cout << help;
    }
    require_output_written();
    return status;
  } catch (const std::exception& failure) {
    std::fflush(stdout);
    std::cerr << name << ": " << failure.what() << '\n';
    return EXIT_FAILURE;
  }
};

}  // namespace example
