// Parameter files in both forms and every encoding, elastix's transform files, and ITK's text and MATLAB
// files.

#include <algorithm>

#include "Common/Base/ByteOrder.h"
#include "Jobs/TransformFiles/TransformFile.h"
#include "Testing/Fuzz/Harness.h"

namespace warpix::fuzz {
namespace {

constexpr char nextFile = '\f';

std::string matlabFile() {
  std::string bytes;
  for (const auto& [name, count] :
       {std::pair<std::string, int>{"AffineTransform_double_2_2", 6}, {"fixed", 2}}) {
    for (const int field : {0, count, 1, 0, static_cast<int>(name.size()) + 1})
      appendValue(bytes, field, std::endian::little);
    bytes += name + '\0';
    for (int value = 0; value < count; ++value) appendValue(bytes, value + 0.5, std::endian::little);
  }
  return bytes;
}

std::string elastixFile(std::string_view transform, int dimension, int parameters, std::string_view more) {
  std::string text = fmt::format(
      "(Transform \"{}Transform\")\n(FixedImageDimension {})\n(TransformParameters", transform, dimension);
  for (int value = 0; value < parameters; ++value) text += fmt::format(" 0.{}", value * 7 % 10);
  return fmt::format("{})\n(CenterOfRotationPoint 1 2 3)\n{}", text, more);
}

void apply(const std::filesystem::path& path) {
  mayRefuse([&] {
    const StoredTransform stored = readTransformFile(path);
    for (const double coordinate : {0.0, 1.5, -40.0}) {
      Vector point = Vector::Zero();
      point.head(stored.dimension).setConstant(coordinate);
      stored.chain.map(point);
    }
    stored.grid();
  });
}

}  // namespace

std::vector<std::string> seeds() {
  const std::string grid =
      "(GridSize 2 2)\n(GridSpacing 2 3)\n(GridDirection 1 0 0 1)\n(BSplineTransformSplineOrder 1)\n";
  const std::string itk = "#Insight Transform File V1.0\n#Transform 0\nTransform: ";
  const std::string follows =
      std::string("(InitialTransformParametersFileName \"C:\\old\\TransformParameters.0.txt\")\n") + nextFile;
  const std::string shift =
      elastixFile("Translation", 2, 2, "(Size 4 5)\n(Index 0 1)\n(Spacing 1 2)\n(Origin 0 -1)\n");
  std::string wide = "\xFF\xFE";
  for (const char letter : shift) wide += {letter, '\0'};
  const std::string typed =
      "\xEF\xBB\xBF(Transform \u201CEulerTransform\u201D) // note\r\n(Size "
      "4,\u00A04)\n(TransformParameters 0\n\u22121 2) # x\n(CenterOfRotation '1' 1)";
  const std::string toml =
      "# note\nTransform = \"AffineTransform\"\nSize = [4, 4]\nTransformParameters = [1.0, 0, 0, 1e0, "
      "-2, 3]\nCenterOfRotationPoint = [0, 0]\nUseDirectionCosines = false\n";
  const std::string volume =
      " volume info\nvalid = 1 # valid\nfilename = a b\nvolume = 4 5 6\nvoxelsize = 1 2 3\nxras = -1 0 "
      "0\nyras = 0 0 "
      "-1\nzras = 0 1 0\ncras = 1 2 3\n";
  const std::string lta =
      "type = 0\nnxforms = 1\nsigma = 1\n1 4 4\n0x1p+0 0 0 1\n0 1 0 2\n0 0 1 3\n0 0 0 1\nsrc" + volume +
      "dst" + volume;
  return {shift,
          wide,
          matlabFile(),
          typed,
          lta,
          toml,
          elastixFile("Euler", 3, 6, "(ComputeZYX \"true\")\n"),
          elastixFile("Similarity", 3, 7, "(NumberOfParameters 7)\n"),
          elastixFile("AffineLog", 2, 6, "(HowToCombineTransforms \"Add\")\n" + follows + shift),
          elastixFile("AffineDTI", 3, 12, ""),
          elastixFile("BSpline", 2, 8, grid),
          elastixFile("BSpline", 3, 24,
                      "(GridSize 2 2 2)\n(UseCyclicTransform \"true\")\n(BSplineTransformSplineOrder 1)\n"),
          elastixFile("BSplineStack", 3, 16,
                      grid + "(NumberOfSubTransforms 2)\n(StackSpacing 1)\n(StackOrigin 0)\n"),
          elastixFile("EulerStack", 3, 6, "(NumberOfSubTransforms 2)\n"),
          elastixFile("SplineKernel", 3, 9,
                      "(FixedImageLandmarks 0 0 0 1 0 0 0 1 1)\n(SplineKernelType \"ElasticBodySpline\")\n"),
          elastixFile("Euler", 2, 0, "(ITKTransformParameters 0.1 1 2)\n(ITKTransformFixedParameters 3 4)\n"),
          std::string(
              "(Transform \"TranslationTransform\")\n(Size 2 2)\n(UseBinaryFormatForTransformationParameters "
              "\"true\")\n(TransformParameters \"TransformParameters.0.txt\")\n") +
              nextFile + "0123456701234567",
          itk +
              "CompositeTransform_double_3_3\nTransform: ScaleSkewVersor3DTransform_double_3_3\nParameters: "
              "0 0 0.1 1 2 3 1 1 1 0 0 0 0 0 0\nFixedParameters: 1 2 3\nTransform: "
              "Euler3DTransform_double_3_3\nParameters: 0 0 1 1 2 3\nFixedParameters: 0 0 0 1\n",
          itk +
              "BSplineTransform_double_2_2_1\nParameters: 1 2 3 4 5 6 7 8\nFixedParameters: 2 2 0 0 1 1 1 0 "
              "0 1\n",
          itk +
              "DisplacementFieldTransform_float_2_2\nParameters: 1 2 3 4\nFixedParameters: 2 1 0 0 1 1 1 0 0 "
              "1\n"};
}

void tryInput(std::string_view bytes) {
  const size_t end = std::min(bytes.find(nextFile), bytes.size());
  saved("TransformParameters.0.txt", bytes.substr(std::min(end + 1, bytes.size())));
  apply(saved("TransformParameters.1.txt", bytes.substr(0, end)));
  if (bytes.find('\0') != std::string_view::npos) apply(saved("affine.mat", bytes));
  if (bytes.find("nxforms") != std::string_view::npos) apply(saved("affine.lta", bytes));
}

}  // namespace warpix::fuzz
