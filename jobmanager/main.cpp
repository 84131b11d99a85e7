#include "common/config/daemon.h"
#include "jobmanager/daemon/server.h"

int main(int argc, char** argv) {
  return weir::config::RunDaemon("weir-jobmanager", argc, argv, weir::jobmanager::Serve);
}
