#include "operators/connectors/kafka/client_settings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <librdkafka/rdkafka.h>

#include <algorithm>
#include <array>
#include <memory>
#include "common/secrets.h"

namespace weir::operators::kafka {
namespace {

constexpr std::size_t kMaxTopicLength = 249;

constexpr std::string_view kNeeded = "the connector depends on its own value";
constexpr std::string_view kNoAutoCommit = "offsets are committed after each checkpoint";
constexpr std::pair<std::string_view, std::string_view> kReserved[] = {
    {"bootstrap.servers", "use 'bootstrap-servers'"},
    {"metadata.broker.list", "use 'bootstrap-servers'"},
    {"group.id", "use the source's 'group-id'"},
    {"transactional.id", "use the sink's 'transactional-id-prefix'"},
    {"enable.auto.commit", kNoAutoCommit},
    {"auto.commit.enable", kNoAutoCommit},
    {"enable.auto.offset.store", kNoAutoCommit},
    {"enable.partition.eof", kNeeded},
    {"enable.idempotence", kNeeded},
    {"delivery.report.only.error", kNeeded},
    {"queue.buffering.max.messages", kNeeded},
    {"queue.buffering.max.kbytes", kNeeded},
    {"plugin.library.paths", "plug-ins are not loaded"},
};

bool IsSecret(std::string_view name) {
  constexpr std::string_view kWords[] = {"password", "secret", "key.pem", ".config", "extensions"};
  return std::ranges::any_of(kWords, [&](auto word) { return name.find(word) != name.npos; });
}

void RefuseReserved(const Setting& property) {
  // librdkafka takes a topic's properties with this prefix too.
  std::string_view name = property.key;
  if (name.starts_with("topic.")) name.remove_prefix(std::string_view("topic.").size());
  for (const auto& [reserved, reason] : kReserved) {
    if (name == reserved) property.Fail(fmt::format("cannot be set: {}", reason));
  }
  if (name == "acks" || name == "request.required.acks") {
    if (property.AsText() != "all" && property.AsText() != "-1") {
      property.Fail("anything but 'all' can lose rows");
    }
  }
}

std::string JoinServers(const Setting& setting) {
  std::vector<std::string_view> servers;
  for (const Setting& server : setting.AsList()) servers.emplace_back(server.AsText());
  std::string joined = fmt::to_string(fmt::join(servers, ","));
  if (joined.find_first_not_of(", ") == joined.npos) setting.Fail("expected HOST:PORT");
  return joined;
}

}  // namespace

ClientSettings ClientSettings::Parse(const Setting& options) {
  ClientSettings settings{.servers = JoinServers(options.Require("bootstrap-servers"))};
  const Setting* properties = options.Find("properties");
  if (properties == nullptr) return settings;

  const std::unique_ptr<rd_kafka_conf_t, decltype(&rd_kafka_conf_destroy)> trial(
      rd_kafka_conf_new(), rd_kafka_conf_destroy);
  for (const Setting& property : properties->AsMap()) {
    RefuseReserved(property);
    const auto& [name, value] = settings.properties.emplace_back(property.key, property.AsText());
    std::array<char, 512> problem{};
    if (rd_kafka_conf_set(trial.get(), name.c_str(), value.c_str(), problem.data(),
                          problem.size()) != RD_KAFKA_CONF_OK) {
      property.Fail(settings.Redact(problem.data()));
    }
  }
  return settings;
}

std::string_view ClientSettings::Get(std::string_view name, std::string_view otherwise) const {
  const auto found = std::ranges::find(properties, name, &Properties::value_type::first);
  return found == properties.end() ? otherwise : std::string_view(found->second);
}

std::string ClientSettings::Redact(std::string text) const {
  for (const auto& [name, value] : properties) {
    if (IsSecret(name) && !value.empty()) absl::StrReplaceAll({{value, kMask}}, &text);
  }
  return text;
}

const std::string& AsTopic(const Setting& setting) {
  const std::string& name = setting.AsText();
  const auto allowed = [](unsigned char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
  };
  if (name.empty() || name.size() > kMaxTopicLength || !std::ranges::all_of(name, allowed)) {
    setting.Fail(fmt::format(
        "a topic's name is 1 to {} letters, digits, '.', '_' and '-', which '{}' is not",
        kMaxTopicLength, name));
  }
  return name;
}

}  // namespace weir::operators::kafka
