#pragma once

// The rigidity penalty of Staring et al. 2007, on the nodes of a cubic B-spline. Where tissue is rigid
// the transform should have no second derivatives, and a Jacobian that is orthonormal and keeps volume.
//
// Derivatives are 3-tap filters along the grid's axes that repeat the border. Both passes walk a run of
// nodes along x, and so filter each column across y and z once for the three nodes that it reaches.

#include "Components/Metrics/TermMath.h"

WX_BEGIN_MATH

// Vectors that hold something of each condition have it in these lanes. Sums over the nodes keep the
// total rigidity in the last.
enum { Linearity = 0, Orthonormality = 1, Properness = 2, RigidityLane = 3 };

// A node's forces: on its second derivatives by pairIndex(), and twice on its first derivatives.
enum { LinearityForces = 0, OrthonormalityForces = 6, PropernessForces = 9, ForcesPerNode = 12 };

typedef struct {
  NodeGrid grid;
  MaskPlacement movingRigidity;  // from the indices of nodes
  float4 perSpacing;
  float4 weights;
  float4 isCalculated, isUsed;  // 1 or 0
} RigiditySettings;

typedef struct {
  WX_GLOBAL const float4* nodes;
  WX_GLOBAL const float* fixedRigidity;   // per node
  WX_GLOBAL const float* movingRigidity;  // an image, or null
  WX_GLOBAL float4* forces;
} RigidityData;

// A GPU reads fastest when neighbouring nodes are adjacent, and a CPU when a node's forces are.
#ifdef __OPENCL_VERSION__
WX_INLINE long forcePlace(const Layout* layout, long rowStart, int x, int force) {
  return rowStart * ForcesPerNode + (long)force * layout->rowStride + x;
}
#else
WX_INLINE long forcePlace(WX_UNUSED const Layout* layout, long rowStart, int x, int force) {
  return (rowStart + x) * ForcesPerNode + force;
}
#endif

WX_INLINE int repeatingBorder(const Layout* layout, int axis, int i) {
  const int last = intLane(layout->size, axis) - 1;
  return i < 0 ? 0 : i > last ? last : i;
}

WX_INLINE long rowStartNear(const Layout* layout, int dim, int4 node, int j, int k) {
  const int y = repeatingBorder(layout, 1, intLane(node, 1) + j - 1);
  return offsetOf(layout, dim, makeInt4(0, y, repeatingBorder(layout, 2, intLane(node, 2) + k - 1), 0));
}

// A filter's result from three successive values. As in elastix, the second derivative is halved.
WX_INLINE float4 filtered(int derivative, float4 before, float4 own, float4 after) {
  if (derivative == 0) return (before + after) * (1.0f / 6.0f) + own * (4.0f / 6.0f);
  return derivative == 1 ? (after - before) * 0.5f : (before + after) * 0.5f - own;
}

// How often first[a], or second[pairIndex(a, b)], is derived along an axis. `b` is -1 for the former.
WX_INLINE int timesAlong(int axis, int a, int b) { return (a == axis ? 1 : 0) + (b == axis ? 1 : 0); }

// The nodes around one in y and z, filtered along those axes.
typedef struct {
  float4 filtered[3][3];  // [derivative along z][derivative along y]
} NodeColumn;

WX_INLINE NodeColumn nodeColumn(WX_GLOBAL const float4* nodes, const long* rows, int dim, int x) {
  float4 alongY[3][3];
  WX_UNROLL
  for (int k = 0; k < 3; ++k) {
    WX_UNROLL
    for (int dy = 0; dy < 3; ++dy) {
      alongY[k][dy] =
          filtered(dy, nodes[rows[3 * k] + x], nodes[rows[3 * k + 1] + x], nodes[rows[3 * k + 2] + x]);
    }
  }
  NodeColumn column;
  WX_UNROLL
  for (int i = 0; i < 9; ++i) {
    const int dz = i / 3, dy = i % 3;
    column.filtered[dz][dy] = dy + dz > 2 || (dim == 2 && dz > 0) ? splat(0.0f)
                              : dim == 2                          ? alongY[1][dy]
                                         : filtered(dz, alongY[0][dy], alongY[1][dy], alongY[2][dy]);
  }
  return column;
}

