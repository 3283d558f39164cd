#pragma once

// The transform file of a stage, with the field that it may name.

#include "Jobs/TransformFiles/TransformFile.h"

namespace warpix {

// A `tag` such as ".R2" marks an intermediate state.
std::filesystem::path stageFileIn(const std::filesystem::path& folder, size_t stage,
                                  std::string_view tag = "");
// That file or its TOML form, whichever the folder has, and of both the newer.
std::filesystem::path heldStageFileIn(const std::filesystem::path& folder, size_t stage);
// field.N.mha for TransformParameters.N.txt.
std::filesystem::path fieldFileOf(const std::filesystem::path& stageFile);

// Whether the file ends in warpix's checksum of a predecessor, and whether it names its fieldFileOf().
bool hasChecksum(const std::filesystem::path& stageFile);
bool hasOwnField(const std::filesystem::path& stageFile);

bool isField(const TransformBase& transform);
// Its displacements, in a type that keeps their values and so the checksum.
Source displacementsOf(const TransformBase& field);

// The transform block of a stage's file. Writes any field beside that file, and names it as `stageFile` is
// named.
ParameterMap storeTransform(const TransformBase& transform, const TransformFileHeader& header,
                            const std::filesystem::path& stageFile);

}  // namespace warpix
