#include "Common/Image/ItkInverse.h"

#include <vnl/algo/vnl_matrix_inverse.h>

namespace warpix {

void invertAsItk(std::span<double> matrix, int size) {
  const vnl_matrix<double> given(matrix.data(), size, size);
  vnl_matrix_inverse<double>(given).as_matrix().copy_out(matrix.data());
}

}  // namespace warpix
