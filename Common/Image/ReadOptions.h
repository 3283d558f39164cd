#pragma once

// What the user says of an image takes the place of what its file says. These throw Error.

#include "Common/Image/Source.h"
#include "warpix/ReadOptions.h"

namespace warpix {

ImageInfo withOptions(ImageInfo info, const ReadOptions& options, const std::string& name);
Source withOptions(const Source& image, const ReadOptions& options);

// `own`, with what it leaves open taken from the options for both images of a pair. Where only one of the
// two has channels, or states no voxel size or no axes, those mean that one.
ReadOptions sharedOut(ReadOptions own, const ReadOptions& both, const ImageInfo& image,
                      const ImageInfo& other);

}  // namespace warpix
