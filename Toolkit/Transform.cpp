#include "warpix/Transform.h"

#include "Common/Base/Error.h"
#include "Components/Inverses/NestedTransform.h"
#include "Components/Registrations/ApplyTransform.h"
#include "Jobs/Apply/Members.h"
#include "Jobs/TransformFiles/SavedTransform.h"
#include "Toolkit/Access.h"
#include "Toolkit/ImageChecks.h"

namespace warpix {
namespace {

template <class Work>
auto warned(const Work& work) {
  WarningList log;
  return Warned<decltype(work(log))>{work(log), log.texts()};
}

Warned<Image> fieldOf(const StoredTransform& transform, Product product, const ApplyOptions& options) {
  if (options.like) checked(*options.like, "the grid like");
  return warned([&](Log& log) {
    if (options.labels || options.order || options.pixelType || options.defaultValue)
      log.warning(
          "A field is made of no image, so labels, order, pixelType and defaultValue have no effect.");
    return fieldOf(transform, product, options, log);
  });
}

}  // namespace

Transform detail::Access::transform(StoredTransform state) { return Transform(std::move(state)); }

Transform::Transform(StoredTransform state) : state_(std::make_shared<StoredTransform>(std::move(state))) {}

const StoredTransform& Transform::state() const {
  if (!state_) throw Error("The Transform is empty. Take one from registerImages(), load() or affine().");
  return *state_;
}

Warned<Transform> Transform::load(const std::filesystem::path& path) {
  return warned([&](Log& log) { return Transform(loadMember(MemberName(path.string()), {}, log)); });
}

Transform Transform::affine(const Geometry& fixed, const std::array<PerAxis, maxAxes>& matrix,
                            const Point& offset) {
  const int axes = checked(fixed, "the grid").dimension;
  if (axes < 2 || axes > spaceAxes) throw Error("The grid is {}-D. Give one of 2 to 4 axes.", axes);
  AffineMap map;
  for (int row = 0; row < axes; ++row) {
    map.offset[row] = offset[row];
    for (int column = 0; column < axes; ++column) map.linear(row, column) = matrix[row][column];
  }
  if (!map.linear.allFinite() || !map.offset.allFinite())
    throw Error("The matrix or the offset is not finite. Give numbers.");
  return Transform({transformOn(fixed, chainOf(map, axes), true, ResultImage(ParameterMap()))});
}

Warned<Transform> Transform::chain(const std::vector<Transform>& members) {
  std::vector<StoredTransform> states;
  states.reserve(members.size());
  for (const Transform& member : members) states.push_back(member.state());
  return warned([&](Log& log) { return Transform(joinMembers(states, log)); });
}

Transform Transform::inverse() const { return Transform(inverseOf(state())); }

Warned<std::filesystem::path> Transform::save(const std::filesystem::path& folder) const {
  return warned([&](Log& log) { return saveTransform(state(), folder, log); });
}

Warned<Image> Transform::apply(const Image& image, const ApplyOptions& options) const {
  if (options.like) checked(*options.like, "the grid like");
  return warned([&](Log& log) { return applyTransform(state(), checked(image, "the image"), options, log); });
}

Warned<std::vector<Point>> Transform::mapPoints(const std::vector<Point>& points) const {
  return warned([&](Log& log) {
    const std::vector<Vector> mapped = applyTransform(state(), vectorsOf(points), log);
    std::vector<Point> results = points;
    for (size_t i = 0; i < points.size(); ++i) std::copy_n(mapped[i].data(), spaceAxes, results[i].begin());
    return results;
  });
}

Warned<Image> Transform::displacements(const ApplyOptions& options) const {
  return fieldOf(state(), Product::Displacements, options);
}

Warned<Image> Transform::jacobian(const ApplyOptions& options) const {
  return fieldOf(state(), Product::JacobianDeterminant, options);
}

}  // namespace warpix
