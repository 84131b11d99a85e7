#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "proto/control.pb.h"

namespace weir::jobmanager {

/// What a job's tasks have printed and its client has not yet acknowledged. Positions count bytes
/// from the start of the job. The tasks' credit bounds its size.
class PrintedOutput {
 public:
  struct Page {
    std::string lines;
    std::uint64_t next = 0;
  };

  void Append(proto::Printed printed);
  /// Forgets and returns the messages that end at or before `position`.
  std::vector<proto::Printed> Acknowledge(std::uint64_t position);
  /// Up to about a megabyte of whole lines, from `position` or else the oldest that is kept.
  Page Read(std::uint64_t position) const;

  /// An earlier JobManager has served some of the output, and only the client knows how much.
  void Interrupt() { interrupted_ = true; }
  /// The first call after Interrupt makes `position` that of the oldest byte which is kept.
  void Resume(std::uint64_t position);

  std::uint64_t end() const { return end_; }

 private:
  std::deque<proto::Printed> kept_;
  std::uint64_t begin_ = 0;
  std::uint64_t end_ = 0;
  bool interrupted_ = false;
};

}  // namespace weir::jobmanager
