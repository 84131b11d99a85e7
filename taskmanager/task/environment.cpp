#include "taskmanager/task/environment.h"

#include "state/storage/working_files.h"

namespace weir::taskmanager {

std::shared_ptr<state::WorkingFiles> TaskEnvironment::MakeWorkingFiles(
    const std::string& directory) const {
  const auto tell = [&control = services.control, task = id()](const std::string& path,
                                                               bool release) {
    proto::FromTaskManager message;
    *message.mutable_file_hold()->mutable_task() = task;
    message.mutable_file_hold()->set_path(path);
    message.mutable_file_hold()->set_release(release);
    control.Send(std::move(message));
  };
  return std::make_shared<state::WorkingFiles>(services.files, services.ids, directory,
                                               deployment->message.attempt(), tell);
}

}  // namespace weir::taskmanager
