#pragma once

// saddle reads and writes plain text only. It knows compressed files to say what to do about them.

#include <array>
#include <string_view>

#include <saddle/core/config.hpp>

namespace saddle::detail {

struct compression {
  std::string_view program;
  std::string_view extension;
  std::string_view first_bytes;
  std::string_view command_to_expand;
};

inline constexpr std::array compressions{
    compression{"gzip", ".gz", "\x1F\x8B", "gzip -dc"},
    compression{"bzip2", ".bz2", "BZh", "bzip2 -dc"},
    compression{"xz", ".xz", "\xFD\x37zXZ", "xz -dc"},
    compression{"zstd", ".zst", "\x28\xB5\x2F\xFD", "zstd -dc"},
    compression{"zip", ".zip", "PK\x03\x04", "unzip -p"}};

template <class Reader>
void require_uncompressed(const Reader& in, std::string_view start) {
  for (const compression& format : compressions) {
    if (start.starts_with(format.first_bytes)) {
      in.fail("the file is compressed with ", format.program, "; decompress it first, or read the ",
              "output of '", format.command_to_expand, "'");
    }
  }
}

}  // namespace saddle::detail
