#include "Common/IO/Writers.h"

namespace warpix {

std::string writeTiff(const Image& image, const Draft& draft, const FileKind& kind, bool compress) {
  return writeThroughItk(image, draft, kind, compress);
}

}  // namespace warpix
