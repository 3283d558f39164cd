#pragma once

#include "Components/Registrations/FittedTransform.h"
#include "warpix/ReadOptions.h"

namespace warpix {

// Puts the images and masks of a registration, as they were read, into one system of coordinates.
class PairPlacing {
 public:
  // `fixed` and `moving` are the first images. An initial transform binds them to its own coordinates.
  PairPlacing(const Source& fixed, const Source& moving, Coordinates usual,
              std::optional<FittedTransform> initial);

  Coordinates coordinates() const { return coordinates_; }
  const Source& first(Side side) const { return side == Side::Fixed ? fixed_ : moving_; }
  // What the user should know of those two.
  const std::vector<std::string>& warnings() const { return warnings_; }

  // A further image of a side.
  Source place(const Source& image, Side side) const;
  // A slice and a volume of one slice serve for each other.
  Source placeMask(const Source& mask, const ReadOptions& reading, Side side) const;

 private:
  Source asFitted(const Source& image, Side side) const;
  void warnOfCoordinates(const Source& read, const Source& placed, Coordinates usual);
  void shareUnits(const Source& model, Source& image);

  std::optional<FittedTransform> initial_;
  Coordinates coordinates_;
  Source fixed_, moving_;
  std::vector<std::string> warnings_;
};

}  // namespace warpix
