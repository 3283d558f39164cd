#pragma once

#include "Common/IO/NiftyRegFile.h"
#include "Jobs/TransformFiles/ItkImport.h"

namespace warpix {

ImportedChain importNiftyReg(NiftyRegFile file);

}  // namespace warpix
