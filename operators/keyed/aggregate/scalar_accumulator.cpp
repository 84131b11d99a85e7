#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory_resource>
#include <type_traits>
#include <utility>

#include "api/error.h"
#include "operators/keyed/aggregate/accumulator.h"

namespace weir::operators {
namespace {

using std::int64_t;

[[noreturn]] void ThrowOverflow(const Aggregate& aggregate) {
  throw PermanentError(fmt::format("aggregate '{}': {} overflows {}", aggregate.name,
                                   aggregate.text, TypeName(aggregate.type)));
}

class Count final : public Accumulator {
 public:
  explicit Count(std::size_t offset) : count_{offset} {}

  void Add(const Rows& rows) override {
    Scan(rows, [](std::size_t, int64_t) {});
  }

  Column Run(const Rows& rows) override {
    BufferBuilder results;
    int64_t* out = results.Extend<int64_t>(rows.records.size());
    Scan(rows, [out](std::size_t i, int64_t count) { out[i] = count; });
    return Column::Fixed(Type::kBigInt, results.Finish());
  }

  void Absorb(const Keys& /*keys*/, RecordSpan into, RecordSpan from) override {
    for (std::size_t i = 0; i < into.size(); ++i) {
      count_.Set(into[i], count_.Get(into[i]) + count_.Get(from[i]));
    }
  }

  Column Results(const Windows& windows) override {
    BufferBuilder results;
    int64_t* out = results.Extend<int64_t>(windows.keys.size());
    for (std::size_t i = 0; i < windows.keys.size(); ++i) {
      out[i] = 0;
      for (const char* part : windows.PartsOf(i)) out[i] += count_.Get(part);
    }
    return Column::Fixed(Type::kBigInt, results.Finish());
  }

 private:
  void Scan(const Rows& rows, auto report) const {
    const auto cell = count_;
    const auto valid = rows.values.validity();
    const RecordSpan records = rows.records;
    for (std::size_t i = 0; i < records.size(); ++i) {
      const int64_t count = cell.Get(records[i]) + (valid.empty() ? 1 : valid[i]);
      cell.Set(records[i], count);
      report(i, count);
    }
  }

  Cell<int64_t> count_;
};

/// An aggregate of some rows. The mark is their count or an arrival; 0 if there are none.
template <typename T>
struct Partial {
  T value;
  int64_t mark;
};

bool Less(int64_t a, int64_t b) { return a < b; }
bool Less(Text a, Text b) { return a.view() < b.view(); }
/// NaN is the greatest, so that the result does not depend on the order of the rows.
bool Less(double a, double b) { return std::isnan(b) ? !std::isnan(a) : a < b; }

/// Combines two partials into `into`. `from` is not empty.
template <Function kFunction, typename T>
void Combine(Partial<T>& into, Partial<T> from, const Aggregate& aggregate) {
  if constexpr (kFunction == Function::kFirst) {
    if (into.mark == 0 || from.mark < into.mark) into = from;
  } else if constexpr (kFunction == Function::kLast) {
    if (from.mark > into.mark) into = from;
  } else {
    if constexpr (kFunction == Function::kMin) {
      if (into.mark == 0 || Less(from.value, into.value)) into.value = from.value;
    } else if constexpr (kFunction == Function::kMax) {
      if (into.mark == 0 || Less(into.value, from.value)) into.value = from.value;
    } else if constexpr (std::is_same_v<T, double>) {
      into.value += from.value;
    } else if (__builtin_add_overflow(into.value, from.value, &into.value)) {
      ThrowOverflow(aggregate);
    }
    into.mark += from.mark;
  }
}

/// The column as an array of `T`: booleans are accumulated as integers, and averages as doubles.
template <typename T>
class Values {
 public:
  explicit Values(const Column& column) : buffer_(column.values_buffer()) {
    if (column.type() == Type::kBoolean) {
      Convert(column.bools());
    } else if (std::is_same_v<T, double> && column.type() != Type::kDouble) {
      Convert(column.ints());
    }
  }
  auto reader() const {
    return [values = buffer_.as<T>().data()](std::size_t i) { return values[i]; };
  }

 private:
  void Convert(auto from) {
    BufferBuilder converted;
    std::ranges::copy(from, converted.Extend<T>(from.size()));
    buffer_ = converted.Finish();
  }

