#pragma once

#include "client/commands/arguments.h"

/// The commands of `weir`. One that returns has succeeded. UsageError means exit status 2, and any
/// other exception 1.
namespace weir::client {

// cluster_commands.cpp
void StartCluster(const Arguments& arguments);
void StopCluster(const Arguments& arguments);
void ShowCluster(const Arguments& arguments);

// run_command.cpp
void RunJob(const Arguments& arguments);
void CheckJob(const Arguments& arguments);

// job_commands.cpp
void ListJobs(const Arguments& arguments);
void CancelJob(const Arguments& arguments);
void StopJob(const Arguments& arguments);
void TakeSavepoint(const Arguments& arguments);
void TakeCheckpoint(const Arguments& arguments);
void RescaleJob(const Arguments& arguments);
void ShowCheckpoints(const Arguments& arguments);

// state_commands.cpp
void InspectState(const Arguments& arguments);
void VerifyState(const Arguments& arguments);
void DumpState(const Arguments& arguments);
void CollectGarbage(const Arguments& arguments);

// leader_command.cpp
void ShowLeader(const Arguments& arguments);

// health_command.cpp
void ProbeHealth(const Arguments& arguments);

// certificates_command.cpp
void MakeCertificates(const Arguments& arguments);

// config_commands.cpp
void CheckConfig(const Arguments& arguments);
void PrintConfigReference(const Arguments& arguments);

}  // namespace weir::client
