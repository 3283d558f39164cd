#include "Jobs/Apply/ExportJob.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Base/Words.h"
#include "Common/IO/Formats.h"
#include "Common/IO/OutputChecks.h"
#include "Components/Inverses/NestedTransform.h"
#include "Components/Registrations/JoinedTransform.h"
#include "Components/Registrations/StatedTransform.h"
#include "Jobs/Apply/StatedForm.h"
#include "Jobs/Apply/WarpFiles.h"
#include "Jobs/Common/OutputPlaces.h"
#include "Jobs/TransformFiles/AntsForm.h"
#include "Jobs/TransformFiles/ItkExport.h"
#include "Jobs/TransformFiles/MatrixFile.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view itk = "itk", ants = "ants", asImage = "image";

std::optional<std::string_view> formatByEnding(const fs::path& path) {
  const std::string ending = lowerCase(path.extension().string());
  if (isWritableItkTransformName(path)) return itk;
  if (ending == ".mat") return ants;
  if (ending == ".lta") return "lta";
  return kindOf(path).format != nullptr ? std::optional(asImage) : std::nullopt;
}

std::string formatOf(const ExportKind& kind, const fs::path& output) {
  const std::optional<std::string_view> usual = formatByEnding(output);
  if (kind.isJacobian) {
    if (kindOf(output).format != nullptr) return std::string(asImage);
    throw Error("A Jacobian is an image, but the ending of {} names none. Use .nii.gz, .mha or .nrrd.",
                output.string());
  }
  if (!kind.format) {
    if (usual) return std::string(*usual);
    throw Error(
        "The ending of {} names no format to export. Use .tfm or .h5 for an ITK transform, .mat for ANTs, "
        ".lta for FreeSurfer, or .nii.gz, .mha or .nrrd for a displacement field. --format has FSL's and "
        "NiftyReg's matrices.",
        output.string());
  }
  const std::string& format = *kind.format;
  if (std::ranges::find(exportFormatNames, format) == exportFormatNames.end())
    throw Error("There is no format {}. Use one of {}.", quotedWord(format),
                fmt::join(exportFormatNames, ", "));
  // ITK chooses its reader by the ending, whereas the other tools take any name.
  const std::string ending = lowerCase(output.extension().string());
  if (usual == format || (matrixFormatNamed(format) && (!usual || ending == ".txt" || ending == ".mat")))
    return format;
  throw Error("The ending of {} does not suit the format {}. Use {}.", output.string(), format,
              format == itk          ? ".tfm or .h5"
              : format == "lta"      ? ".lta"
              : format == "niftyreg" ? ".txt"
                                     : ".mat");
}

void warnOfDirections(const FittedTransform& transform, Log& log) {
  if (transform.usesDirections()) return;
  log.warning(R"({} has (UseDirectionCosines "false"). Other tools heed directions, so set those of both )"
              "images to the identity before you apply the export.",
              transform.keys.source());
}

void requireItkEqual(const FittedTransform& transform) {
  // The rest becomes a field.
  if (transform.isInverse) return;
  const auto& links = transform.chain.links;
  const auto sampled = static_cast<ptrdiff_t>(lengthThroughLastNested(transform.chain));
  if (const std::optional<std::string> obstacle = obstacleToItk({{links.begin() + sampled, links.end()}})) {
    throw Error(
        R"({} has no equal among ITK's transforms: {}. Export it as a displacement field, as with "-o )"
        R"(field.nii.gz".)",
        transform.keys.source(), *obstacle);
  }
}

void requireMatrix(const FittedTransform& transform, const std::string& format) {
  if (!transform.chain.affine()) {
    throw Error(
        "{} is not linear, and the format {} holds only a matrix. Export it as .h5, or as a displacement "
        "field in .nii.gz. For its linear part, export an earlier stage, such as TransformParameters.0.txt.",
        transform.keys.source(), format);
  }
  if (transform.dimension > 3) {
    throw Error("{} is {}-D, and the format {} is for 2-D and 3-D. Export it as .tfm.",
                transform.keys.source(), transform.dimension, format);
  }
}

bool becomesField(const FittedTransform& transform) {
  return !transform.chain.affine() && (transform.isInverse || lengthThroughLastNested(transform.chain) > 0);
}

ItkTransformRecords itkRecordsOf(const FittedTransform& forward, const fs::path& output) {
  const int dimension = forward.dimension;
  // Some readers know no other linear kind.
  if (const std::optional<AffineMap> map = forward.chain.affine())
    return itkTransformsOf(chainOf(*map, dimension), dimension);
  if (!isHdf5Name(output)) return itkTransformsOf(forward.chain, dimension);
  const std::optional<ResultGrid> fixed = forward.grid();
  return itkCompositeOf(
      inAntsForm(forward.chain, dimension, fixed ? std::optional(fixed->placed) : std::nullopt), dimension);
}

