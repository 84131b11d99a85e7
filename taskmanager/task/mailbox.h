#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <variant>
#include <vector>

#include "taskmanager/network/envelope.h"

namespace weir::proto {
class ToTaskManager;
}

namespace weir::taskmanager {

using Command = std::shared_ptr<const proto::ToTaskManager>;
/// Something that the task depends on has failed.
struct Failure {
  static Failure Of(const std::exception& error);

  std::string cause;
  bool permanent = false;
};
/// The task's checkpoint writer has finished all that it was given.
struct WriterIdle {};
using Mail = std::variant<Envelope, Command, Failure, WriterIdle>;

/// The only way into a task. Credit bounds the rows in it. Thread-safe.
class Mailbox {
 public:
  void Post(Mail mail);
  bool HasMail() const { return has_mail_; }
  /// Exchanges all mail for the empty `into`.
  void Take(std::vector<Mail>& into);
  /// Blocks until there is mail, or until `deadline` on the real clock.
  void Wait(Instant deadline);

 private:
  std::mutex mutex_;  // Guards mail_.
  std::condition_variable posted_;
  std::vector<Mail> mail_;
  std::atomic<bool> has_mail_ = false;
};

}  // namespace weir::taskmanager
