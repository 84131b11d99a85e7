// Runs one wide job on simulated machines, without faults, and reports what its width costs.
#include <fmt/core.h>
#include <malloc.h>

#include <cstdlib>
#include <ctime>

#include "common/log.h"
#include "jobmanager/job_manager.h"
#include "operators/catalog.h"
#include "plan/plan.h"
#include "taskmanager/network/wire.h"
#include "taskmanager/task/task.h"
#include "taskmanager/task_manager.h"
#include "tests/simulation/disk.h"

namespace weir::simulation {
namespace {

constexpr std::uint32_t kSlotsEach = 8;
constexpr int kCheckpoints = 3;
constexpr std::string_view kJob = R"(
parallelism: {0}
max-parallelism: {1}
config:
  execution.checkpointing.dir: /checkpoints
  execution.checkpointing.interval: 1 d
  execution.checkpointing.unaligned.enabled: true
operators:
  - {{id: ids, type: sequence-source, splits: {0}, count: {2}, fields: {{a: id % 50021, b: id % 9973}}}}
  - {{id: endless, type: sequence-source, splits: 1, parallelism: 1, rate: 1, fields: {{a: id, b: id}}}}
  - {{id: by-a, type: aggregate, input: [ids, endless], key-by: [a], aggregates: {{n: COUNT(*)}}}}
  - {{id: by-b, type: aggregate, key-by: [b], aggregates: {{total: SUM(n)}}}}
  - {{id: out, type: discard-sink}}
)";
constexpr std::uint64_t kRowsEach = 100;

struct Traffic {
  void Add(std::size_t size_bytes) {
    ++messages;
    bytes += size_bytes;
  }
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
};

struct Costs {
  Traffic data;  // Between TaskManagers.
  Traffic control;
  std::clock_t jobmanager_cpu = 0;
};

/// A thread of the JobManager, whose work is timed.
class TimedStrand final : public Executor {
 public:
  TimedStrand(World& world, Costs& costs) : strand_(world, Micros(1)), costs_(costs) {}

  void Post(std::function<void()> work) override { PostAfter({}, std::move(work)); }
  void PostAfter(Duration delay, std::function<void()> work) override {
    strand_.PostAfter(delay, [this, work = std::move(work)] {
      const std::clock_t began = std::clock();
      work();
      costs_.jobmanager_cpu += std::clock() - began;
    });
  }

 private:
  Strand strand_;
  Costs& costs_;
};

class Machine;

struct Site final : jobmanager::Streams {
  void Send(jobmanager::StreamId stream, proto::ToTaskManager message) override;
  void Close(jobmanager::StreamId /*stream*/) override { world.Fail("a TaskManager was dropped"); }

  Coverage coverage;
  World world{1, coverage};
  Disk disk;
  IdGenerator ids{1};
  Costs costs;
  TimedStrand loop{world, costs};
  config::Configuration configuration;
  jobmanager::JobManager manager{{world, loop, loop, loop, disk, ids, *this}, configuration};
  std::vector<std::unique_ptr<Machine>> machines;
};

class Machine final : taskmanager::ControlLink, taskmanager::Transport, taskmanager::TaskRunner {
 public:
  Machine(Site& site, const proto::Register& registration)
      : site_(site),
        stream_{registration.data_port()},
        loop_(site.world, Micros(1)),
        manager_(site.configuration, registration,
                 {{site.world, site.disk, site.ids, *this, operators::Define},
                  loop_,
                  *this,
                  router_,
                  *this}) {
    site.manager.OnStreamOpened(stream_);
    manager_.OnConnected();
  }

  void Receive(proto::ToTaskManager message) {
    loop_.Post(
        [this, sent = std::move(message)]() mutable { manager_.OnMessage(std::move(sent)); });
  }

  /// Runs each task until it has to wait.
  void StepTasks() {
    for (auto& [task, due] : threads_) {
      while (due <= site_.world.Now() || task->mailbox().HasMail()) due = task->Step().value();
    }
  }

 private:
  class Wire final : public taskmanager::Link {
   public:
    Wire(Traffic& traffic, Link& receiver) : traffic_(traffic), receiver_(receiver) {}
    void Send(taskmanager::Envelope envelope) override {
      traffic_.Add(taskmanager::EncodeEnvelope(envelope).size());
      receiver_.Send(std::move(envelope));
    }

   private:
    Traffic& traffic_;
    Link& receiver_;
  };