void exportItkTransform(const FittedTransform& stated, const std::string& format, const ApplyOptions& options,
                        const fs::path& output, Log& log) {
  if (becomesField(stated))
    log.info(
        "ITK's transforms cannot express this one, so the export has a field that equals it at the voxels.");
  const ItkTransformRecords records = itkRecordsOf(forwardFormOf(stated, log, options), output);
  makeFolder(output.parent_path());
  format == ants ? writeMatlabTransform(records.front(), output) : writeItkTransformFile(records, output);
}

void exportMatrix(const FittedTransform& stated, const PairGrids& images, MatrixFormat format,
                  const fs::path& output, Log& log) {
  const FittedTransform forward = withInverseInChain(heedingDirections(stated, log));
  const auto gridOf = [&](const std::optional<Geometry>& given, Side side) {
    return given ? forward.gridLike(*given, "The image").header : forward.headerOf(side);
  };
  const PairGrids grids{gridOf(images.fixed, Side::Fixed), gridOf(images.moving, Side::Moving)};
  if (format != MatrixFormat::NiftyReg && !(grids.fixed && grids.moving)) {
    throw Error(
        "{} needs the grids of both images, which {} does not record. Name them with --fixed and --moving.",
        output.string(), stated.keys.source());
  }
  makeFolder(output.parent_path());
  writeMatrixFile(forward.chain.affine().value(), grids, format, output);
}

ResultGrid gridOfImage(const FittedTransform& stated, bool isJacobian, const std::optional<Geometry>& like,
                       Log& log) {
  if (const std::optional<ResultGrid> grid = stated.resultGrid(like)) return *grid;
  if (!stated.isInverse || !stated.grid()) {
    throw Error(R"({} needs a grid, and {} names none. Give one with "--like {}".)",
                isJacobian ? "A Jacobian" : "A displacement field", stated.keys.source(),
                stated.isInverse ? "MOVING" : "FIXED");
  }
  log.info(
      fmt::format(R"({} does not record the moving image, so the export covers where the fixed one lands. )"
                  R"("--like MOVING" puts it on that image's grid.)",
                  stated.keys.source()));
  return gridToSampleOn(stated, like);
}

void exportImage(const FittedTransform& stated, bool isJacobian, const ApplyOptions& options,
                 const fs::path& output, Log& log) {
  const FittedTransform own = isJacobian ? withInverseInChain(stated) : stated;
  WarpPlan plan{gridOfImage(stated, isJacobian, options.like, log),
                {.product = isJacobian ? Product::JacobianDeterminant : Product::Displacements,
                 .inverts = own.isInverse}};
  // A Jacobian is only looked at, on top of the image.
  if (!isJacobian) plan.grid.header = plan.grid.placed;
  WarpFiles files(own);
  files.add({plan, output});
  makeFolder(output.parent_path());
  files.write({options.device}, log);
}

}  // namespace

bool isExportName(const fs::path& path) { return formatByEnding(path).has_value(); }

void exportTransform(const StoredTransform& stored, const PairGrids& images, const ExportKind& kind,
                     const ApplyOptions& options, const fs::path& output, std::vector<fs::path> inputs,
                     Log& log) {
  inputs.insert(inputs.end(), stored.files.begin(), stored.files.end());
  checkOutputs(inputs, {output});
  const std::string format = formatOf(kind, output);
  if (format == itk) requireItkEqual(stored);
  if (format != itk && format != asImage) requireMatrix(stored, format);
  if (options.like && format != asImage && !becomesField(stored) && recordsUnits(stored))
    log.warning("--like has no effect on {}. It is for a field.", output.string());

  const FittedTransform stated =
      statedFormOf(stored, stored.isInverse ? images.swapped() : images, options.like, log);
  ApplyOptions onGrid = options;
  if (!options.like && !stated.resultGrid({})) onGrid.like = images.fixed;
  if (const std::optional<MatrixFormat> matrix = matrixFormatNamed(format)) {
    exportMatrix(stated, images, *matrix, output, log);
  } else {
    if (!kind.isJacobian) warnOfDirections(stored, log);
    if (format == asImage) return exportImage(stated, kind.isJacobian, onGrid, output, log);
    exportItkTransform(stated, format, onGrid, output, log);
  }
  log.info(fmt::format("Wrote {}", output.string()));
}

void runExport(const ExportJob& job, Log& log) {
  withThreadLimit(job.options.threads, [&] {
    const auto [stored, images] = job.load(log);
    ApplyOptions options = job.options;
    options.like = job.likeGrid(log);
    exportTransform(stored, images, job.kind, options, job.output, job.gridFiles(), log);
  });
}

}  // namespace warpix
