#pragma once

#include <span>
#include <string>

namespace weir::security {

/// All that a cluster needs for TLS, as PEM. The authority's key is not kept, so nothing else can
/// ever be signed in its name.
struct ClusterCertificates {
  /// A key and its own certificate, which is all that the daemons trust among themselves. A client
  /// of REST can therefore not pass for a daemon.
  std::string internal;
  /// The certificate of the authority that signed the next two.
  std::string rest_authority;
  /// Each a key and its certificate.
  std::string rest_server;
  std::string rest_client;
};

/// `hosts` are the names and addresses under which clients reach REST. Throws UsageError for one
/// that is neither.
ClusterCertificates MakeCertificates(std::span<const std::string> hosts, int days);

}  // namespace weir::security
