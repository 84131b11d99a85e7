#include "operators/expression/expression.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "api/error.h"
#include "operators/expression/functions.h"
#include "operators/expression/parser.h"
#include "operators/expression/text.h"
#include "operators/expression/utf8.h"

namespace weir::expression {
namespace {

NodePtr BindNumber(const std::string& text) {
  if (text.find_first_not_of("+-0123456789") != std::string::npos) {
    if (const auto value = ParseDouble(text)) return MakeDouble(*value);
  } else if (const auto value = ParseBigInt(text)) {
    return MakeInteger(std::in_range<std::int32_t>(*value) ? Type::kInt : Type::kBigInt, *value);
  }
  throw UsageError(fmt::format("'{}' is not a number, or is out of range", Abbreviate(text, 40)));
}

/// The position of each field that an expression names.
using UsedFields = std::map<std::string, std::size_t>;

NodePtr BindField(const std::string& name, const Schema& schema, UsedFields& fields) {
  const auto known = fields.find(name);
  const auto index = known != fields.end() ? known->second : FindField(schema, name);
  if (!index) {
    throw UsageError(fmt::format("unknown field '{}'.{} The fields are {}", name,
                                 DidYouMean(name, FieldNames(schema)), Describe(schema)));
  }
  fields.try_emplace(name, *index);
  return MakeField(schema[*index].type, *index);
}

NodePtr Bind(const Syntax& syntax, const Schema& schema, UsedFields& fields) {
  if (syntax.kind == Syntax::Kind::kField) return BindField(syntax.text, schema, fields);
  if (syntax.kind == Syntax::Kind::kNumber) return BindNumber(syntax.text);
  if (syntax.kind == Syntax::Kind::kString) return MakeString(syntax.text);
  Nodes arguments;
  for (const Syntax& argument : syntax.arguments) {
    arguments.push_back(Bind(argument, schema, fields));
  }
  return Apply(syntax.text, std::move(arguments));
}

/// Runs `step`, giving any complaint the place of `source`.
template <typename Step>
auto At(const Setting& source, Step step) {
  try {
    return step();
  } catch (const UsageError& error) {
    source.Fail(error.what());
  }
}

Syntax ParseSetting(const Setting& source) {
  const std::string& text = source.AsText();
  if (text.empty()) source.Fail("expected an expression");
  return At(source, [&] { return ParseExpression(text); });
}

}  // namespace

struct Expression::Program {
  std::string key;
  std::string text;
  NodePtr root;
  std::vector<std::size_t> fields;
  std::optional<std::size_t> bare_field;
};

Expression::Expression(const Setting& source, const Syntax& syntax, const Schema& schema,
                       std::optional<Type> wanted) {
  UsedFields fields;
  const NodePtr bound = At(source, [&] { return Bind(syntax, schema, fields); });
  const NodePtr root = wanted ? At(source, [&] { return Coerce(bound, *wanted); }) : bound;
  if (root == UntypedNull()) source.Fail("NULL needs a type here, as in CAST(NULL AS STRING)");

  Program program{source.key, source.text, root};
  for (const auto& [name, position] : fields) program.fields.push_back(position);
  std::ranges::sort(program.fields);
  if (syntax.kind == Syntax::Kind::kField && root == bound) program.bare_field = program.fields[0];
  program_ = std::make_shared<const Program>(std::move(program));
}

Expression Expression::Compile(const Setting& source, const Schema& schema) {
  return {source, ParseSetting(source), schema, std::nullopt};
}

Expression Expression::Compile(const Setting& source, const Schema& schema, Type wanted) {
  return {source, ParseSetting(source), schema, wanted};
}

Type Expression::type() const { return program_->root->type(); }
const std::string& Expression::text() const { return program_->text; }
const std::vector<std::size_t>& Expression::fields() const { return program_->fields; }
std::optional<std::size_t> Expression::AsField() const { return program_->bare_field; }

Column Expression::Evaluate(const Batch& rows) const {
  try {
    std::size_t bytes_left = kMaxComputedBytes;
    return Evaluate(rows, bytes_left);
  } catch (const TooMuchAtOnce&) {
    if (rows.size() == 1) throw;
  }
  // Whether a row fails must not depend on the rows that happen to share its batch.
  const std::size_t half = rows.size() / 2;
  return Column::Concat(
      std::array{Evaluate(rows.Slice(0, half)), Evaluate(rows.Slice(half, rows.size() - half))});
}

Column Expression::Evaluate(const Batch& rows, std::size_t& bytes_left) const {
  if (rows.empty()) return ColumnBuilder(type()).Finish();
  const auto context = [&] {
    return fmt::format("evaluate '{}: {}': ", program_->key, Abbreviate(text(), 300));
  };
  try {
    const Frame frame{.columns = rows.columns(), .rows = rows.size(), .bytes_left = &bytes_left};
    return program_->root->Evaluate(frame).Expand(rows.size());
  } catch (const TooMuchAtOnce&) {
    throw TooMuchAtOnce(context());
  } catch (const PermanentError& error) {
    throw PermanentError(context() + error.what());
  }
}

void Expression::Filter(const Batch& rows, std::vector<std::uint32_t>& matches) const {
  WEIR_CHECK(type() == Type::kBoolean);
  const Column condition = Evaluate(rows);
  const auto values = condition.bools();
  const auto valid = condition.may_have_nulls() ? condition.validity() : values;
  matches.resize(values.size());
  std::size_t count = 0;
  for (std::uint32_t row = 0; row < values.size(); ++row) {
    matches[count] = row;
    count += values[row] & valid[row];
  }
  matches.resize(count);
}

AggregateCall AggregateCall::Parse(const Setting& source, const Schema& schema) {
  const std::string& text = source.AsText();
  const auto [name, distinct, arguments] = At(source, [&] { return ParseAggregate(text); });
  AggregateCall call{name, distinct};
  if (arguments.size() > 1) {
    if (arguments.size() > 2 || arguments[1].kind != Syntax::Kind::kString) {
      source.Fail("an aggregate takes one argument, and LISTAGG also a quoted separator");
    }
    call.separator = arguments[1].text;
  }
  if (!arguments.empty()) call.argument = Expression(source, arguments[0], schema, std::nullopt);
  return call;
}

}  // namespace weir::expression
