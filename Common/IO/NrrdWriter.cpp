#include "Common/IO/Writers.h"

namespace warpix {

void writeNrrd(const Image& image, const Draft& draft, const FileKind& kind, bool compress) {
  writeThroughItk(image, draft, kind, compress);
}

}  // namespace warpix
