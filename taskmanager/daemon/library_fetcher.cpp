#include "taskmanager/daemon/library_fetcher.h"

#include <fmt/core.h>

#include "api/error.h"
#include "common/config/options/daemon_options.h"
#include "common/config/options/security_options.h"
#include "common/log.h"

namespace weir::taskmanager {

LibraryFetcher::LibraryFetcher(const config::Configuration& configuration, ControlLink& control)
    : configuration_(configuration),
      control_(control),
      timeout_(
          std::min<Duration>(configuration.Get(config::kHeartbeatTimeout), std::chrono::hours(1))),
      store_(configuration) {}

Registry LibraryFetcher::Load(const proto::JobGraph& graph) {
  Registry registry;
  for (const proto::Library& library : graph.libraries()) {
    config::RequireJobLibrariesEnabled(configuration_);
    if (!store_.Find(library.sha256())) Fetch(library);
    store_.Load(library.name(), library.sha256(), registry);
  }
  return registry;
}

void LibraryFetcher::Fetch(const proto::Library& library) {
  const std::lock_guard lock(fetching_);
  if (store_.Find(library.sha256())) return;
  std::uint64_t offset = 0;
  const auto content = [&](const LibraryFile::Append& append) {
    for (std::string piece; !(piece = FetchPiece(library, offset)).empty();) {
      append(piece);
      offset += piece.size();
    }
  };
  try {
    store_.Add(content, library.sha256());
  } catch (const Error& error) {  // Never permanent: the next attempt fetches it again.
    throw Error(fmt::format("fetch the library {}: {}", library.name(), error.what()));
  }
  log::Info("fetched the library {} of {} bytes, {}", library.name(), offset, library.sha256());
}

std::string LibraryFetcher::FetchPiece(const proto::Library& library, std::uint64_t offset) {
  proto::FromTaskManager request;
  request.mutable_fetch_library()->set_sha256(library.sha256());
  request.mutable_fetch_library()->set_offset(offset);
  std::unique_lock lock(mutex_);
  const std::uint64_t stream = stream_;
  piece_.reset();
  lock.unlock();
  control_.Send(std::move(request));
  lock.lock();

  const auto answered = [&] {
    return piece_ && piece_->sha256() == library.sha256() && piece_->offset() == offset;
  };
  changed_.wait_for(lock, timeout_, [&] { return answered() || stream == 0 || stream != stream_; });
  if (!answered()) throw Error("the JobManager did not answer");
  if (!piece_->error().empty()) throw Error(piece_->error());
  return std::move(*piece_->mutable_content());
}

bool LibraryFetcher::OnMessage(proto::ToTaskManager& message) {
  if (!message.has_registered() && !message.has_library_piece()) return false;
  const std::lock_guard lock(mutex_);
  if (message.has_registered()) {
    stream_ = ++streams_;
    return false;
  }
  piece_ = std::move(*message.mutable_library_piece());
  changed_.notify_one();
  return true;
}

void LibraryFetcher::OnDisconnected() {
  const std::lock_guard lock(mutex_);
  stream_ = 0;
  changed_.notify_one();
}

}  // namespace weir::taskmanager
