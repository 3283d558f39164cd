#pragma once

// The options of `warpix transform` and `warpix export`.

#include <algorithm>
#include <numeric>

#include "Apps/Options.h"
#include "Jobs/Apply/ExportJob.h"
#include "Jobs/Apply/Members.h"
#include "Jobs/Apply/TransformJob.h"

namespace warpix {

constexpr const char* chainHelp =
    "Several transforms act as one. As for antsApplyTransforms, the first is the first that a point of\n"
    "the fixed image goes through. inverse:FILE or [FILE,1] inverts one of them. A bare matrix in\n"
    "a .txt file is named as niftyreg:FILE or flirt:FILE.\n\n";

// CLI11 takes its arguments backwards, and would take ANTs' [FILE,1] for a list of two.
inline std::vector<std::string> argumentsToParse(std::vector<std::string> words) {
  const bool takesChain = !words.empty() && (words[0] == "transform" || words[0] == "export");
  for (auto word = words.begin(); takesChain && word != words.end(); ++word) {
    // ANTs' own scripts spell it [ FILE, 1 ], which a shell splits.
    if (*word == "[") {
      const auto last = std::find_if(word, words.end(), [](const auto& own) { return own.ends_with(']'); });
      if (last == words.end()) break;
      *word = std::accumulate(word, last + 1, std::string());
      words.erase(word + 1, last + 1);
    }
    *word = withoutBrackets(*word);
  }
  std::ranges::reverse(words);
  return words;
}

inline CLI::App& addApplyCommand(CLI::App& app, const std::string& name, const std::string& help,
                                 ApplyJob& job, const std::string& outputHelp) {
  CLI::App& command = *app.add_subcommand(name, help);
  command
      .add_option("TRANSFORM", job.transforms,
                  "A result folder, TransformParameters.N.txt, a displacement field, or a transform of ITK, "
                  "ANTs, FSL, FreeSurfer or NiftyReg")
      ->check([](const std::string& text) { return checkInput(MemberName(text).path.string()); })
      ->type_name("FILE")
      ->required();
  addPath(command, "-o,--output", job.output, outputHelp)->type_name("OUT")->required();
  command.add_flag("--inverse", job.inverts, "Take the inverse of the transform, or of the whole chain");
  command.add_option("--frame", job.frame, "Of a series' transform, take only that of this frame, from 0")
      ->type_name("N");
  addInputs(command, "--fixed", job.fixed,
            "The fixed image, if the transform does not record it: once for each matrix of FLIRT, its -ref")
      ->take_all();
  addInputs(command, "--moving", job.moving, "The same for the moving image, FLIRT's -in")->take_all();
  return command;
}

inline void addImageOptions(CLI::App& command, TransformJob& job, CLI::Option* images) {
  CLI::Option* labels =
      command
          .add_flag_callback(
              "--labels", [&job] { job.options.labels = true; },
              "The images are label maps, even if they do not look it: keep their values exact")
          ->needs(images);
  command
      .add_option("--order", job.options.order,
                  "Spline order, for label maps too: 0 is nearest; by default the transform file's, or 3")
      ->check(CLI::Range(0, 5).description(""))
      ->type_name("0..5")
      ->needs(images)
      ->excludes(labels);
  addPixelType(command, job.options.pixelType)->needs(images)->excludes(labels);
  command
      .add_option("--default-value", job.options.defaultValue,
                  "For voxels outside the input; by default its background after a preset, else the file's")
      ->type_name("VALUE")
      ->needs(images);
}

inline CLI::App* addTransform(CLI::App& app, TransformJob& job) {
  CLI::App& command =
      addApplyCommand(app, "transform", "Apply transforms, or their inverses, to images or points", job,
                      "A file, whose ending gives the format; a folder for several images");
  CLI::Option* images = addInputs(command, "--image", job.images, "Images to resample")->allow_extra_args();
  addInput(command, "--points", job.points, "Point file or VTK mesh to map")->excludes(images);
  addInput(command, "--like", job.like, "Image that gives the grid of the results, or of an index file");
  addImageOptions(command, job, images);
  for (CLI::Option* option : addReadOptions(command, job.reading)) option->needs(images);
  addThreads(command, job.options.threads);
  addDevice(command, job.options.device);
  command.footer(
      std::string(chainHelp) +
      "Images and points travel in opposite directions:\n"
      "               images            points\n"
      "  by default   moving to fixed   fixed to moving\n"
      "  --inverse    fixed to moving   moving to fixed\n"
      "An inverse image lies on the moving image's grid. For a transform file that does not record\n"
      "that, add --like MOVING.");
  command.callback([&job] {
    if (job.images.empty() && !job.points) throw CLI::RequiredError("Either --image FILE or --points FILE");
  });
  return &command;
}

inline CLI::App* addExport(CLI::App& app, ExportJob& job) {
  CLI::App& command = addApplyCommand(
      app, "export", "Write transforms, joined or inverted, in a form that other tools open", job,
      ".tfm or .h5 for ITK, .mat for ANTs, .lta for FreeSurfer; an image's ending for a displacement field");
  CLI::Option* format =
      command.add_option("--format", job.kind.format, "Where the ending does not tell")
          ->check(CLI::IsMember(std::vector<std::string>(exportFormatNames.begin(), exportFormatNames.end())))
          ->type_name("NAME");
  command.add_flag("--jacobian", job.kind.isJacobian, "Write the determinant of the Jacobian as an image")
      ->excludes(format);
  addInput(
      command, "--like", job.like,
      "Image that gives a field's grid; by default the fixed image's, or for an inverse the moving one's");
  addThreads(command, job.options.threads);
  addDevice(command, job.options.device);
  command.footer(std::string(chainHelp) +
                 "FLIRT's matrices and LTA need both images, which warpix's own transforms record.");
  return &command;
}

}  // namespace warpix
