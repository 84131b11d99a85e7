#pragma once

#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>

#include <memory>

#include "common/security/tls.h"

/// The two ends of the control plane. They are without TLS if `tls` is null, and it outlives them.
/// From the first call on, gRPC's own complaints go to the log.
namespace weir::security {

std::shared_ptr<grpc::ServerCredentials> ControlServerCredentials(const TlsContext* tls);
std::shared_ptr<grpc::ChannelCredentials> ControlClientCredentials(const TlsContext* tls);

}  // namespace weir::security
