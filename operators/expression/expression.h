#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/batch.h"
#include "api/setting.h"
#include "operators/expression/limits.h"

namespace weir::expression {

class Node;
struct Syntax;

/// A type-checked SQL scalar expression over the fields of a schema (docs/expressions.md).
///
/// Threading: immutable. Copies are cheap, and may be used from any thread.
class Expression {
 public:
  /// These throw UsageError through `source.Fail`. A bare `NULL` is refused for having no type.
  static Expression Compile(const Setting& source, const Schema& schema);
  /// Also refuses a result that is not `wanted`, or a narrower number, which it widens.
  static Expression Compile(const Setting& source, const Schema& schema, Type wanted);

  Type type() const;
  /// As written.
  const std::string& text() const;
  /// Positions of the fields that it reads, ascending.
  const std::vector<std::size_t>& fields() const;
  /// The field's position, if the expression is just a field.
  std::optional<std::size_t> AsField() const;

  /// A value for each row; a bare field is shared, not copied. Only the columns in fields() are
  /// touched. A row that overflows, divides by zero or fails
  /// a CAST, or passes a limit, throws PermanentError, naming the expression.
  Column Evaluate(const Batch& rows) const;
  /// The same in one go, taking the text that it makes from `bytes_left`, which starts as
  /// kMaxComputedBytes. Throws TooMuchAtOnce if that does not suffice.
  Column Evaluate(const Batch& rows, std::size_t& bytes_left) const;
  /// For a BOOLEAN expression: replaces `matches` with the rows for which it is TRUE, ascending.
  void Filter(const Batch& rows, std::vector<std::uint32_t>& matches) const;

 private:
  friend struct AggregateCall;
  struct Program;
  Expression(const Setting& source, const Syntax& syntax, const Schema& schema,
             std::optional<Type> wanted);

  std::shared_ptr<const Program> program_;
};

/// `NAME(*)`, `NAME([DISTINCT] argument)`, or the latter with a constant separator after a comma.
/// The caller judges the name, and which of these forms it takes.
struct AggregateCall {
  /// Throws UsageError through `source.Fail`.
  static AggregateCall Parse(const Setting& source, const Schema& schema);

  std::string name;  ///< In upper case.
  bool distinct = false;
  std::optional<Expression> argument;    ///< Absent for `*`.
  std::optional<std::string> separator;  ///< As in `LISTAGG(name, ';')`.
};

}  // namespace weir::expression
