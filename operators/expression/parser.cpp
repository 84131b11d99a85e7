#include "operators/expression/parser.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "operators/expression/lexer.h"

namespace weir::expression {
namespace {

using Keywords = std::initializer_list<std::string_view>;

/// With a space, so that no function call, whose arguments could be anything, has this name.
constexpr std::string_view kInterval = "INTERVAL LITERAL";

Syntax String(std::string text) { return {Syntax::Kind::kString, std::move(text)}; }

bool IsCall(const Syntax& syntax, std::string_view name) {
  return syntax.kind == Syntax::Kind::kCall && syntax.text == name;
}

/// Recursive descent, with a function per level of precedence, loosest first.
class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), tokens_(Tokenize(text)) {}

  Syntax WholeExpression() {
    Syntax syntax = Or();
    if (Peek().kind != Token::Kind::kEnd) Fail("expected an operator");
    return syntax;
  }

  AggregateSyntax WholeAggregate() {
    if (Peek().kind != Token::Kind::kWord || Peek(1).keyword != "(") {
      Fail("expected an aggregate such as COUNT(*) or SUM(amount)");
    }
    AggregateSyntax call{Take().keyword};
    Expect("(");
    call.distinct = Accept("DISTINCT");
    if (call.distinct || !Accept("*")) {
      do {
        call.arguments.push_back(Or());
      } while (Accept(","));
    }
    Expect(")");
    if (Peek().kind != Token::Kind::kEnd) {
      Fail("an aggregate stands alone; compute with its result in a select");
    }
    return call;
  }

 private:
  const Token& Peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  const Token& Take() {
    const Token& token = Peek();
    ++next_;
    return token;
  }
  bool At(Keywords keywords) const {
    return std::ranges::find(keywords, Peek().keyword) != keywords.end();
  }
  bool Accept(std::string_view keyword) {
    if (Peek().keyword != keyword) return false;
    ++next_;
    return true;
  }
  void Expect(std::string_view keyword) {
    if (!Accept(keyword)) Fail("expected '" + std::string(keyword) + "'");
  }
  Syntax Word(const std::string& what) {
    if (Peek().kind != Token::Kind::kWord) Fail("expected " + what);
    return String(Take().keyword);
  }
  [[noreturn]] void Fail(const std::string& problem) const {
    FailAt(text_, Peek().offset, problem);
  }
  void CheckDepth(int depth) const {
    if (depth > kMaxDepth) Fail("nested more than " + std::to_string(kMaxDepth) + " deep");
  }

  void Add(Syntax& call, Syntax argument) const {
    call.depth = std::max(call.depth, argument.depth + 1);
    CheckDepth(call.depth);
    call.arguments.push_back(std::move(argument));
  }
  template <typename... Arguments>
  Syntax Call(std::string_view name, Arguments... arguments) const {
    Syntax call{Syntax::Kind::kCall, std::string(name)};
    (Add(call, std::move(arguments)), ...);
    return call;
  }
  Syntax NegateIf(bool negate, Syntax syntax) const {
    return negate ? Call("NOT", std::move(syntax)) : std::move(syntax);
  }
  void AddList(Syntax& call) {
    do {
      Add(call, Or());
    } while (Accept(","));
  }

  /// Every cycle of the grammar passes through here, which bounds the stack.
  Syntax Nested(Syntax (Parser::*rule)()) {
    CheckDepth(++nesting_);
    Syntax syntax = (this->*rule)();
    --nesting_;
    return syntax;
  }

  Syntax Run(std::string_view name, Syntax (Parser::*operand)()) {
    Syntax first = (this->*operand)();
    if (!At({name})) return first;
    Syntax call = Call(name, std::move(first));
    while (Accept(name)) Add(call, (this->*operand)());
    return call;
  }

  Syntax Or() { return Run("OR", &Parser::And); }
  Syntax And() { return Run("AND", &Parser::Not); }
  Syntax Not() { return Accept("NOT") ? Call("NOT", Nested(&Parser::Not)) : Is(); }

  Syntax Is() {
    Syntax left = Comparison();
    while (Accept("IS")) {
      const bool negate = Accept("NOT");
      if (Accept("DISTINCT")) {
        Expect("FROM");
        left = Call("IS DISTINCT FROM", std::move(left), Comparison());
      } else if (At({"NULL", "TRUE", "FALSE", "UNKNOWN"})) {
        left = Call("IS " + Take().keyword, std::move(left));
      } else {
        Fail("expected NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM");
      }
      left = NegateIf(negate, std::move(left));
    }
    return left;
  }

  Syntax Comparison() {
    Syntax left = Predicate();
    while (At({"=", "<>", "<", "<=", ">", ">="})) {
      const std::string& name = Take().keyword;
      left = Call(name, std::move(left), Predicate());
    }
    return left;
  }

  Syntax Predicate() {
    Syntax left = Concatenation();
    const bool negate = Accept("NOT");
    if (!At({"IN", "BETWEEN", "LIKE"})) {
      if (negate) Fail("expected IN, BETWEEN or LIKE");
      return left;
    }
    Syntax call = Call(Take().keyword, std::move(left));
    if (call.text == "IN") {
      Expect("(");
      do {
        Add(call, Nested(&Parser::Or));
      } while (Accept(","));
      Expect(")");
    } else {
      Add(call, Concatenation());
      if (call.text == "BETWEEN") Expect("AND");
      if (call.text == "BETWEEN" || Accept("ESCAPE")) Add(call, Concatenation());
    }
    return NegateIf(negate, std::move(call));
  }

  Syntax Concatenation() { return Run("||", &Parser::Sum); }

