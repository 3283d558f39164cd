#include "Jobs/Register/RemoteTiles.h"

#include <set>

#include "Common/Base/Packing.h"
#include "Common/Image/LabelMaps.h"
#include "Components/Transforms/ChainParts.h"
#include "Components/Transforms/FieldInParts.h"
#include "Jobs/TransformFiles/PackedChain.h"
#include "Jobs/TransformFiles/StageFile.h"

namespace warpix {
namespace {

// It brings the part of the transform that it needs, since the stage's files may still be drafts, or none.
struct TileTask {
  Region tile;
  Geometry grid, sourceGrid;
  PixelType sourceType;
  WarpSettings settings;
  bool mayUseDevice;
};

void visitTask(auto& visit, auto& task) {
  auto& own = task.settings;
  visit(task.tile, task.grid, task.sourceGrid, task.sourceType, task.mayUseDevice);
  visit(own.product, own.interpolator, own.defaultValue, own.pixelType, own.inverts, own.defaultColour);
}

void putImage(Packer& pack, const Image& image) {
  const ImageInfo& info = image.info();
  pack(info.geometry, info.pixelType, info.channels, info.isColour,
       std::string_view(reinterpret_cast<const char*>(image.bytes().data()), image.bytes().size()));
}

Image takeImage(Unpacker& unpack) {
  ImageInfo info;
  std::string_view pixels;
  unpack(info.geometry, info.pixelType, info.channels, info.isColour, pixels);
  Image image(info);
  std::memcpy(image.bytes().data(), pixels.data(), std::min(pixels.size(), image.bytes().size()));
  return image;
}

void putChain(Packer& pack, const TransformChain& chain, int dimension) {
  pack(chain.links.size());
  for (const PackedLink& link : packChain(chain, dimension)) {
    pack(link.keys, link.field.has_value());
    if (link.field) putImage(pack, *link.field);
  }
}

TransformChain takeChain(Unpacker& unpack) {
  std::vector<PackedLink> links(unpack.next<size_t>());
  for (PackedLink& link : links) {
    unpack(link.keys);
    if (unpack.next<bool>()) link.field = takeImage(unpack);
  }
  return unpackChain(links, "the transform");
}

// So that fields in memory are cropped too.
TransformChain withFieldsInParts(TransformChain chain) {
  for (TransformChain::Link& link : chain.links) {
    const DisplacementGrid* grid = link.transform->grid();
    if (grid != nullptr && isField(*link.transform))
      link.transform = std::make_shared<FieldInParts>("field", displacementsOf(*link.transform), grid->order);
  }
  return chain;
}

}  // namespace

void streamWarpOn(Workers& workers, const Warp& warp, const Output& output, const Index& tileShape,
                  const PartSink& take, Devices& devices, Log& log) {
  const std::vector<Region> tiles = partsToSend(warp, tileShape, devices);
  const TransformChain chain = withFieldsInParts(warp.chain);
  const ImageInfo& source = warp.source->info();
  const auto taskOf = [&](int64_t number) {
    const TileTask task{tiles[number],    warp.grid,     source.geometry,
                        source.pixelType, warp.settings, output.mayUseDevice};
    Packer pack;
    visitTask(pack, task);
    putChain(pack, croppedTo(chain, domainOf(warp.grid.cropped(task.tile))).value(), warp.grid.dimension);
    return std::move(pack.bytes);
  };
  std::set<std::string> used;
  int64_t clipped = 0;
  workers.run(std::ssize(tiles), taskOf, [&](int64_t number, const std::string& answer) {
    Unpacker unpack{answer};
    used.insert(unpack.next<std::string>());
    clipped += unpack.next<int64_t>();
    take(takeImage(unpack), tiles[number].start);
  });
  for (const std::string& device : used) devices.noteWork("The result image, on workers,", device);
  warnOfResult(warp, output, clipped, log);
}

std::string answerTileTask(const Source& moving, std::string_view task, const DeviceRequest& request,
                           Log& log) {
  Unpacker unpack{task};
  TileTask own{};
  visitTask(unpack, own);
  const TransformChain chain = takeChain(unpack);
  const Source source = labelsInType(moving.withGeometry(own.sourceGrid), own.sourceType);
  Devices devices(log, request);
  const ComputedPart part =
      computePart({chain, own.grid, own.settings, &source}, own.mayUseDevice, own.tile, devices);
  Packer pack;
  pack(devices.used(), part.clippedValues);
  putImage(pack, part.image);
  return std::move(pack.bytes);
}

}  // namespace warpix