WX_INLINE float4 derivativeOf(const NodeColumn* three, int a, int b) {
  const int dy = timesAlong(1, a, b), dz = timesAlong(2, a, b);
  return filtered(timesAlong(0, a, b), three[0].filtered[dz][dy], three[1].filtered[dz][dy],
                  three[2].filtered[dz][dy]);
}

WX_INLINE float rigidityAt(const RigiditySettings* settings, const RigidityData* data, int dim, int4 node,
                           float4 displacement) {
  const float fixed = data->fixedRigidity[offsetOf(&settings->grid.layout, dim, node)];
  if (!data->movingRigidity) return fixed;
  const MaskPlacement* image = &settings->movingRigidity;
  const float4 shift = isInside(&settings->grid.valid, dim, toFloat4(node)) ? displacement : splat(0.0f);
  const float4 at = locate(&image->frame, dim, toFloat4(node), shift) + 0.5f;
  const bool isInImage = isInside(&image->box, dim, at);
  return greater(fixed,
                 isInImage ? data->movingRigidity[offsetOf(&image->layout, dim, truncated(at))] : 0.0f);
}

// These three return a condition, and leave its derivatives with respect to the filters' results in
// `forces`. `derivatives` are the columns of the Jacobian less the identity, so that small ones keep their
// digits.

WX_INLINE float linearityOf(const NodeColumn* three, float4 perSpacing, int dim, float4* forces) {
  float4 squares = splat(0.0f);
  WX_UNROLL
  for (int a = 0; a < dim; ++a) {
    WX_UNROLL
    for (int b = a; b < dim; ++b) {
      // elastix divides a mixed derivative by the spacings once too often, but not its force.
      const float scale = lane(perSpacing, a) * lane(perSpacing, b);
      const float4 second = derivativeOf(three, a, b) * (a == b ? scale : scale * scale);
      squares += second * second;
      forces[pairIndex(a, b)] = second * (2.0f * scale);
    }
  }
  return sumOfLanes(squares, dim);
}

WX_INLINE float orthonormalityOf(const float4* derivatives, float4 perSpacing, int dim, float4* forces) {
  float squares = 0.0f;
  WX_UNROLL
  for (int a = 0; a < dim; ++a) {
    WX_UNROLL
    for (int b = a; b < dim; ++b) {
      const float excess = lane(derivatives[a], b) + lane(derivatives[b], a) +
                           sumOfLanes(derivatives[a] * derivatives[b], dim);
      squares += excess * excess;
      forces[a] += (derivatives[b] + unitVector(b)) * (2.0f * excess * lane(perSpacing, a));
      forces[b] += (derivatives[a] + unitVector(a)) * (2.0f * excess * lane(perSpacing, b));
    }
  }
  return squares;
}

WX_INLINE float propernessOf(const float4* derivatives, float4 perSpacing, int dim, float4* forces) {
  float4 cofactors[3];
  WX_UNROLL
  for (int a = 0; a < 3; ++a) {
    const int b = (a + 1) % 3, c = (a + 2) % 3;
    cofactors[a] = crossProduct(derivatives[b] + unitVector(b), derivatives[c] + unitVector(c));
  }
  // The determinant less one, expanded along one column after the other.
  const float growth = sumOfLanes(derivatives[0] * cofactors[0], 3) +
                       lane(crossProduct(derivatives[1], derivatives[2] + unitVector(2)), 0) +
                       lane(derivatives[2], 2);
  WX_UNROLL
  for (int a = 0; a < dim; ++a) forces[a] = cofactors[a] * (2.0f * growth * lane(perSpacing, a));
  return growth * growth;
}

