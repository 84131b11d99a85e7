#include "state/changelog/changelog_backend.h"

#include <algorithm>

namespace weir::state {

ChangelogBackend::ChangelogBackend(std::unique_ptr<KeyedBackend> inner, ChangelogSetup setup)
    : setup_(std::make_shared<const ChangelogSetup>(std::move(setup))),
      inner_(std::move(inner)),
      log_(setup_),
      materializer_(setup_, *inner_, log_),
      sizes_(*setup_) {}

std::size_t ChangelogBackend::PositionOf(std::string_view name) const {
  return std::ranges::find(setup_->specs, name, &StateSpec::name) - setup_->specs.begin();
}

// The states are wrapped on demand, since a restore may replace those of the backend.
KeyedState& ChangelogBackend::GetKeyedState(std::string_view name) {
  if (const auto found = states_.find(name); found != states_.end()) return found->second;
  KeyedState& inner = inner_->GetKeyedState(name);
  return states_.try_emplace(std::string(name), inner, log_.buffer(PositionOf(name))).first->second;
}

Timers& ChangelogBackend::GetTimers(std::string_view name) {
  if (const auto found = timers_.find(name); found != timers_.end()) return found->second;
  Timers& inner = inner_->GetTimers(name);
  return timers_.try_emplace(std::string(name), inner, log_.buffer(PositionOf(name))).first->second;
}

void ChangelogBackend::Restore(const RestoreSource& source) {
  inner_->Restore(source);
  const proto::SubtaskState* twin = FindUnchangedTwin(source, setup_->subtask, setup_->specs);
  if (twin == nullptr) return materializer_.Resume(nullptr, source.owned_checkpoint);

  proto::SubtaskState materialized;
  *materialized.mutable_keyed() = twin->keyed();
  *materialized.mutable_native_files() = twin->native_files();
  proto::SubtaskState log;
  for (proto::KeyedSection& section : *materialized.mutable_keyed()) {
    if (section.changes().empty()) continue;
    SectionOf(log, section.name()).mutable_changes()->Swap(section.mutable_changes());
  }
  materializer_.Resume(std::make_shared<StoredPart>(*setup_, std::move(materialized)),
                       source.owned_checkpoint);
  if (!log.keyed().empty()) log_.Resume(std::make_shared<StoredPart>(*setup_, std::move(log)));
}

void ChangelogBackend::LogModified() {
  for (auto& [name, state] : states_) state.LogModified();
}

std::unique_ptr<FrozenKeyedState> ChangelogBackend::Freeze(const FreezeRequest& request) {
  LogModified();
  if (request.kind != proto::CHECKPOINT) return inner_->Freeze(request);
  std::shared_ptr<Materialization> start = materializer_.Start(request.full);
  // A short tail is not worth a file. It stays in the buffers, so each checkpoint has a copy.
  if (log_.buffered_bytes() > setup_->tuning.inline_threshold_bytes) log_.Flush();
  return std::make_unique<FrozenLog>(setup_, sizes_, std::move(start), log_.segments(),
                                     log_.CopyBuffers());
}

bool ChangelogBackend::MakeRoom() {
  LogModified();
  const Instant now = setup_->clock.Now();
  materializer_.Poll(now);
  log_.Upload(now);
  is_log_full_ = setup_->log_directory.empty()
                     ? log_.size_bytes() > kMaxMemoryLogBytes
                     : log_.in_flight_bytes() >= setup_->tuning.max_in_flight_bytes;
  return inner_->MakeRoom() && !is_log_full_;
}

void ChangelogBackend::AwaitRoom() {
  while (!MakeRoom()) is_log_full_ ? setup_->clock.Sleep(Millis(1)) : inner_->AwaitRoom();
}

}  // namespace weir::state
