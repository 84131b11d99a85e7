#include "client/commands/attached_job.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <span>
#include <utility>

#include "client/commands/terminal.h"
#include "client/rest/poller.h"

namespace weir::client {
namespace {

using namespace std::chrono_literals;

/// The JobManager stops relaying output to a client that has not asked for this long.
constexpr auto kRelayTimeout = 10s;

volatile std::sig_atomic_t interrupted = 0;

/// A second signal ends the process at once.
void CatchOneInterrupt() {
  struct sigaction action = {};
  action.sa_handler = [](int) { interrupted = 1; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

/// A line that is redrawn on a terminal, and repeated now and then in a log.
class ProgressLine {
 public:
  ~ProgressLine() { Clear(); }

  bool Due(Duration now) const { return now >= shown_at_ + (terminal_ ? 1s : 5s); }

  void Show(Duration now, const std::string& text) {
    shown_at_ = now;
    Clear();
    fmt::print(stderr, "{}{}", text, terminal_ ? "" : "\n");
    drawn_ = terminal_;
  }

  void Clear() {
    if (drawn_) std::fputs("\r\x1b[K", stderr);
    drawn_ = false;
  }

 private:
  bool terminal_ = isatty(STDERR_FILENO);
  bool drawn_ = false;
  Duration shown_at_{};
};

class Follower {
 public:
  Follower(RestClient& rest, const Attachment& attachment)
      : rest_(rest), attachment_(attachment), job_(attachment.job) {
    rest_.WhileAway([this](bool first) {
      RequireReasonToGoOn();
      if (interrupted)
        throw Error(fmt::format("no JobManager answers, so job {} was not cancelled", job_));
      if (first) Say("The JobManager does not answer; still trying.");
    });
  }
  ~Follower() { rest_.WhileAway(nullptr); }
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;

  void Run() {
    do {
      RequireReasonToGoOn();
    } while (!Poll());
  }

 private:
  void RequireReasonToGoOn() const {
    attachment_.check_cluster();
    if (interrupted && !attachment_.cancel_on_interrupt) {
      throw Error(fmt::format("the job keeps running. To end it: weir cancel {}", job_));
    }
  }

  /// Returns whether the job has finished.
  bool Poll() {
    if ((interrupted || output_closed_) && !cancelled_) {
      Say("Cancelling the job.");
      rest_.Cancel(job_);
      cancelled_ = true;
    }
    // The state is read first, so that all the output of an ended job is there to be drained.
    const JobStatus status = rest_.Status(job_);
    const bool ended = HasEnded(status.state);
    if (!ended) Report(status);
    if (attachment_.prints && CopyOutput()) return false;
    ended ? Conclude(status) : poller_.Pause();
    return ended;
  }

  /// Returns whether there was any.
  bool CopyOutput() {
    const Output output = ReadOutput();
    position_ = output.next;
    if (output.lines.empty()) return false;
    progress_.Clear();
    auto written = std::async(std::launch::async, [&] {
      std::fwrite(output.lines.data(), 1, output.lines.size(), stdout);
      output_closed_ = std::fflush(stdout) != 0 || std::ferror(stdout) != 0;
    });
    // A reader such as a pager may block for long. It is to slow the job, not to lose its rows.
    while (written.wait_for(kRelayTimeout / 5) == std::future_status::timeout) ReadOutput();
    return true;
  }

  Output ReadOutput() {
    Output output = rest_.ReadOutput(job_, position_);
    const Duration now = poller_.Elapsed();
    if (now - std::exchange(output_read_at_, now) >= kRelayTimeout) {
      Say("warning: this client was out of touch, so rows may go to the TaskManagers' output");
    }
    return output;
  }

  void Report(const JobStatus& status) {
    if (status.waiting != waiting_ && !status.waiting.empty()) Say(status.waiting);
    waiting_ = status.waiting;
    const Duration now = poller_.Elapsed();
    if (now > failures_read_at_ + 250ms && status.state != "FAILING") {
      failures_read_at_ = now;
      ReportRestarts(rest_.Failures(job_));
    }
    if (progress_.Due(now)) ShowProgress(now, status);
  }

  std::uint64_t SumOverSources(const JobStatus& status, const std::string& metric) {
    std::uint64_t sum = 0;
    for (const std::string& vertex : status.vertices) {
      sum += rest_.Sum(job_, vertex, attachment_.sources, metric);
    }
    return sum;
  }

  void ShowProgress(Duration now, const JobStatus& status) {
    std::uint64_t rows = 0;
    try {
      rows = SumOverSources(status, "numRecordsOut");
    } catch (const Unreachable&) {
      throw;
    } catch (const Error&) {
      return;  // A rescale has just replaced the vertices. Any other fault shows at the next poll.
    }
    const double seconds = std::chrono::duration<double>(now - sampled_at_).count();
    const double rate = static_cast<double>(rows - std::min(rows_, rows)) / seconds;
    sampled_at_ = now;
    rows_ = rows;
    progress_.Show(now,
                   fmt::format("{} {} s: {} rows read, {:.0f} rows/s, {} checkpoints", status.state,
                               status.age / 1s, rows, rate, rest_.CompletedCheckpoints(job_)));
  }

  void ReportRestarts(std::span<const Failure> failures) {
    for (auto failure = failures.rbegin(); failure != failures.rend(); ++failure) {
      if (failure->time <= reported_until_) continue;
      reported_until_ = failure->time;
      Say("Restarting after a failure: " + failure->cause);
    }
  }

  void Conclude(const JobStatus& status) {
    const std::vector<Failure> failures = rest_.Failures(job_);
    if (status.state == "FAILED" && !failures.empty()) {
      ReportRestarts(std::span(failures).subspan(1));
      throw Error(fmt::format("job {} failed: {}", job_, Printable(failures.front().cause)));
    }
    ReportRestarts(failures);
    if (output_closed_) throw Error("cannot write the job's output to standard output");
    if (status.state != "FINISHED") {
      throw Error(fmt::format("job {} ended as {}", job_, status.state));
    }
    if (const std::uint64_t skipped = SumOverSources(status, "numRecordsInErrors"); skipped > 0) {
      Say(fmt::format("warning: bad rows that were skipped{}: {}. A source's ID.errors has them",
                      failures.empty() ? "" : " since the last restart", skipped));
    }
    Say(fmt::format("Job with JobID {} has finished.", job_));
    Say(fmt::format("Job Runtime: {} ms", status.age.count()));
  }

  void Say(std::string_view line) {
    progress_.Clear();
    fmt::print(stderr, "{}\n", Printable(line));
  }

  RestClient& rest_;
  const Attachment& attachment_;
  const std::string& job_;
  const Poller poller_;
  ProgressLine progress_;

  bool cancelled_ = false;
  bool output_closed_ = false;
  std::uint64_t position_ = 0;
  std::string waiting_;
  Timestamp reported_until_ = kMinTimestamp;
  Duration output_read_at_{};
  Duration failures_read_at_{};
  Duration sampled_at_{};
  std::uint64_t rows_ = 0;  // At sampled_at_.
};

}  // namespace

void Follow(RestClient& rest, const Attachment& attachment) {
  CatchOneInterrupt();
  Follower(rest, attachment).Run();
}

}  // namespace weir::client
