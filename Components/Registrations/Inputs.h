#pragma once

#include <functional>

#include "Common/Image/GridTags.h"
#include "Common/Image/Source.h"
#include "Components/Registrations/StagePlan.h"

namespace warpix {

class BlockStore;
class Workers;
struct Mesh;

struct PointSet {
  std::string name;  // for messages
  std::vector<Vector> points{};
  bool holdsIndices = false;  // of its side's first image; else world coordinates
};

// The fixed or the moving inputs. Image and mask i serve metric i, and there is at least one image.
struct SideInputs {
  std::vector<Source> images{}, masks{};
  std::optional<PointSet> points{};
};

struct Inputs {
  SideInputs fixed{}, moving{};
  TransformChain initial{};
  Coordinates coordinates = Coordinates::Stated;  // in which all of these lie
  // Gives an image that a key names, such as one of rigidity. May throw Error.
  std::function<Source(const std::string& name)> imageNamed{};
  // The same for a mesh, for the numbers of a shape model, and for labels as a transform file's reader places
  // them.
  std::function<Mesh(const std::string& name, bool needsCells)> meshNamed{};
  std::function<std::vector<double>(const std::string& name)> numbersNamed{};
  std::function<Source(const std::string& name)> labelsNamed{};
  std::vector<std::vector<SubTransform>> subTransforms{};  // that each stage names
  // For a refinement in blocks, which needs the store. Without workers, this process fits them.
  std::shared_ptr<BlockStore> blockStore{};
  std::shared_ptr<Workers> workers{};
};

// That of all images and masks, from their headers. Throws Error if they cannot be registered.
int dimensionOf(const Inputs& inputs);

// A plan for these inputs. The keys must outlive it.
StagePlan planOn(const Inputs& inputs, const ParameterMap& keys, Log& log);

// With other images and masks, made from these as the stages place them. Points stay where they are.
Inputs withSources(Inputs inputs, bool usesDirectionCosines,
                   const std::function<Source(const Source&, Side)>& replace);

// Once for each source.
void warnOfHeaders(const Inputs& inputs, Log& log);

// Fetches the pixels, side by side, and takes the points into the world.
StageInputs load(const Inputs& inputs, bool usesDirectionCosines);

// Adds the images that the plan's metrics name.
void loadNamedImages(const Inputs& inputs, const StagePlan& plan, StageInputs& loaded, Log& log);

// Adds the labels of the plan's transform, if that slides.
void loadSlidingLabels(const Inputs& inputs, const StagePlan& plan, StageInputs& loaded);

}  // namespace warpix
