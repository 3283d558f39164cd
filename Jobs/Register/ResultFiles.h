#pragma once

#include "Components/Registrations/ApplyTransform.h"
#include "Jobs/Register/ElastixLog.h"
#include "Jobs/Register/RegistrationJob.h"
#include "Jobs/Register/StagePaths.h"
#include "Jobs/Register/StageResults.h"

namespace warpix {

// The Register job's observer. It writes the files that the stages ask for, and makes the result image.
class ResultFiles final : public ElastixLog {
 public:
  // `inputFiles` must survive the run. The job and the inputs must outlive this.
  ResultFiles(const RegistrationJob& job, const Inputs& inputs, std::vector<std::filesystem::path> inputFiles,
              std::string initialFileName, Log& log);

  const StageOutputs& outputs() const { return outputs_; }
  void sendTilesTo(std::shared_ptr<Workers> workers) { workers_ = std::move(workers); }

  void planned(std::span<const StagePlan> plans) override;
  void stageBegins(const RunningStage& stage) override;
  void pyramidMade(const RunningStage& stage, Side side, int position, const Image& image) override;
  void iterated(const RunningStage& stage, const Descent::Progress& batch, double seconds) override;
  void levelEnds(const RunningStage& stage, const math::StepRule& rule) override;
  void stageEnds(const RunningStage& stage, const std::shared_ptr<const TransformBase>& transform,
                 const StageVerdict& verdict) override;

 private:
  bool hasFolder() const { return !job_.outputFolder.empty(); }
  StagePaths pathsOf(const RunningStage& stage) const {
    return {stage.plan, stage.number, job_.outputFolder};
  }
  void writeState(const RunningStage& stage, const std::string& tag, bool writesTransform, bool writesResult);
  void writeMeshes(const RunningStage& stage, const std::string& tag, bool endsLevel) const;
  void writeTransform(const RunningStage& stage, const TransformBase& transform, std::string_view tag) const;
  void writeItkTransforms(const RunningStage& stage, const TransformChain& chain);
  std::optional<Image> writeResult(const RunningStage& stage, const TransformChain& chain,
                                   std::string_view tag, bool isKept);

  const RegistrationJob& job_;
  const Geometry& headerGrid_;  // the fixed image's, with its true direction
  const Geometry& movingGrid_;
  Coordinates coordinates_;
  StageResults results_;
  std::span<const StagePlan> plans_;
  std::vector<std::filesystem::path> inputFiles_;
  std::string predecessor_;  // of the stage at work; empty: none
  StageOutputs outputs_;
  std::shared_ptr<Workers> workers_;
};

}  // namespace warpix
