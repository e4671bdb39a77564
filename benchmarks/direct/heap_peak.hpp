#pragma once

#include <cstddef>
#include <functional>

namespace saddle::bench {

/// The most bytes from `operator new` that were held at once during the call, beyond those held
/// before it. saddle takes all its host memory from there.
std::size_t heap_peak_of(const std::function<void()>& call);

}  // namespace saddle::bench
