#include "taskmanager/task/mailbox.h"

#include "api/error.h"

namespace weir::taskmanager {

Failure Failure::Of(const std::exception& error) {
  return {error.what(), dynamic_cast<const PermanentError*>(&error) != nullptr};
}

void Mailbox::Post(Mail mail) {
  {
    const std::lock_guard lock(mutex_);
    mail_.push_back(std::move(mail));
    if (has_mail_.exchange(true)) return;
  }
  posted_.notify_one();
}

void Mailbox::Take(std::vector<Mail>& into) {
  if (!has_mail_) return;
  const std::lock_guard lock(mutex_);
  mail_.swap(into);
  has_mail_ = false;
}

void Mailbox::Wait(Instant deadline) {
  std::unique_lock lock(mutex_);
  const auto has_mail = [this] { return !mail_.empty(); };
  if (deadline == kNever) return posted_.wait(lock, has_mail);
  posted_.wait_until(lock, deadline, has_mail);
}

}  // namespace weir::taskmanager