  Buffer buffer_;
};

template <>
class Values<Text> {
 public:
  explicit Values(const Column& column) : column_(column) {}
  auto reader() const {
    return
        [chars = column_.values_buffer().data(), ends = column_.offsets().data()](std::size_t i) {
          return Text{chars + ends[i], ends[i + 1] - ends[i]};
        };
  }

 private:
  const Column& column_;
};

Column ToColumn(BufferBuilder values, Buffer validity, const Aggregate& aggregate, double) {
  return Column::Fixed(aggregate.type, values.Finish(), std::move(validity));
}

Column ToColumn(BufferBuilder values, Buffer validity, const Aggregate& aggregate, int64_t) {
  Buffer buffer = values.Finish();
  const auto ints = buffer.as<int64_t>();
  if (aggregate.type == Type::kBoolean) {
    std::ranges::copy(ints, values.Extend<std::uint8_t>(ints.size()));
    buffer = values.Finish();
  } else if (aggregate.type == Type::kInt) {
    const auto fits = [](int64_t value) { return std::in_range<std::int32_t>(value); };
    if (!std::ranges::all_of(ints, fits)) ThrowOverflow(aggregate);
  }
  return Column::Fixed(aggregate.type, std::move(buffer), std::move(validity));
}

Column ToColumn(BufferBuilder values, Buffer validity, const Aggregate& aggregate, Text) {
  const Buffer buffer = values.Finish();
  const auto texts = buffer.as<Text>();
  BufferBuilder offsets;
  auto* ends = offsets.Extend<std::uint32_t>(texts.size() + 1);
  std::size_t size = ends[0] = 0;
  for (const Text text : texts) *++ends = static_cast<std::uint32_t>(size += text.size);
  if (size > kMaxColumnBytes) ColumnBuilder::ThrowTooLarge();
  char* out = values.Extend(size);
  for (const Text text : texts) out = std::copy_n(text.data, text.size, out);
  return Column::Variable(aggregate.type, offsets.Finish(), values.Finish(), std::move(validity));
}

/// An aggregate whose record holds a Partial.
template <Function kFunction, typename T>
class Scalar final : public Accumulator {
 public:
  Scalar(const Aggregate& aggregate, const StateSpec& record)
      : aggregate_(aggregate),
        cells_{{OffsetOf(record, aggregate.fields[0].name)},
               {OffsetOf(record, aggregate.fields[1].name)}} {}

  void Add(const Rows& rows) override {
    Scan(rows, [](std::size_t, Partial<T>) {});
  }

  Column Run(const Rows& rows) override {
    return Collect(rows.records.size(), [&](auto report) { Scan(rows, report); });
  }

  std::size_t RowsThatFit(const Rows& rows, std::size_t limit_bytes) const override {
    if constexpr (std::is_same_v<T, Text>) {
      // Bounds each result without telling the keys apart.
      std::size_t from_slice = 0;
      std::size_t total = 0;
      for (std::size_t i = 0; i < rows.records.size(); ++i) {
        const std::size_t size = rows.values.StringAt(i).size();
        from_slice = kFunction == Function::kListAgg
                         ? from_slice + size + aggregate_.separator.size()
                         : std::max(from_slice, size);
        total += cells_.value.Get(rows.records[i]).size + from_slice;
        if (total > limit_bytes) return i + 1;
      }
    }
    return rows.records.size();
  }

  void Absorb(const Keys& /*keys*/, RecordSpan into, RecordSpan from) override {
    for (std::size_t i = 0; i < into.size(); ++i) {
      Partial<T> partial = cells_.Get(into[i]);
      Include(partial, from[i]);
      cells_.Set(into[i], partial);
    }
  }

  Column Results(const Windows& windows) override {
    return Collect(windows.keys.size(), [&](auto report) {
      for (std::size_t i = 0; i < windows.keys.size(); ++i) {
        Partial<T> partial{};
        for (const char* part : windows.PartsOf(i)) Include(partial, part);
        report(i, partial);
      }
    });
  }

 private:
  static constexpr bool kByArrival = kFunction == Function::kFirst || kFunction == Function::kLast;

  struct Cells {
    Cell<T> value;
    Cell<int64_t> mark;

