#pragma once

#include <vector>

namespace warpix {

// The weights of a symmetric filter at offsets 0, 1, 2 and so on. None leaves the image as it is.
using Taps = std::vector<float>;

// The impulse response of ITK's recursive Gaussian (Deriche 1993), with sigma in voxels. As a finite
// filter it needs no sweep along a whole line, so it runs in parallel and on tiles.
Taps recursiveGaussianTaps(double sigma);

// ITK's discrete Gaussian (Lindeberg 1990), cut off where it holds nine tenths of its mass.
Taps discreteGaussianTaps(double variance);

// The Gaussian at whole offsets up to `reach` sigmas, with 1 in the middle. None if that is all.
std::vector<double> gaussianSamples(double sigma, double reach);
Taps sampledGaussianTaps(double sigma);

// Turns samples into the coefficients of the B-spline that interpolates them, to float precision.
Taps splinePrefilterTaps(int order);

}  // namespace warpix