  void Send(proto::FromTaskManager message) override {
    site_.costs.control.Add(message.ByteSizeLong());
    site_.loop.Post([this, sent = std::move(message)] { site_.manager.OnMessage(stream_, sent); });
  }
  void Reconnect() override { Die("its JobManager fell silent"); }
  std::unique_ptr<taskmanager::Link> Connect(const taskmanager::Endpoint& peer,
                                             BrokenHandler /*on_broken*/) override {
    return std::make_unique<Wire>(site_.costs.data, site_.machines.at(peer.port)->router_);
  }
  std::unique_ptr<Executor> MakeIoExecutor() override {
    return std::make_unique<Strand>(site_.world, Micros(1));
  }
  void Run(taskmanager::Task& task, std::function<void()> /*on_done*/) override {
    threads_.emplace_back(&task, Instant());
  }
  void Die(const std::string& reason) override { site_.world.Fail(reason); }

  Site& site_;
  jobmanager::StreamId stream_;
  Strand loop_;
  taskmanager::Router router_;
  taskmanager::TaskManager manager_;
  std::vector<std::pair<taskmanager::Task*, Instant>> threads_;
};

void Site::Send(jobmanager::StreamId stream, proto::ToTaskManager message) {
  costs.control.Add(message.ByteSizeLong());
  machines.at(static_cast<std::size_t>(stream))->Receive(std::move(message));
}

void RunUntil(Site& site, const std::function<bool()>& done) {
  const Instant deadline = site.world.Now() + std::chrono::seconds(30);
  while (!done()) {
    if (site.world.Now() > deadline) site.world.Fail("the job makes no progress");
    if (!site.world.violation().empty()) throw Error(site.world.violation());
    for (const auto& machine : site.machines) machine->StepTasks();
    bool ticked = false;
    site.world.After(Millis(1), [&] { ticked = true; });
    while (!ticked) site.world.Step();
  }
}

std::size_t HeapBytes() {
  const auto heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

void Measure(Site& site, std::uint32_t parallelism) {
  for (std::uint32_t port = 0; port * kSlotsEach < parallelism; ++port) {
    proto::Register registration;
    registration.set_protocol_version(kProtocolVersion);
    registration.set_taskmanager_id(fmt::format("tm-{}", port));
    registration.set_slots(kSlotsEach);
    registration.set_data_port(port);
    registration.set_network_memory_bytes(128 << 20);
    site.machines.push_back(std::make_unique<Machine>(site, registration));
  }
  const std::size_t heap_before = HeapBytes();
  const std::uint64_t rows = kRowsEach * parallelism;
  const auto descriptor =
      plan::Descriptor::Load(fmt::format(kJob, parallelism, 4 * parallelism, rows));
  site.manager.Submit({plan::Plan(descriptor, site.configuration)}, [&](auto, auto error) {
    if (error) site.world.Fail(jobmanager::Describe(error));
  });
  RunUntil(site, [&] { return !site.manager.jobs().empty(); });
  jobmanager::Job& job = *site.manager.jobs().front();
  RunUntil(site, [&] { return job.attempt().Accumulators()["rows"] >= rows; });

  site.costs = {};
  for (int i = 0; i < kCheckpoints; ++i) {
    site.manager.Snapshot(job, {});
    const CheckpointId id = job.store().last_id();
    RunUntil(site, [&] { return job.store().Retains(id); });
  }
  const Costs& costs = site.costs;
  const std::size_t tasks = job.attempt().tasks().size();
  fmt::print("parallelism {}: {} tasks on {} TaskManagers\n", parallelism, tasks,
             site.machines.size());
  fmt::print("  heap for each task: {} KiB\n", (HeapBytes() - heap_before) / tasks >> 10);
  for (const auto& [name, traffic] : {std::pair{"data", costs.data}, {"control", costs.control}}) {
    fmt::print("  {} plane, each checkpoint: {} messages, {} KiB\n", name,
               traffic.messages / kCheckpoints, traffic.bytes / kCheckpoints >> 10);
  }
  fmt::print("  metadata: {} KiB\n", job.store().latest()->snapshot->metadata.ByteSizeLong() >> 10);
  fmt::print("  JobManager's CPU, each checkpoint: {:.1f} ms\n",
             1e3 * static_cast<double>(costs.jobmanager_cpu) / CLOCKS_PER_SEC / kCheckpoints);
}

}  // namespace
}  // namespace weir::simulation

int main(int argc, char** argv) {
  const long parallelism = argc == 2 ? std::strtol(argv[1], nullptr, 10) : 0;
  if (parallelism < 1 || parallelism > 8192) {
    fmt::print(stderr, "Usage: weir-simulate-scale PARALLELISM, from 1 to 8192\n");
    return 2;
  }
  weir::log::SetLevel(weir::log::Level::kWarn);
  int status = 0;
  weir::simulation::Site site;
  site.world.calm = true;
  try {
    weir::simulation::Measure(site, static_cast<std::uint32_t>(parallelism));
  } catch (const std::exception& error) {
    fmt::print("FAILED: {}\n", error.what());
    status = 1;
  }
  std::fflush(stdout);
  std::_Exit(status);  // The tasks still run.
}
