#include <catch2/catch.hpp>
#include <fstream>
#include <sstream>

#include "api/error.h"
#include "common/config/reporters.h"
#include "jobmanager/metrics.h"
#include "taskmanager/daemon/metrics/metrics_exporter.h"

namespace weir::metrics {
namespace {

constexpr const char* kPage = WEIR_SOURCE_DIR "/docs/metrics.md";

std::string ReadPage() {
  std::ostringstream page;
  page << std::ifstream(kPage).rdbuf();
  return page.str();
}

/// The page's prose, and then the tables as they are declared.
std::string CurrentPage() {
  constexpr std::string_view kMarker = "<!-- The rest is generated from the declarations. -->\n";
  const std::string page = ReadPage();
  return page.substr(0, page.find(kMarker)).append(kMarker) + jobmanager::DescribeMetrics() +
         taskmanager::DescribeMetrics();
}

std::vector<config::Reporter> ReportersOf(const std::map<std::string, std::string>& settings) {
  config::Configuration configuration;
  for (const auto& [key, value] : settings) configuration.Set("metrics." + key, value);
  return config::Reporters(configuration);
}

TEST_CASE("the metrics page is current") {
  INFO("Run: build/tests/common/metrics/weir_metrics_test '[write]'");
  CHECK((ReadPage() == CurrentPage()));
}

TEST_CASE("the metrics page can be rewritten", "[.write]") {
  const std::string page = CurrentPage();
  CHECK((std::ofstream(kPage) << page).flush().good());
}

TEST_CASE("names and labels are filtered by character") {
  CHECK(Filter("<script>a\"b\n:é→") == "_script_a_b_:__");
}

TEST_CASE("a histogram's bounds are inclusive, and nothing is too slow for it") {
  Histogram histogram;
  histogram.Add(Millis(1));
  histogram.Add(std::chrono::hours(1));
  CHECK(histogram.counts.front() == 1);
  CHECK(histogram.counts.back() == 1);
  CHECK(histogram.sum_seconds == Approx(3600.001));
}

TEST_CASE("an operator's own metric cannot repeat a series") {
  const Table<int> table = {"", "x_", {"id"}, {{"rows", "", "", [](int n) { return n; }}}};
  Scrape scrape;
  scrape.Add(table, {"a"}, 7);
  for (const char* name : {"rows", "late-rows", "late.rows"}) scrape.Extend(name, "", 1.0);
  REQUIRE(scrape.families().size() == 2);
  CHECK(scrape.families().at("x_late_rows").series.size() == 1);
  CHECK(std::get<double>(scrape.families().at("x_rows").series.back().value) == 7);
}

TEST_CASE("a reporter is on loopback and port 9249 unless its keys say otherwise") {
  const auto reporters = ReportersOf({{"reporter.a.class", "x.PrometheusReporter"},
                                      {"reporter.b.factory.class", "x.PrometheusReporterFactory"},
                                      {"reporter.b.port", "1-2"},
                                      {"reporter.b.scope.variables.excludes", "<host>; tm_id"},
                                      {"reporter.b.scope.variables.additional", "zone: a, x:y:z"},
                                      {"reporter.c.class", "x.PrometheusPushGatewayReporter"},
                                      {"reporter.d.class", "x.PrometheusReporter"},
                                      {"reporter.e.port", "3"},
                                      {"reporters", "a, b,c,e"}});
  REQUIRE(reporters.size() == 3);
  CHECK(reporters[0].is_prometheus());
  CHECK(reporters[0].bind_address == "127.0.0.1");
  CHECK(reporters[0].ports == std::vector<std::uint16_t>{9249});
  CHECK(reporters[1].is_prometheus());
  CHECK(reporters[1].ports == std::vector<std::uint16_t>{1, 2});
  CHECK(reporters[1].excluded_labels == std::set<std::string>{"host", "tm_id"});
  CHECK(reporters[1].additional_labels.at("zone") == "a");
  CHECK(reporters[1].additional_labels.at("x") == "y:z");
  CHECK_FALSE(reporters[2].is_prometheus());
}

TEST_CASE("a label that would spoil every scrape is refused") {
  const char* labels = GENERATE("a-b:c", "1a:c", "le:c", "zone", ":c");
  CHECK_THROWS_AS(ReportersOf({{"reporter.a.class", "PrometheusReporter"},
                               {"reporter.a.scope.variables.additional", labels}}),
                  UsageError);
}

}  // namespace
}  // namespace weir::metrics