    Partial<T> Get(const char* record) const { return {value.Get(record), mark.Get(record)}; }
    void Set(char* record, Partial<T> partial) const {
      value.Set(record, partial.value);
      mark.Set(record, partial.mark);
    }
  };

  void Merge(Partial<T>& into, Partial<T> from) {
    if constexpr (kFunction == Function::kListAgg) {
      into.value = into.mark == 0 ? from.value : Join(into.value, from.value);
      into.mark += from.mark;
    } else {
      Combine<kFunction>(into, from, aggregate_);
    }
  }

  void Include(Partial<T>& into, const char* record) {
    if (const Partial<T> from = cells_.Get(record); from.mark != 0) Merge(into, from);
  }

  Text Join(Text head, Text tail) {
    const std::size_t size = head.size + aggregate_.separator.size() + tail.size;
    aggregate_.RequireTextFits(size);
    char* joined = static_cast<char*>(joined_.allocate(size + 1, 1));
    char* out = std::copy_n(head.data, head.size, joined);
    std::copy_n(tail.data, tail.size, std::ranges::copy(aggregate_.separator, out).out);
    return {joined, size};
  }

  void Scan(const Rows& rows, auto report) {
    joined_.release();
    // Locals, because a store to a record could otherwise change any of them.
    const Values<T> values(rows.values);
    const auto value_at = values.reader();
    const auto valid = rows.values.validity();
    const RecordSpan records = rows.records;
    const int64_t first_arrival = rows.first_arrival;
    const Cells cells = cells_;
    for (std::size_t i = 0; i < records.size(); ++i) {
      char* record = records[i];
      Partial<T> partial = cells.Get(record);
      if (valid.empty() || valid[i] != 0) {
        Merge(partial, {value_at(i), kByArrival ? first_arrival + static_cast<int64_t>(i) : 1});
        cells.Set(record, partial);
      }
      report(i, partial);
    }
  }

  /// The column of the `size` results that `produce` reports.
  Column Collect(std::size_t size, auto produce) const {
    BufferBuilder values;
    BufferBuilder validity;
    T* out = values.Extend<T>(size);
    auto* valid = validity.Extend<std::uint8_t>(size);
    produce([out, valid](std::size_t i, Partial<T> partial) {
      if constexpr (kFunction == Function::kAvg) {
        partial.value /= static_cast<double>(std::max<int64_t>(partial.mark, 1));
      }
      out[i] = partial.value;
      valid[i] = partial.mark != 0 ? 1 : 0;
    });
    const bool has_nulls = validity.view().find('\0') != std::string_view::npos;
    return ToColumn(std::move(values), has_nulls ? validity.Finish() : Buffer(), aggregate_, T{});
  }

  const Aggregate& aggregate_;
  Cells cells_;
  std::pmr::monotonic_buffer_resource joined_;  // LISTAGG's texts for the current slice.
};

template <Function kFunction>
std::unique_ptr<Accumulator> MakeForType(const Aggregate& aggregate, const StateSpec& record) {
  if constexpr (kFunction != Function::kSum) {
    if (IsVariableWidth(aggregate.type)) {
      return std::make_unique<Scalar<kFunction, Text>>(aggregate, record);
    }
  }
  if (aggregate.type == Type::kDouble) {
    return std::make_unique<Scalar<kFunction, double>>(aggregate, record);
  }
  return std::make_unique<Scalar<kFunction, int64_t>>(aggregate, record);
}

}  // namespace

std::unique_ptr<Accumulator> MakeScalarAccumulator(const Aggregate& aggregate,
                                                   const StateSpec& record) {
  using enum Function;
  switch (aggregate.function) {
    case kSum:
      return MakeForType<kSum>(aggregate, record);
    case kMin:
      return MakeForType<kMin>(aggregate, record);
    case kMax:
      return MakeForType<kMax>(aggregate, record);
    case kFirst:
      return MakeForType<kFirst>(aggregate, record);
    case kLast:
      return MakeForType<kLast>(aggregate, record);
    case kAvg:
      return std::make_unique<Scalar<kAvg, double>>(aggregate, record);
    case kListAgg:
      return std::make_unique<Scalar<kListAgg, Text>>(aggregate, record);
    default:
      WEIR_CHECK(aggregate.function == kCount);
      return std::make_unique<Count>(OffsetOf(record, aggregate.name));
  }
}

}  // namespace weir::operators