  Syntax Sum() {
    Syntax left = Product();
    while (At({"+", "-"})) {
      const std::string& name = Take().keyword;
      Syntax right = Product();
      if (name == "+" && IsCall(left, kInterval)) std::swap(left, right);
      left = IsCall(right, kInterval) ? Shift(std::move(left), name, std::move(right))
                                      : Call(name, std::move(left), std::move(right));
    }
    return left;
  }

  Syntax Shift(Syntax time, std::string_view sign, Syntax interval) const {
    return Call("TIMESTAMPADD", std::move(interval.arguments[1]),
                Call(sign, std::move(interval.arguments[0])), std::move(time));
  }

  Syntax Product() {
    Syntax left = Nested(&Parser::Signed);
    while (At({"*", "/", "%"})) {
      const std::string& name = Take().keyword;
      left = Call(name, std::move(left), Nested(&Parser::Signed));
    }
    return left;
  }

  Syntax Signed() {
    if (!At({"+", "-"})) return Primary();
    const std::string& sign = Take().keyword;
    // The least integer has no positive twin, so the sign is part of the literal.
    if (Peek().kind == Token::Kind::kNumber) return {Syntax::Kind::kNumber, sign + Take().text};
    return Call(sign, Nested(&Parser::Signed));
  }

  Syntax Primary() {
    if (Peek().kind == Token::Kind::kNumber) return {Syntax::Kind::kNumber, Take().text};
    if (Peek().kind == Token::Kind::kString) return String(Take().text);
    if (Peek().kind == Token::Kind::kQuotedName) return {Syntax::Kind::kField, Take().text};
    if (Accept("(")) {
      Syntax inner = Or();
      Expect(")");
      return inner;
    }
    if (Peek().kind != Token::Kind::kWord ||
        At({"AND", "OR", "NOT", "IN", "BETWEEN", "LIKE", "WHEN", "THEN", "ELSE"})) {
      Fail("expected a value");
    }
    if (At({"NULL", "TRUE", "FALSE"})) return Call(Take().keyword);
    if (Accept("CASE")) return Case();
    if (Peek(1).kind == Token::Kind::kString && At({"TIMESTAMP", "INTERVAL"})) return TimeLiteral();
    if (Peek(1).keyword == "(") return Function();
    return {Syntax::Kind::kField, Take().text};
  }

  Syntax TimeLiteral() {
    if (Accept("TIMESTAMP")) return Call("TIMESTAMP LITERAL", String(Take().text));
    Expect("INTERVAL");
    Syntax amount{Syntax::Kind::kNumber, Take().text};
    return Call(kInterval, std::move(amount), Word("a unit of time"));
  }

  /// The arguments are the operand if there is one, each WHEN and THEN, and the ELSE.
  Syntax Case() {
    Syntax call = At({"WHEN"}) ? Call("CASE WHEN") : Call("CASE", Or());
    do {
      Expect("WHEN");
      Add(call, Or());
      Expect("THEN");
      Add(call, Or());
    } while (At({"WHEN"}));
    Add(call, Accept("ELSE") ? Or() : Call("NULL"));
    Expect("END");
    return call;
  }

  Syntax Function() {
    Syntax call = Call(Take().keyword);
    Expect("(");
    const std::string& name = call.text;
    if (name == "CAST" || name == "TRY_CAST") {
      AddCastArguments(call);
    } else if (name == "TRIM") {
      AddTrimArguments(call);
    } else if (name == "POSITION") {
      Add(call, Concatenation());
      Expect("IN");
      Add(call, Or());
    } else if (name == "EXTRACT" || name == "TIMESTAMPADD" || name == "TIMESTAMPDIFF") {
      Add(call, Word("a unit of time"));
      Expect(name == "EXTRACT" ? "FROM" : ",");
      AddList(call);
    } else if (At({"*", "DISTINCT"})) {
      Fail("an aggregate belongs under 'aggregates', on its own");
    } else if (!At({")"})) {
      AddList(call);
      AddKeywordArguments(call);
    }
    Expect(")");
    return call;
  }

  void AddKeywordArguments(Syntax& call) {
    if (call.text == "SUBSTRING" && Accept("FROM")) {
      Add(call, Or());
      if (Accept("FOR")) Add(call, Or());
    } else if ((call.text == "FLOOR" || call.text.starts_with("CEIL")) && Accept("TO")) {
      Add(call, Word("a unit of time"));
    }
  }

  void AddCastArguments(Syntax& call) {
    Add(call, Or());
    Expect("AS");
    Syntax type = Word("a type");
    if (type.text == "DOUBLE") Accept("PRECISION");
    if (type.text.starts_with("TIMESTAMP") && Accept("(")) {
      if (Peek().text != "3") Fail("a TIMESTAMP has precision 3");
      Take();
      Expect(")");
    }
    Add(call, std::move(type));
  }

  void AddTrimArguments(Syntax& call) {
    const bool has_side = At({"BOTH", "LEADING", "TRAILING"});
    const std::string side = has_side ? Take().keyword : "BOTH";
    call.text = side == "BOTH" ? "BTRIM" : side == "LEADING" ? "LTRIM" : "RTRIM";
    std::optional<Syntax> first;
    if (!At({"FROM"})) first = Or();
    if (Accept("FROM")) Add(call, Or());
    if (first) Add(call, std::move(*first));
  }

  std::string_view text_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int nesting_ = 0;
};

}  // namespace

Syntax ParseExpression(std::string_view text) { return Parser(text).WholeExpression(); }

AggregateSyntax ParseAggregate(std::string_view text) { return Parser(text).WholeAggregate(); }

}  // namespace weir::expression
