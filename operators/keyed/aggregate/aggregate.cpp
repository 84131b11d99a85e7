#include "api/ttl.h"
#include "operators/keyed/aggregate/accumulators.h"
#include "operators/keyed/keyed.h"

namespace weir::operators {
namespace {

class AggregateOperator final : public Operator {
 public:
  AggregateOperator(Aggregation aggregation, std::optional<Millis> lifetime)
      : aggregation_(std::move(aggregation)), lifetime_(lifetime) {}

  void Open(Context& context) override {
    records_.emplace(context, aggregation_.record);
    accumulators_.emplace(aggregation_, context);
    if (lifetime_) ttl_.emplace(*lifetime_, context.clock(), aggregation_.record, *records_);
  }

  Progress Process(const Slice& slice, Output& output) override {
    keys_.Assign(aggregation_.key_by.ColumnsOf(slice.rows), slice.rows.lanes());
    const RecordSpan opened = records_->Open(keys_);
    if (ttl_) {
      ttl_->BeginSlice(opened.size());
      ttl_->Renew(keys_, opened, discard_);
    }
    Batch results = accumulators_->Run(slice.rows, keys_, opened, *records_);
    const Progress progress{results.size()};
    output.Emit(std::move(results));
    return progress;
  }

  void OnInputEnd(std::size_t /*input*/) override {
    if (ttl_) ttl_->Stop();
  }

  bool HasWork() override { return accumulators_->HasGarbage() || (ttl_ && ttl_->HasWork()); }
  Instant WakeAt() override { return ttl_ ? ttl_->WakeAt() : kNever; }

  std::size_t Work(std::size_t budget, Output& /*output*/) override {
    if (accumulators_->HasGarbage()) return accumulators_->CollectGarbage(budget);
    return ttl_ ? ttl_->Work(budget, discard_) : 0;
  }

  void FetchAhead(std::size_t /*input*/, const Batch& rows) override {
    if (!accumulators_->HasElements()) return;  // The task names the records itself.
    keys_.Assign(aggregation_.key_by.ColumnsOf(rows), rows.lanes());
    accumulators_->FetchForAdd(rows, keys_, *records_);
  }
  void FetchAheadOfWork(std::size_t budget) override { accumulators_->FetchForGarbage(budget); }

  void TakeSnapshot(Snapshot& snapshot) override { accumulators_->Save(snapshot); }

 private:
  const Aggregation aggregation_;
  const std::optional<Millis> lifetime_;
  const Ttl::OnExpiry discard_ = [this](const Keys& keys, RecordSpan expired) {
    accumulators_->Discard(keys, expired);
  };
  std::optional<Records> records_;
  std::optional<Accumulators> accumulators_;
  std::optional<Ttl> ttl_;
  Keys keys_;
};

}  // namespace

Blueprint DefineAggregate(const Definition& definition) {
  const Setting& options = definition.options;
  options.AllowOnly({"aggregates", "ttl"});
  const KeyBy key_by(definition);
  StateSpec record = key_by.State("aggregates", StateKind::kKeyed);
  const std::optional<Millis> lifetime = Ttl::Declare(options, record);
  StreamType output = definition.inputs[0];
  const Aggregation aggregation(options.Require("aggregates"), definition.inputs[0].schema, key_by,
                                Aggregation::Results::kRunning, std::move(record), output.schema);
  return {.output = std::move(output), .states = aggregation.States(), .create = [=] {
            return std::make_unique<AggregateOperator>(aggregation, lifetime);
          }};
}

}  // namespace weir::operators
