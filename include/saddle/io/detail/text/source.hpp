#pragma once

// The bytes of a file or a stream that is to be read.

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <ios>
#include <istream>
#include <streambuf>
#include <system_error>

#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>

namespace saddle::detail {

inline std::streambuf& open_to_read(std::filebuf& file, const std::filesystem::path& path) {
  if (file.open(path, std::ios::in | std::ios::binary) == nullptr) {
    const std::error_code cause{errno, std::generic_category()};
    fail("cannot open ", path.string(), ": ", cause.message());
  }
  return file;
}

inline std::streambuf& buffer_of(std::istream& in, const char* name) {
  require(!in.fail(), name, ": it has failed, or was never opened");
  return *in.rdbuf();
}

}  // namespace saddle::detail
