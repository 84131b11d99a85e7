#include "jobmanager/job/printed_output.h"

#include <algorithm>
#include <utility>

namespace weir::jobmanager {

void PrintedOutput::Append(proto::Printed printed) {
  end_ += printed.lines().size();
  kept_.push_back(std::move(printed));
}

void PrintedOutput::Resume(std::uint64_t position) {
  if (!std::exchange(interrupted_, false)) return;
  begin_ += position;
  end_ += position;
}

std::vector<proto::Printed> PrintedOutput::Acknowledge(std::uint64_t position) {
  std::vector<proto::Printed> taken;
  while (!kept_.empty() && begin_ + kept_.front().lines().size() <= position) {
    begin_ += kept_.front().lines().size();
    taken.push_back(std::move(kept_.front()));
    kept_.pop_front();
  }
  return taken;
}

PrintedOutput::Page PrintedOutput::Read(std::uint64_t position) const {
  constexpr std::size_t kPageBytes = std::size_t{1} << 20;
  Page page{.next = begin_};
  for (const proto::Printed& printed : kept_) {
    if (page.lines.size() >= kPageBytes) break;
    const std::uint64_t end = page.next + printed.lines().size();
    page.lines.append(printed.lines(), std::clamp(position, page.next, end) - page.next);
    page.next = end;
  }
  return page;
}

}  // namespace weir::jobmanager