typedef struct {
  float4 conditions;  // times each node's rigidity
  float4 forceSizes;  // the magnitudes of all forces, which bound the gradient
} RigiditySums;

WX_INLINE RigiditySums addRigiditySums(RigiditySums a, RigiditySums b) {
  a.conditions += b.conditions;
  a.forceSizes += b.forceSizes;
  return a;
}

WX_INLINE void rowsAround(const Layout* layout, int dim, int4 node, long* rows) {
  WX_UNROLL
  for (int i = 0; i < 9; ++i) rows[i] = rowStartNear(layout, dim, node, i % 3, i / 3);
}

// Stores the forces of `count` nodes along x from `first` on, times their rigidity.
WX_INLINE RigiditySums measureRun(const RigiditySettings* settings, const RigidityData* data, int dim,
                                  int4 first, int count) {
  const Layout* layout = &settings->grid.layout;
  long rows[9];
  rowsAround(layout, dim, first, rows);
  NodeColumn three[3];
  three[1] = nodeColumn(data->nodes, rows, dim, repeatingBorder(layout, 0, intLane(first, 0) - 1));
  three[2] = nodeColumn(data->nodes, rows, dim, intLane(first, 0));
  RigiditySums sums = {splat(0.0f), splat(0.0f)};
  for (int step = 0; step < count; ++step) {
    const int4 node = first + makeInt4(step, 0, 0, 0);
    three[0] = three[1];
    three[1] = three[2];
    three[2] = nodeColumn(data->nodes, rows, dim, repeatingBorder(layout, 0, intLane(node, 0) + 1));

    float4 derivatives[3], forces[ForcesPerNode];
    WX_UNROLL
    for (int a = 0; a < 3; ++a) derivatives[a] = derivativeOf(three, a, -1) * lane(settings->perSpacing, a);
    WX_UNROLL
    for (int i = 0; i < ForcesPerNode; ++i) forces[i] = splat(0.0f);
    const float rigidity = rigidityAt(settings, data, dim, node, derivativeOf(three, -1, -1));
    if (rigidity != 0.0f) {
      sums.conditions +=
          makeFloat4(linearityOf(three, settings->perSpacing, dim, forces + LinearityForces),
                     orthonormalityOf(derivatives, settings->perSpacing, dim, forces + OrthonormalityForces),
                     propernessOf(derivatives, settings->perSpacing, dim, forces + PropernessForces), 1.0f) *
          rigidity;
    }
    float4 sizes = splat(0.0f);
    WX_UNROLL
    for (int i = 0; i < ForcesPerNode; ++i) {
      data->forces[forcePlace(layout, rows[4], intLane(node, 0), i)] = forces[i] * rigidity;
      sizes += magnitudes(forces[i] * rigidity);
    }
    sums.forceSizes += sizes;
  }
  return sums;
}

// What multiplies each condition's sum, to give its weighted mean over the rigid nodes.
WX_INLINE float perRigidity(const RigiditySums* total) {
  const float rigidity = lane(total->conditions, RigidityLane);
  return rigidity < 1e-14f ? 0.0f : 1.0f / rigidity;
}

WX_INLINE float4 gradientFactors(const RigiditySettings* settings, const RigiditySums* total) {
  return settings->weights * settings->isCalculated * perRigidity(total);
}

// The forces around a node in y and z, through the mirrored filters along those axes.
typedef struct {
  float4 along[3][3];  // [condition][derivative along x]
} ForceColumn;

WX_INLINE float4 mirroredAcross(const Layout* layout, WX_GLOBAL const float4* forces, const long* rows,
                                int dim, int x, int force, int a, int b) {
  float4 alongY[3];
  WX_UNROLL
  for (int k = 0; k < 3; ++k) {
    alongY[k] = filtered(timesAlong(1, a, b), forces[forcePlace(layout, rows[3 * k + 2], x, force)],
                         forces[forcePlace(layout, rows[3 * k + 1], x, force)],
                         forces[forcePlace(layout, rows[3 * k], x, force)]);
  }
  return dim == 2 ? alongY[1] : filtered(timesAlong(2, a, b), alongY[2], alongY[1], alongY[0]);
}

