#include "common/metrics/prometheus/endpoints.h"

#include <prometheus/text_serializer.h>
#include <zlib.h>

#include <limits>

#include "common/call_on.h"
#include "common/config/reporters.h"
#include "common/log.h"
#include "common/net/http_service.h"
#include "common/security/token.h"

namespace weir::metrics {
namespace {

using prometheus::ClientMetric;

ClientMetric::Histogram ToPrometheus(const Histogram& histogram) {
  ClientMetric::Histogram result{.sample_sum = histogram.sum_seconds};
  for (std::size_t i = 0; i < histogram.counts.size(); ++i) {
    result.sample_count += histogram.counts[i];
    result.bucket.push_back({result.sample_count, i < Histogram::kBounds.size()
                                                      ? Histogram::kBounds[i]
                                                      : std::numeric_limits<double>::infinity()});
  }
  return result;
}

std::vector<ClientMetric::Label> LabelsOf(const Scrape::Labels& subject, const std::string& host,
                                          const config::Reporter& reporter) {
  std::map<std::string, std::string> all = reporter.additional_labels;
  all["host"] = host;
  for (const auto& [name, value] : subject) all[std::string(name)] = value;
  std::vector<ClientMetric::Label> labels;
  for (const auto& [name, value] : all) {
    if (reporter.excluded_labels.contains(name)) continue;
    // Filtering would give the operators `a-b` and `a_b` the same series.
    const bool filter = reporter.filter_label_values && name != "operator_id" && name != "quantile";
    labels.push_back({name, filter ? Filter(value) : value});
  }
  return labels;
}

std::string Serialize(const Scrape& scrape, const std::string& host,
                      const config::Reporter& reporter) {
  std::vector<std::vector<ClientMetric::Label>> labels;
  for (const auto& subject : scrape.subjects()) labels.push_back(LabelsOf(subject, host, reporter));

  std::vector<prometheus::MetricFamily> families;
  for (const auto& [name, family] : scrape.families()) {
    auto& out = families.emplace_back(
        prometheus::MetricFamily{name, std::string(family.help), prometheus::MetricType::Gauge});
    for (const Scrape::Series& series : family.series) {
      ClientMetric& metric = out.metric.emplace_back(ClientMetric{labels[series.subject]});
      if (const auto* histogram = std::get_if<Histogram>(&series.value)) {
        out.type = prometheus::MetricType::Histogram;
        metric.histogram = ToPrometheus(*histogram);
      } else {
        metric.gauge.value = std::get<double>(series.value);
      }
    }
  }
  return prometheus::TextSerializer().Serialize(families);
}

/// Returns whether it could.
bool Gzip(std::string& text) {
  constexpr int kGzipWindow = MAX_WBITS + 16;
  z_stream stream{};
  if (text.size() > std::numeric_limits<int>::max() ||
      deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
    return false;
  }
  std::string packed(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  const bool whole = deflate(&stream, Z_FINISH) == Z_STREAM_END;
  if (whole) text.assign(packed, 0, stream.total_out);
  deflateEnd(&stream);
  return whole;
}

net::HttpResponse Answer(const net::HttpRequest& request, const std::optional<std::string>& token,
                         const std::function<std::string()>& render) {
  if (auto refusal = net::DemandToken(request, token)) return std::move(*refusal);
  if ((request.method != "GET" && request.method != "HEAD") ||
      (request.path != "/" && request.path != "/metrics" && request.path != "/metrics/")) {
    return net::HttpRefusal(404, "Not found");
  }
  net::HttpResponse response{
      .fields = {{"content-type", "text/plain; version=0.0.4; charset=utf-8"}}, .body = render()};
  if (request.Field("accept-encoding").find("gzip") != std::string::npos && Gzip(response.body)) {
    response.fields["content-encoding"] = "gzip";
  }
  return response;
}

constexpr std::size_t kMaxScrapes = 16;

}  // namespace

class PrometheusEndpoints::Endpoint : public net::HttpService {
 public:
  using HttpService::HttpService;
};

PrometheusEndpoints::PrometheusEndpoints(const config::Configuration& configuration,
                                         const std::string& host, Executor& loop,
                                         const Collect& collect) {
  const auto collect_on_loop = [&loop, collect] { return CallOn(loop, collect).get(); };
  for (const config::Reporter& reporter : config::Reporters(configuration)) {
    if (!reporter.is_prometheus()) {
      log::Warn("Reporter {} has no effect: it is a {}, and only Prometheus can scrape Weir",
                reporter.name, reporter.class_name);
      continue;
    }
    const auto handle = [=, token = security::ReadToken(configuration, config::kMetricsToken)](
                            const net::HttpRequest& request) {
      return Answer(request, token, [&] { return Serialize(collect_on_loop(), host, reporter); });
    };
    try {
      const Endpoint& endpoint =
          endpoints_.emplace_back(reporter.bind_address, reporter.ports,
                                  Endpoint::Rules{"metrics", nullptr, kMaxScrapes, handle});
      log::Info("Listening for Prometheus on {}:{}", reporter.bind_address, endpoint.port());
    } catch (const Error&) {
      log::Error(
          "This daemon exports no metrics: no port of metrics.reporter.{}.port is free on {}. Give "
          "it a range with a port for each daemon of this machine",
          reporter.name, reporter.bind_address);
    }
  }
}

PrometheusEndpoints::~PrometheusEndpoints() = default;

bool PrometheusEndpoints::empty() const { return endpoints_.empty(); }

}  // namespace weir::metrics
