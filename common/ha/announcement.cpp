#include "common/ha/announcement.h"

#include <nlohmann/json.hpp>

namespace weir::ha {
namespace {

constexpr int kAnnouncementVersion = 1;

}  // namespace

std::string EncodeLeader(const Leader& leader) {
  const nlohmann::json fields = {
      {"version", kAnnouncementVersion},     {"epoch", leader.epoch},
      {"control_host", leader.control_host}, {"control_port", leader.control_port},
      {"rest_host", leader.rest_host},       {"rest_port", leader.rest_port}};
  return fields.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::optional<Leader> DecodeLeader(const std::string& text) {
  try {
    const auto fields = nlohmann::json::parse(text);
    if (fields.at("version") != kAnnouncementVersion) return std::nullopt;
    Leader leader;
    fields.at("epoch").get_to(leader.epoch);
    fields.at("control_host").get_to(leader.control_host);
    fields.at("control_port").get_to(leader.control_port);
    fields.at("rest_host").get_to(leader.rest_host);
    fields.at("rest_port").get_to(leader.rest_port);
    return leader;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace weir::ha
