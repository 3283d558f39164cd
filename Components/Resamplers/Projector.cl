#include "Components/Resamplers/RayMath.h"

// One pose has too few rays to hide the latency of each load.
enum { PlanesInFlight = 8 };

// A work-item for each pixel of each pose's sheet. Neighbours walk the planes in step, so they share lines of
// the cache.
__kernel void castRays(RayVolume volume, Sheet sheet, __global const RayFan* restrict fans,
                       __global const float* restrict voxels, __global float* restrict sheets) {
  const int column = get_global_id(0), row = get_global_id(1), pose = get_global_id(2);
  if (column >= sheet.width + 2 || row >= sheet.height + 2) return;
  const RayFan fan = fans[pose];
  float ray[RayParts];
  aimRay(&volume, &fan, &sheet, (float)column, (float)row, ray);

  const int axis = (int)ray[RayAxis], planeStride = intLane(volume.strides, axis);
  const int strideU = intLane(volume.strides, axisOfU(axis)),
            strideV = intLane(volume.strides, axisOfV(axis));
  const float lastU = lastPlaceAlong(&volume, axisOfU(axis)), lastV = lastPlaceAlong(&volume, axisOfV(axis));
  const int end = (int)ray[RayEnd];
  float sum = 0.0f;
  for (int first = (int)ray[RayFirst]; first < end; first += PlanesInFlight) {
    WX_UNROLL
    for (int i = 0; i < PlanesInFlight; ++i) {
      const int plane = min(first + i, end - 1);
      const float u = placeInPlane(ray[RayU], ray[RayDU], (float)plane, lastU);
      const float v = placeInPlane(ray[RayV], ray[RayDV], (float)plane, lastV);
      const int cellU = (int)u, cellV = (int)v;
      __global const float* at = voxels + (plane * planeStride + cellU * strideU + cellV * strideV);
      const float corners[4] = {at[0], at[strideU], at[strideV], at[strideU + strideV]};
      // A product, as a branch would keep the next plane's loads waiting.
      sum += (first + i < end ? 1.0f : 0.0f) *
             excessOf(corners, u - (float)cellU, v - (float)cellV, volume.threshold);
    }
  }
  sheets[(long)pose * sheet.length + row * sheet.stride + column] = sum * ray[RayStepLength];
}
