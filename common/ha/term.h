#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "api/error.h"

namespace weir::ha {

/// The term is over for good, and another JobManager may be at work.
class Deposed : public Error {
 public:
  using Error::Error;
};

/// One JobManager's time as the leader, and its access to the cluster's entries: small values that
/// outlive it. Once a later term has begun, no change of this one takes effect.
///
/// Calls throw Deposed or another Error, and a change that throws may still have been made.
/// Threading: thread-safe, but one change of a key at a time. Calls block.
class Term {
 public:
  virtual ~Term() = default;

  /// Higher than every earlier term's. Does not block.
  virtual std::uint64_t epoch() const = 0;
  virtual std::map<std::string, std::string> ReadAll() = 0;
  /// Atomic, and durable on return. A key is a plain file name.
  virtual void Write(const std::string& key, const std::string& value) = 0;
  virtual void Erase(const std::string& key) = 0;
  /// Returns only if no later term had begun when it was called.
  virtual void Confirm() = 0;
};

}  // namespace weir::ha
