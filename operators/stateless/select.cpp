#include <set>

#include "operators/expression/expression.h"
#include "operators/stateless/stateless.h"

namespace weir::operators {
namespace {

using expression::Expression;

/// Computes the output fields from just the input fields that they read, so that a filter copies
/// no others.
struct Projection {
  std::vector<std::size_t> needed;
  std::vector<Expression> fields;  ///< Over the `needed` fields.
  Schema schema;
};

Projection CompileProjection(const Setting& fields, const Schema& input) {
  if (fields.AsMap().empty()) fields.Fail("name at least one field, or leave 'fields' out for all");
  std::set<std::size_t> needed;
  for (const Setting& field : fields.AsMap()) {
    const Expression expression = Expression::Compile(field, input);
    needed.insert(expression.fields().begin(), expression.fields().end());
  }
  Schema narrowed;
  for (const std::size_t index : needed) narrowed.push_back(input[index]);

  Projection projection{{needed.begin(), needed.end()}};
  for (const Setting& field : fields.AsMap()) {
    projection.fields.push_back(Expression::Compile(field, narrowed));
    projection.schema.push_back({field.key, projection.fields.back().type()});
  }
  return projection;
}

class Select final : public Operator {
 public:
  Select(std::optional<Expression> where, std::optional<Projection> projection)
      : where_(std::move(where)), projection_(std::move(projection)) {}

  Progress Process(const Slice& slice, Output& output) override {
    return {ProcessSome(slice.rows, output)};
  }

 private:
  /// Returns how many rows are done. They may come out far larger than those that sized the slice.
  std::size_t ProcessSome(const Batch& input, Output& output) {
    try {
      Batch rows = projection_ ? Narrow(input) : input;
      if (where_) {
        where_->Filter(input, matches_);
        if (matches_.size() < rows.size()) rows = rows.Take(matches_);
      }
      if (!rows.empty()) output.Emit(projection_ ? Project(rows) : std::move(rows));
      return input.size();
    } catch (const expression::TooMuchAtOnce&) {
      if (input.size() == 1) throw;
    }
    return ProcessSome(input.Slice(0, input.size() / 2), output);
  }

  Batch Narrow(const Batch& rows) const {
    std::vector<Column> columns;
    columns.reserve(projection_->needed.size());
    for (const std::size_t index : projection_->needed) columns.push_back(rows.column(index));
    return rows.WithColumns(std::move(columns));
  }

  Batch Project(const Batch& rows) const {
    std::vector<Column> columns;
    columns.reserve(projection_->fields.size());
    std::size_t bytes_left = expression::kMaxComputedBytes;
    std::size_t size_bytes = 0;  // A field that is merely repeated is copied later.
    for (const Expression& field : projection_->fields) {
      size_bytes += columns.emplace_back(field.Evaluate(rows, bytes_left)).size_bytes();
      if (size_bytes > expression::kMaxComputedBytes) throw expression::TooMuchAtOnce();
    }
    return rows.WithColumns(std::move(columns));
  }

  std::optional<Expression> where_;
  std::optional<Projection> projection_;
  std::vector<std::uint32_t> matches_;
};

}  // namespace

Blueprint DefineSelect(const Definition& definition) {
  definition.options.AllowOnly({"where", "fields"});
  StreamType stream = definition.inputs.front();
  std::optional<Expression> where;
  if (const Setting* condition = definition.options.Find("where")) {
    where = Expression::Compile(*condition, stream.schema, Type::kBoolean);
  }
  std::optional<Projection> projection;
  if (const Setting* fields = definition.options.Find("fields")) {
    projection = CompileProjection(*fields, stream.schema);
    stream.schema = projection->schema;
  }
  return {.output = stream, .create = [=] { return std::make_unique<Select>(where, projection); }};
}

}  // namespace weir::operators