WX_INLINE ForceColumn forceColumn(const Layout* layout, WX_GLOBAL const float4* forces, const long* rows,
                                  int dim, int x) {
  ForceColumn column;
  WX_UNROLL
  for (int i = 0; i < 9; ++i) column.along[i / 3][i % 3] = splat(0.0f);
  WX_UNROLL
  for (int a = 0; a < dim; ++a) {
    column.along[Orthonormality][timesAlong(0, a, -1)] +=
        mirroredAcross(layout, forces, rows, dim, x, OrthonormalityForces + a, a, -1);
    column.along[Properness][timesAlong(0, a, -1)] +=
        mirroredAcross(layout, forces, rows, dim, x, PropernessForces + a, a, -1);
    WX_UNROLL
    for (int b = a; b < dim; ++b) {
      column.along[Linearity][timesAlong(0, a, b)] +=
          mirroredAcross(layout, forces, rows, dim, x, LinearityForces + pairIndex(a, b), a, b);
    }
  }
  return column;
}

// Stores the gradient of `count` nodes along x from `first` on, in multiples of `unit`. Returns the
// squared norm of each condition's part. As in elastix the mirrored filters repeat the border too, so
// on the grid's outermost nodes this is not the value's derivative.
WX_INLINE float4 gatherRun(const RigiditySettings* settings, WX_GLOBAL const float4* forces, int dim,
                           int4 first, int count, float4 factors, float unit,
                           WX_GLOBAL GradientSum* gradient) {
  const Layout* layout = &settings->grid.layout;
  long rows[9];
  rowsAround(layout, dim, first, rows);
  ForceColumn three[3];
  three[1] = forceColumn(layout, forces, rows, dim, repeatingBorder(layout, 0, intLane(first, 0) - 1));
  three[2] = forceColumn(layout, forces, rows, dim, intLane(first, 0));
  float4 squares[3] = {splat(0.0f), splat(0.0f), splat(0.0f)};
  for (int x = intLane(first, 0); x < intLane(first, 0) + count; ++x) {
    three[0] = three[1];
    three[1] = three[2];
    three[2] = forceColumn(layout, forces, rows, dim, repeatingBorder(layout, 0, x + 1));
    float4 total = splat(0.0f);
    WX_UNROLL
    for (int condition = 0; condition < 3; ++condition) {
      float4 part = splat(0.0f);
      WX_UNROLL
      for (int dx = 0; dx < 3; ++dx) {
        if (dx == 2 && condition != Linearity) continue;
        part += filtered(dx, three[2].along[condition][dx], three[1].along[condition][dx],
                         three[0].along[condition][dx]);
      }
      part *= lane(factors, condition);
      squares[condition] += part * part;
      total += part * lane(settings->isUsed, condition);
    }
    gradient[rows[4] + x] = sumOfValue(total * (1.0f / unit));
  }
  return makeFloat4(sumOfLanes(squares[0], dim), sumOfLanes(squares[1], dim), sumOfLanes(squares[2], dim),
                    0.0f);
}

// `squares` is the sum of what gatherRun() returned.
WX_INLINE TermResult rigidityResult(const RigiditySettings* settings, const RigiditySums* total,
                                    float4 squares, float unit) {
  const float4 means = total->conditions * settings->isCalculated * perRigidity(total);
  PartialSum whole = emptyPartial();
  whole.drawn = whole.valid = 1;
  TermResult result =
      termResult(&whole, 0.0f, sumOfLanes(means * settings->weights * settings->isUsed, 3), unit);
  WX_UNROLL
  for (int condition = 0; condition < 3; ++condition) {
    result.details[condition] = lane(means, condition);
    result.details[3 + condition] = sqrt(lane(squares, condition));
  }
  return result;
}

WX_END_MATH
