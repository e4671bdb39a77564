#pragma once

// Every element's matrix and loads, on either executor.

#include <saddle/core.hpp>

#include "element.hpp"
#include "mesh.hpp"

namespace elasticity {

template <saddle::memory_space Space>
struct element_values {
  saddle::buffer<double, Space> matrices;
  saddle::buffer<double, Space> loads;
};

/// `connectivity` is the mesh's, in the executor's memory.
template <saddle::executor Executor>
element_values<saddle::space_of<Executor>> integrate(const Executor& exec,
                                                     const hexahedral_mesh& mesh,
                                                     const int* connectivity,
                                                     const material& solid) {
  const auto coordinates = saddle::to_buffer(exec, mesh.coordinates);
  const size_type rows = mesh.element_count() * element_unknowns;
  element_values<saddle::space_of<Executor>> values{{exec, rows * element_unknowns}, {exec, rows}};
  saddle::for_each(exec, mesh.element_count(),
                   integrate_element{solid, coordinates.data(), connectivity,
                                     values.matrices.data(), values.loads.data()});
  return values;
}

}  // namespace elasticity
