#include "common/daemon/daemon.h"
#include "jobmanager/daemon/server.h"

int main(int argc, char** argv) {
  return weir::RunDaemon(weir::config::DaemonKind::kJobManager, argc, argv,
                         weir::jobmanager::Serve);
}
