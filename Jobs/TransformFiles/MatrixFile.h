#pragma once

// The linear transforms of FSL, FreeSurfer and NiftyReg, each of which has a space of its own. All throw
// Error.

#include <array>
#include <filesystem>

#include "Components/Registrations/FittedTransform.h"
#include "Jobs/TransformFiles/ItkImport.h"

namespace warpix {

enum class MatrixFormat { Flirt, Lta, NiftyReg };
constexpr std::array<std::string_view, 3> matrixFormatNames{"flirt", "lta", "niftyreg"};
std::optional<MatrixFormat> matrixFormatNamed(std::string_view name);

bool isMatrixFile(const std::filesystem::path& path);
// For such a file. Throws if neither its ending nor its text tells.
MatrixFormat matrixFormatOf(const std::filesystem::path& path);

// FLIRT's needs the grids of both images as they were read, and the others take what there is. The dimension
// is by default the grids', or 3.
ImportedChain readMatrixFile(const std::filesystem::path& path, MatrixFormat format, PairGrids grids,
                             std::optional<int> dimension = {});
// `map` takes fixed to moving points. All but NiftyReg's need both grids.
void writeMatrixFile(const AffineMap& map, const PairGrids& grids, MatrixFormat format,
                     const std::filesystem::path& path);

}  // namespace warpix
