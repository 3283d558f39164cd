#pragma once

#include "Components/Quality/Figures.h"
#include "Components/Quality/Verdict.h"
#include "Jobs/Report/RegisteredPair.h"

namespace warpix {

struct Findings : Figures {
  Verdict verdict = Verdict::Ok;
  std::vector<std::string> findings{};  // what led to it, with the remedies

  void add(Verdict severity, const std::string& text) {
    findings.insert(severity > verdict ? findings.begin() : findings.end(), text);
    verdict = std::max(verdict, severity);
  }
};

// Throws Error if the mask or the labels leave nothing to measure.
Findings judgeRun(const RegisteredPair& pair, const LoggedRun& record);

}  // namespace warpix
