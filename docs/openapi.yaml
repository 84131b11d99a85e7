# tests/e2e/test_openapi.py holds this file to the server.
openapi: 3.1.0
info:
  title: Weir's REST API
  version: 0.1.0
  description: Flink's routes and fields, and a few more. Times are in ms and sizes in bytes;
    -1 is a time that has not come. A cluster may ask for a bearer token or a client certificate.
security: [{}, {token: []}]
servers:
- {url: 'http://localhost:8081'}
- {url: 'http://localhost:8081/v1'}
paths:
  /overview:
    get:
      operationId: getOverview
      summary: Slots, jobs and versions
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Overview'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /config:
    get:
      operationId: getDashboard
      summary: What Flink's front end asks about the server
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Dashboard'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /taskmanagers:
    get:
      operationId: listTaskManagers
      summary: The registered TaskManagers
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [taskmanagers]
                properties:
                  taskmanagers: {type: array, items: {$ref: '#/components/schemas/TaskManager'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobmanager/config:
    get:
      operationId: getClusterConfig
      summary: The cluster's settings, with secrets masked
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [key, value]
                  properties:
                    key: {type: string}
                    value: {type: string}
        4XX: {$ref: '#/components/responses/Refused'}
  /libraries/{sha256}:
    get:
      operationId: getLibrary
      summary: Whether a library has been uploaded
      parameters:
      - {$ref: '#/components/parameters/sha256'}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Library'}}
        4XX: {$ref: '#/components/responses/Refused'}
    put:
      operationId: uploadLibrary
      summary: Upload a library, for a descriptor to name by its SHA-256
      parameters:
      - {$ref: '#/components/parameters/sha256'}
      requestBody:
        required: true
        content:
          application/octet-stream: {}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Library'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs:
    get:
      operationId: listJobs
      summary: Every job that has not ended, and the last 200 that have
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [jobs]
                properties:
                  jobs:
                    type: array
                    items:
                      type: object
                      required: [id, status]
                      properties:
                        id: {$ref: '#/components/schemas/Id'}
                        status: {$ref: '#/components/schemas/JobStatus'}
        4XX: {$ref: '#/components/responses/Refused'}
    post:
      operationId: submitJob
      summary: Submit a job descriptor
      parameters:
      - {$ref: '#/components/parameters/jobid'}
      - {$ref: '#/components/parameters/attach'}
      requestBody:
        required: true
        description: See jobs.md.
        content:
          application/yaml: {schema: {type: object}}
          application/json: {schema: {type: object}}
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                type: object
                required: [jobid, warnings]
                properties:
                  jobid: {$ref: '#/components/schemas/Id'}
                  warnings: {type: array, items: {type: string}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/overview:
    get:
      operationId: listJobOverviews
      summary: The same jobs, with times and task counts
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [jobs]
                properties:
                  jobs: {type: array, items: {$ref: '#/components/schemas/JobOverview'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}:
    get:
      operationId: getJob
      summary: A job's state and vertices
      parameters:
      - {$ref: '#/components/parameters/job'}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Job'}}
        4XX: {$ref: '#/components/responses/Refused'}
    patch:
      operationId: cancelJob
      summary: Cancel the job
      parameters:
      - {$ref: '#/components/parameters/job'}
      - {$ref: '#/components/parameters/mode'}
      responses:
        '202':
          description: Accepted
          content:
            application/json: {schema: {$ref: '#/components/schemas/Empty'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/status:
    get:
      operationId: getJobStatus
      summary: Its state alone
      parameters:
      - {$ref: '#/components/parameters/job'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [status]
                properties:
                  status: {$ref: '#/components/schemas/JobStatus'}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/plan:
    get:
      operationId: getPlan
      summary: Its vertices and edges
      parameters:
      - {$ref: '#/components/parameters/job'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [plan]
                properties:
                  plan: {$ref: '#/components/schemas/Plan'}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/config:
    get:
      operationId: getJobConfig
      summary: Its settings, with secrets masked
      parameters:
      - {$ref: '#/components/parameters/job'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [jid, name, execution-config]
                properties:
                  jid: {$ref: '#/components/schemas/Id'}
                  name: {type: string}
                  execution-config:
                    type: object
                    required: [user-config]
                    properties:
                      user-config: {type: object, additionalProperties: {type: string}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/load:
    get:
      operationId: getLoad
      summary: The load of every subtask
      parameters:
      - {$ref: '#/components/parameters/job'}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Load'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/exceptions:
    get:
      operationId: getExceptions
      summary: One root cause for each failed attempt, newest first
      parameters:
      - {$ref: '#/components/parameters/job'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [exceptionHistory]
                properties:
                  exceptionHistory:
                    type: object
                    required: [entries, truncated]
                    properties:
                      entries: {type: array, items: {$ref: '#/components/schemas/Exception'}}
                      truncated: {type: boolean}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/accumulators:
    get:
      operationId: getAccumulators
      summary: Sums over the current attempt's subtasks
      parameters:
      - {$ref: '#/components/parameters/job'}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Accumulators'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/metrics:
    get:
      operationId: getJobMetrics
      summary: The job's metrics
      parameters:
      - {$ref: '#/components/parameters/job'}
      - {$ref: '#/components/parameters/get'}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Metrics'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/output:
    get:
      operationId: getOutput
      summary: What an attached job has printed
      parameters:
      - {$ref: '#/components/parameters/job'}
      - {$ref: '#/components/parameters/from'}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [lines, next]
                properties:
                  lines: {type: string}
                  next: {type: integer}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/resource-requirements:
    get:
      operationId: getRequirements
      summary: The parallelism of each vertex
      parameters:
      - {$ref: '#/components/parameters/job'}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Requirements'}}
        4XX: {$ref: '#/components/responses/Refused'}
    put:
      operationId: setRequirements
      summary: Rescale single vertices
      parameters:
      - {$ref: '#/components/parameters/job'}
      requestBody:
        content:
          application/json: {schema: {$ref: '#/components/schemas/Requirements'}}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Empty'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/parallelism:
    put:
      operationId: setParallelism
      summary: Restart from a new checkpoint at another default parallelism
      parameters:
      - {$ref: '#/components/parameters/job'}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [parallelism]
              properties:
                parallelism: {type: integer}
      responses:
        '202':
          description: Accepted
          content:
            application/json: {schema: {$ref: '#/components/schemas/Empty'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/checkpoints:
    get:
      operationId: getCheckpoints
      summary: Checkpoint counts, summary and history
      parameters:
      - {$ref: '#/components/parameters/job'}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Checkpoints'}}
        4XX: {$ref: '#/components/responses/Refused'}
    post:
      operationId: triggerCheckpoint
      summary: Take a checkpoint
      parameters:
      - {$ref: '#/components/parameters/job'}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                checkpointType: {enum: [CONFIGURED, FULL, null]}
                triggerId:
                  anyOf:
                  - {$ref: '#/components/schemas/Id'}
                  - {type: 'null'}
      responses:
        '202':
          description: Accepted
          content:
            application/json: {schema: {$ref: '#/components/schemas/Trigger'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/checkpoints/config:
    get:
      operationId: getCheckpointConfig
      summary: The checkpoint settings in force
      parameters:
      - {$ref: '#/components/parameters/job'}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/CheckpointConfig'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/checkpoints/{trigger}:
    get:
      operationId: pollCheckpoint
      summary: The result of a checkpoint that was asked for
      parameters:
      - {$ref: '#/components/parameters/job'}
      - {$ref: '#/components/parameters/trigger'}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Operation'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/checkpoints/details/{checkpoint}:
    get:
      operationId: getCheckpoint
      summary: One checkpoint, by vertex
      parameters:
      - {$ref: '#/components/parameters/job'}
      - {$ref: '#/components/parameters/checkpoint'}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Checkpoint'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/checkpoints/details/{checkpoint}/subtasks/{vertex}:
    get:
      operationId: getVertexCheckpoint
      summary: One checkpoint in one vertex's subtasks
      parameters:
      - {$ref: '#/components/parameters/job'}
      - {$ref: '#/components/parameters/checkpoint'}
      - {$ref: '#/components/parameters/vertex'}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/VertexCheckpoint'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/checkpoints/details/{checkpoint}/diagnosis:
    get:
      operationId: getDiagnosis
      summary: Where a checkpoint spent its time, and what to try
      parameters:
      - {$ref: '#/components/parameters/job'}
      - {$ref: '#/components/parameters/checkpoint'}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Diagnosis'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/savepoints:
    post:
      operationId: triggerSavepoint
      summary: Take a savepoint
      parameters:
      - {$ref: '#/components/parameters/job'}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                target-directory: {type: [string, 'null']}
                cancel-job: {type: [boolean, 'null']}
                formatType: {enum: [CANONICAL, NATIVE, null]}
                triggerId:
                  anyOf:
                  - {$ref: '#/components/schemas/Id'}
                  - {type: 'null'}
      responses:
        '202':
          description: Accepted
          content:
            application/json: {schema: {$ref: '#/components/schemas/Trigger'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/stop:
    post:
      operationId: stopJob
      summary: Take a savepoint, commit it and finish the job
      parameters:
      - {$ref: '#/components/parameters/job'}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                targetDirectory: {type: [string, 'null']}
                drain: {type: [boolean, 'null']}
                formatType: {enum: [CANONICAL, NATIVE, null]}
                triggerId:
                  anyOf:
                  - {$ref: '#/components/schemas/Id'}
                  - {type: 'null'}
      responses:
        '202':
          description: Accepted
          content:
            application/json: {schema: {$ref: '#/components/schemas/Trigger'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/savepoints/{trigger}:
    get:
      operationId: pollSavepoint
      summary: The result of a savepoint or a stop
      parameters:
      - {$ref: '#/components/parameters/job'}
      - {$ref: '#/components/parameters/trigger'}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Operation'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /savepoint-disposal:
    post:
      operationId: disposeSavepoint
      summary: Delete a savepoint that no running job needs
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [savepoint-path]
              properties:
                savepoint-path: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Trigger'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /savepoint-disposal/{trigger}:
    get:
      operationId: pollDisposal
      summary: The result of a disposal
      parameters:
      - {$ref: '#/components/parameters/trigger'}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Operation'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/vertices/{vertex}:
    get:
      operationId: getVertex
      summary: A vertex's subtasks
      parameters:
      - {$ref: '#/components/parameters/job'}
      - {$ref: '#/components/parameters/vertex'}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Vertex'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/vertices/{vertex}/backpressure:
    get:
      operationId: getBackpressure
      summary: How its subtasks spend their time
      parameters:
      - {$ref: '#/components/parameters/job'}
      - {$ref: '#/components/parameters/vertex'}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Backpressure'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/vertices/{vertex}/watermarks:
    get:
      operationId: getWatermarks
      summary: Its subtasks' watermarks
      parameters:
      - {$ref: '#/components/parameters/job'}
      - {$ref: '#/components/parameters/vertex'}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Metrics'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/vertices/{vertex}/metrics:
    get:
      operationId: getVertexMetrics
      summary: Its subtasks' metrics, each with the subtask's index before its name
      parameters:
      - {$ref: '#/components/parameters/job'}
      - {$ref: '#/components/parameters/vertex'}
      - {$ref: '#/components/parameters/get'}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/Metrics'}}
        4XX: {$ref: '#/components/responses/Refused'}
  /jobs/{job}/vertices/{vertex}/subtasks/metrics:
    get:
      operationId: getAggregatedMetrics
      summary: The same metrics, over all subtasks
      parameters:
      - {$ref: '#/components/parameters/job'}
      - {$ref: '#/components/parameters/vertex'}
      - {$ref: '#/components/parameters/get'}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {$ref: '#/components/schemas/AggregatedMetrics'}}
        4XX: {$ref: '#/components/responses/Refused'}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    sha256:
      name: sha256
      in: path
      required: true
      description: The SHA-256 of a library's content.
      schema: {type: string, pattern: '^[0-9a-fA-F]{64}$'}
    job:
      name: job
      in: path
      required: true
      description: A job's id.
      schema: {$ref: '#/components/schemas/Id'}
    vertex:
      name: vertex
      in: path
      required: true
      description: A vertex's id.
      schema: {$ref: '#/components/schemas/Id'}
    checkpoint:
      name: checkpoint
      in: path
      required: true
      description: A checkpoint's id.
      schema: {type: integer}
    trigger:
      name: trigger
      in: path
      required: true
      description: The request-id that the POST answered.
      schema: {$ref: '#/components/schemas/Id'}
    get:
      name: get
      in: query
      description: The metrics to read, separated by commas. Without it, only names are listed.
      schema: {type: string}
    from:
      name: from
      in: query
      description: The last answer's next, or 0. It acknowledges all that is before.
      schema: {type: integer}
    mode:
      name: mode
      in: query
      description: The only mode.
      schema: {enum: [cancel]}
    jobid:
      name: jobid
      in: query
      description: With an id of your choice, a retry starts no second job.
      schema: {$ref: '#/components/schemas/Id'}
    attach:
      name: attach
      in: query
      description: Relay what the job prints.
      schema: {type: boolean}
  responses:
    Refused:
      description: 400 for bad input, 403 for a change asked by a page of another origin, 404
        for an unknown route or id, 409 if the cluster cannot do it, and 413 for a body over
        32 MiB.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Errors'}}
  schemas:
    Library:
      type: object
      required: [sha256, size]
      properties:
        sha256: {type: string}
        size: {type: integer}
    Id: {type: string, pattern: '^[0-9a-f]{32}$'}
    Errors:
      type: object
      required: [errors]
      properties:
        errors: {type: array, items: {type: string}}
    Empty:
      type: object
      maxProperties: 0
    JobStatus:
      enum: [CREATED, RUNNING, RESTARTING, CANCELLING, FAILING, FINISHED, CANCELED, FAILED]
    TaskStatus:
      enum: [SCHEDULED, INITIALIZING, RUNNING, FINISHED, CANCELING, CANCELED, FAILED]
    Overview:
      type: object
      required: [taskmanagers, slots-total, slots-available, jobs-running, jobs-finished, jobs-cancelled,
        jobs-failed, flink-version, flink-commit, weir-version]
      properties:
        taskmanagers: {type: integer}
        slots-total: {type: integer}
        slots-available: {type: integer}
        jobs-running: {type: integer}
        jobs-finished: {type: integer}
        jobs-cancelled: {type: integer}
        jobs-failed: {type: integer}
        flink-version: {type: string}
        flink-commit: {type: string}
        weir-version: {type: string}
    Dashboard:
      type: object
      required: [refresh-interval, timezone-name, timezone-offset, flink-version, flink-revision,
        features]
      properties:
        refresh-interval: {type: integer}
        timezone-name: {type: string}
        timezone-offset: {type: integer}
        flink-version: {type: string}
        flink-revision: {type: string}
        features: {type: object, additionalProperties: {type: boolean}}
    Resources:
      type: object
      description: Memory is in MiB.
      required: [cpuCores, taskHeapMemory, taskOffHeapMemory, managedMemory, networkMemory,
        extendedResources]
      properties:
        cpuCores: {type: number}
        taskHeapMemory: {type: integer}
        taskOffHeapMemory: {type: integer}
        managedMemory: {type: integer}
        networkMemory: {type: integer}
        extendedResources: {$ref: '#/components/schemas/Empty'}
    TaskManager:
      type: object
      description: As in Flink, timeSinceLastHeartbeat is an epoch time.
      required: [id, path, dataPort, jmxPort, timeSinceLastHeartbeat, slotsNumber, freeSlots,
        totalResource, freeResource, memoryConfiguration, hardware]
      properties:
        id: {type: string}
        path: {type: string}
        dataPort: {type: integer}
        jmxPort: {type: integer}
        timeSinceLastHeartbeat: {type: integer}
        slotsNumber: {type: integer}
        freeSlots: {type: integer}
        totalResource: {$ref: '#/components/schemas/Resources'}
        freeResource: {$ref: '#/components/schemas/Resources'}
        memoryConfiguration: {type: object, additionalProperties: {type: integer}}
        hardware:
          type: object
          required: [cpuCores, physicalMemory, freeMemory, managedMemory]
          properties:
            cpuCores: {type: integer}
            physicalMemory: {type: integer}
            freeMemory: {type: integer}
            managedMemory: {type: integer}
    JobOverview:
      type: object
      required: [jid, name, state, pending-operators, start-time, end-time, duration, last-modification,
        tasks]
      properties:
        jid: {$ref: '#/components/schemas/Id'}
        name: {type: string}
        state: {$ref: '#/components/schemas/JobStatus'}
        pending-operators: {type: integer}
        start-time: {type: integer}
        end-time: {type: integer}
        duration: {type: integer}
        last-modification: {type: integer}
        tasks: {type: object, additionalProperties: {type: integer}}
    Traffic:
      type: object
      required: [read-bytes, read-bytes-complete, write-bytes, write-bytes-complete, read-records,
        read-records-complete, write-records, write-records-complete, accumulated-backpressured-time,
        accumulated-idle-time, accumulated-busy-time]
      properties:
        read-bytes: {type: integer}
        read-bytes-complete: {type: boolean}
        write-bytes: {type: integer}
        write-bytes-complete: {type: boolean}
        read-records: {type: integer}
        read-records-complete: {type: boolean}
        write-records: {type: integer}
        write-records-complete: {type: boolean}
        accumulated-backpressured-time: {type: integer}
        accumulated-idle-time: {type: integer}
        accumulated-busy-time: {type: integer}
    Job:
      type: object
      required: [jid, name, state, pending-operators, start-time, end-time, duration, isStoppable,
        job-type, maxParallelism, parallelism, waiting, rescaling, now, timestamps, plan,
        status-counts, vertices]
      properties:
        jid: {$ref: '#/components/schemas/Id'}
        name: {type: string}
        state: {$ref: '#/components/schemas/JobStatus'}
        pending-operators: {type: integer}
        start-time: {type: integer}
        end-time: {type: integer}
        duration: {type: integer}
        isStoppable: {type: boolean}
        job-type: {enum: [STREAMING]}
        maxParallelism: {type: integer}
        parallelism: {type: integer}
        waiting: {type: string}
        rescaling: {type: boolean}
        now: {type: integer}
        timestamps: {type: object, additionalProperties: {type: integer}}
        plan: {$ref: '#/components/schemas/Plan'}
        status-counts: {type: object, additionalProperties: {type: integer}}
        vertices:
          type: array
          items:
            type: object
            required: [id, name, parallelism, maxParallelism, slotSharingGroupId, status, metrics,
              tasks, start-time, end-time, duration]
            properties:
              id: {$ref: '#/components/schemas/Id'}
              name: {type: string}
              parallelism: {type: integer}
              maxParallelism: {type: integer}
              slotSharingGroupId: {$ref: '#/components/schemas/Id'}
              status: {$ref: '#/components/schemas/TaskStatus'}
              metrics: {$ref: '#/components/schemas/Traffic'}
              tasks: {type: object, additionalProperties: {type: integer}}
              start-time: {type: integer}
              end-time: {type: integer}
              duration: {type: integer}
    Plan:
      type: object
      required: [jid, name, type, nodes]
      properties:
        jid: {$ref: '#/components/schemas/Id'}
        name: {type: string}
        type: {enum: [STREAMING]}
        nodes:
          type: array
          items:
            type: object
            required: [id, parallelism, description, operator, operator_strategy, optimizer_properties]
            properties:
              id: {$ref: '#/components/schemas/Id'}
              parallelism: {type: integer}
              description: {type: string}
              operator: {type: string}
              operator_strategy: {type: string}
              optimizer_properties: {$ref: '#/components/schemas/Empty'}
              inputs: {type: array, items: {$ref: '#/components/schemas/Edge'}}
    Edge:
      type: object
      required: [num, id, exchange, ship_strategy]
      properties:
        num: {type: integer}
        id: {$ref: '#/components/schemas/Id'}
        exchange: {type: string}
        ship_strategy: {enum: [FORWARD, HASH, REBALANCE, RESCALE, BROADCAST]}
    Exception:
      type: object
      description: The root cause of one failed attempt.
      required: [exceptionName, stacktrace, timestamp, failureLabels, concurrentExceptions]
      properties:
        exceptionName: {enum: [Error, TaskManagerLost, PermanentError]}
        stacktrace: {type: string}
        timestamp: {type: integer}
        failureLabels: {$ref: '#/components/schemas/Empty'}
        concurrentExceptions: {type: array, items: {type: object}}
        taskName: {type: string}
        taskManagerId: {type: string}
        endpoint: {type: string}
    Accumulators:
      type: object
      required: [job-accumulators, serialized-user-task-accumulators, user-task-accumulators]
      properties:
        job-accumulators: {type: array, items: {type: object}}
        serialized-user-task-accumulators: {$ref: '#/components/schemas/Empty'}
        user-task-accumulators:
          type: array
          items:
            type: object
            required: [name, type, value]
            properties:
              name: {type: string}
              type: {type: string}
              value: {type: string}
    Metrics:
      type: array
      items:
        type: object
        required: [id]
        properties:
          id: {type: string}
          value: {type: string}
    AggregatedMetrics:
      type: array
      items:
        type: object
        required: [id]
        properties:
          id: {type: string}
          min: {type: number}
          max: {type: number}
          avg: {type: number}
          sum: {type: number}
          skew: {type: number}
    Requirements:
      description: By vertex id. A vertex runs at its upper bound.
      type: object
      additionalProperties:
        type: object
        required: [parallelism]
        properties:
          parallelism:
            type: object
            required: [upperBound]
            properties:
              lowerBound: {type: integer}
              upperBound: {type: integer}
    Load:
      description: By vertex id, then subtask. Time is in fractions and rates are rows a second.
      type: object
      additionalProperties:
        type: array
        items:
          type: object
          required: [taskmanager, busy, backpressured, rows, rate_in, rate_out, watermark]
          properties:
            taskmanager: {type: string}
            busy: {type: number}
            backpressured: {type: number}
            rows: {type: integer}
            rate_in: {type: number}
            rate_out: {type: number}
            watermark: {type: [integer, 'null']}
    Percentile:
      anyOf:
      - {type: number}
      - {const: NaN}
    Summary:
      type: object
      required: [min, max, avg, p50, p90, p95, p99, p999]
      properties:
        min: {type: integer}
        max: {type: integer}
        avg: {type: integer}
        p50: {$ref: '#/components/schemas/Percentile'}
        p90: {$ref: '#/components/schemas/Percentile'}
        p95: {$ref: '#/components/schemas/Percentile'}
        p99: {$ref: '#/components/schemas/Percentile'}
        p999: {$ref: '#/components/schemas/Percentile'}
    CheckpointTotals:
      type: object
      required: [id, status, latest_ack_timestamp, checkpointed_size, state_size, end_to_end_duration,
        alignment_buffered, processed_data, persisted_data, num_subtasks, num_acknowledged_subtasks]
      properties:
        id: {type: integer}
        status: {enum: [IN_PROGRESS, COMPLETED, FAILED]}
        latest_ack_timestamp: {type: integer}
        checkpointed_size: {type: integer}
        state_size: {type: integer}
        end_to_end_duration: {type: integer}
        alignment_buffered: {type: integer}
        processed_data: {type: integer}
        persisted_data: {type: integer}
        num_subtasks: {type: integer}
        num_acknowledged_subtasks: {type: integer}
    Checkpoint:
      type: object
      description: checkpointed_size is what it wrote, and state_size what a restore reads.
      required: [id, status, latest_ack_timestamp, checkpointed_size, state_size, end_to_end_duration,
        alignment_buffered, processed_data, persisted_data, num_subtasks, num_acknowledged_subtasks,
        className, is_savepoint, savepointFormat, trigger_timestamp, checkpoint_type, tasks]
      properties:
        id: {type: integer}
        status: {enum: [IN_PROGRESS, COMPLETED, FAILED]}
        latest_ack_timestamp: {type: integer}
        checkpointed_size: {type: integer}
        state_size: {type: integer}
        end_to_end_duration: {type: integer}
        alignment_buffered: {type: integer}
        processed_data: {type: integer}
        persisted_data: {type: integer}
        num_subtasks: {type: integer}
        num_acknowledged_subtasks: {type: integer}
        className: {enum: [in_progress, completed, failed]}
        is_savepoint: {type: boolean}
        savepointFormat: {enum: [CANONICAL, NATIVE, null]}
        trigger_timestamp: {type: integer}
        checkpoint_type: {enum: [CHECKPOINT, UNALIGNED_CHECKPOINT, SAVEPOINT, SYNC_SAVEPOINT]}
        tasks:
          type: object
          additionalProperties: {$ref: '#/components/schemas/CheckpointTotals'}
        external_path: {type: string}
        discarded: {type: boolean}
        failure_timestamp: {type: integer}
        failure_message: {type: string}
        diagnosis:
          anyOf:
          - {$ref: '#/components/schemas/Verdict'}
          - {type: 'null'}
    Checkpoints:
      type: object
      required: [history, counts, summary, latest]
      properties:
        history: {type: array, items: {$ref: '#/components/schemas/Checkpoint'}}
        counts:
          type: object
          required: [restored, total, in_progress, completed, failed]
          properties:
            restored: {type: integer}
            total: {type: integer}
            in_progress: {type: integer}
            completed: {type: integer}
            failed: {type: integer}
        summary:
          type: object
          required: [checkpointed_size, state_size, end_to_end_duration, alignment_buffered,
            processed_data, persisted_data]
          properties:
            checkpointed_size: {$ref: '#/components/schemas/Summary'}
            state_size: {$ref: '#/components/schemas/Summary'}
            end_to_end_duration: {$ref: '#/components/schemas/Summary'}
            alignment_buffered: {$ref: '#/components/schemas/Summary'}
            processed_data: {$ref: '#/components/schemas/Summary'}
            persisted_data: {$ref: '#/components/schemas/Summary'}
        latest:
          type: object
          required: [completed, savepoint, failed, restored]
          properties:
            completed:
              anyOf:
              - {$ref: '#/components/schemas/Checkpoint'}
              - {type: 'null'}
            savepoint:
              anyOf:
              - {$ref: '#/components/schemas/Checkpoint'}
              - {type: 'null'}
            failed:
              anyOf:
              - {$ref: '#/components/schemas/Checkpoint'}
              - {type: 'null'}
            restored:
              type: [object, 'null']
              required: [id, restore_timestamp, is_savepoint, external_path]
              properties:
                id: {type: integer}
                restore_timestamp: {type: integer}
                is_savepoint: {type: boolean}
                external_path: {type: string}
    CheckpointConfig:
      type: object
      required: [mode, interval, timeout, min_pause, max_concurrent, state_backend, checkpoint_storage,
        unaligned_checkpoints, tolerable_failed_checkpoints, aligned_checkpoint_timeout, checkpoints_after_tasks_finish,
        state_changelog_enabled, changelog_periodic_materialization_interval, changelog_storage,
        externalization]
      properties:
        mode: {enum: [exactly_once, at_least_once]}
        interval: {type: integer}
        timeout: {type: integer}
        min_pause: {type: integer}
        max_concurrent: {type: integer}
        state_backend: {type: string}
        checkpoint_storage: {type: string}
        unaligned_checkpoints: {type: boolean}
        tolerable_failed_checkpoints: {type: integer}
        aligned_checkpoint_timeout: {type: integer}
        checkpoints_after_tasks_finish: {type: boolean}
        state_changelog_enabled: {type: boolean}
        changelog_periodic_materialization_interval: {type: integer}
        changelog_storage: {type: string}
        externalization:
          type: object
          required: [enabled, delete_on_cancellation]
          properties:
            enabled: {type: boolean}
            delete_on_cancellation: {type: boolean}
    SubtaskCheckpoint:
      type: object
      required: [index, className, status]
      properties:
        index: {type: integer}
        className: {enum: [completed, pending]}
        status: {enum: [completed, pending_or_failed]}
        ack_timestamp: {type: integer}
        unaligned_checkpoint: {type: boolean}
        aborted: {type: boolean}
        end_to_end_duration: {type: integer}
        checkpointed_size: {type: integer}
        state_size: {type: integer}
        start_delay: {type: integer}
        checkpoint:
          type: object
          required: [sync, async]
          properties:
            sync: {type: integer}
            async: {type: integer}
        alignment:
          type: object
          required: [buffered, processed, persisted, duration]
          properties:
            buffered: {type: integer}
            processed: {type: integer}
            persisted: {type: integer}
            duration: {type: integer}
    VertexCheckpoint:
      type: object
      required: [id, status, latest_ack_timestamp, checkpointed_size, state_size, end_to_end_duration,
        alignment_buffered, processed_data, persisted_data, num_subtasks, num_acknowledged_subtasks,
        subtasks, summary]
      properties:
        id: {type: integer}
        status: {enum: [IN_PROGRESS, COMPLETED, FAILED]}
        latest_ack_timestamp: {type: integer}
        checkpointed_size: {type: integer}
        state_size: {type: integer}
        end_to_end_duration: {type: integer}
        alignment_buffered: {type: integer}
        processed_data: {type: integer}
        persisted_data: {type: integer}
        num_subtasks: {type: integer}
        num_acknowledged_subtasks: {type: integer}
        subtasks: {type: array, items: {$ref: '#/components/schemas/SubtaskCheckpoint'}}
        summary:
          type: object
          required: [end_to_end_duration, checkpointed_size, state_size, start_delay, checkpoint_duration,
            alignment]
          properties:
            end_to_end_duration: {$ref: '#/components/schemas/Summary'}
            checkpointed_size: {$ref: '#/components/schemas/Summary'}
            state_size: {$ref: '#/components/schemas/Summary'}
            start_delay: {$ref: '#/components/schemas/Summary'}
            checkpoint_duration:
              type: object
              required: [sync, async]
              properties:
                sync: {$ref: '#/components/schemas/Summary'}
                async: {$ref: '#/components/schemas/Summary'}
            alignment:
              type: object
              required: [buffered, processed, persisted, duration]
              properties:
                buffered: {$ref: '#/components/schemas/Summary'}
                processed: {$ref: '#/components/schemas/Summary'}
                persisted: {$ref: '#/components/schemas/Summary'}
                duration: {$ref: '#/components/schemas/Summary'}
    Phase: {enum: [travel, alignment, synchronous, upload, null]}
    Verdict:
      type: object
      required: [id, duration, slow, summary, findings, suggestions, phase, subtask, bottleneck,
        skew]
      properties:
        id: {type: integer}
        duration: {type: number}
        slow: {type: boolean}
        summary: {type: string}
        findings: {type: array, items: {type: string}}
        suggestions:
          type: array
          items:
            type: object
            required: [setting, value, reason]
            properties:
              setting: {type: string}
              value: {type: string}
              reason: {type: string}
        phase: {$ref: '#/components/schemas/Phase'}
        subtask:
          type: [object, 'null']
          required: [vertex, index]
          properties:
            vertex: {$ref: '#/components/schemas/Id'}
            index: {type: integer}
        bottleneck:
          type: [object, 'null']
          required: [vertex, index, operator, busy]
          properties:
            vertex: {$ref: '#/components/schemas/Id'}
            index: {type: integer}
            operator: {type: string}
            busy: {type: number}
        skew:
          type: [object, 'null']
          required: [vertex, index, share, keyed]
          properties:
            vertex: {$ref: '#/components/schemas/Id'}
            index: {type: integer}
            share: {type: number}
            keyed: {type: boolean}
    Diagnosis:
      type: object
      required: [id, duration, slow, summary, findings, suggestions, phase, subtask, bottleneck,
        skew, vertices]
      properties:
        id: {type: integer}
        duration: {type: number}
        slow: {type: boolean}
        summary: {type: string}
        findings: {type: array, items: {type: string}}
        suggestions:
          type: array
          items:
            type: object
            required: [setting, value, reason]
            properties:
              setting: {type: string}
              value: {type: string}
              reason: {type: string}
        phase: {$ref: '#/components/schemas/Phase'}
        subtask:
          type: [object, 'null']
          required: [vertex, index]
          properties:
            vertex: {$ref: '#/components/schemas/Id'}
            index: {type: integer}
        bottleneck:
          type: [object, 'null']
          required: [vertex, index, operator, busy]
          properties:
            vertex: {$ref: '#/components/schemas/Id'}
            index: {type: integer}
            operator: {type: string}
            busy: {type: number}
        skew:
          type: [object, 'null']
          required: [vertex, index, share, keyed]
          properties:
            vertex: {$ref: '#/components/schemas/Id'}
            index: {type: integer}
            share: {type: number}
            keyed: {type: boolean}
        vertices:
          type: array
          items:
            type: object
            required: [id, name, subtasks]
            properties:
              id: {$ref: '#/components/schemas/Id'}
              name: {type: string}
              subtasks:
                type: array
                items:
                  type: object
                  required: [pending, travel, alignment, chain, synchronous, upload, checkpointed_size]
                  properties:
                    pending: {$ref: '#/components/schemas/Phase'}
                    travel: {type: number}
                    alignment: {type: number}
                    chain: {type: number}
                    synchronous: {type: number}
                    upload: {type: number}
                    checkpointed_size: {type: integer}
    Spread:
      type: object
      required: [min, max, avg, sum, p25, median, p75, p95]
      properties:
        min: {type: integer}
        max: {type: integer}
        avg: {type: integer}
        sum: {type: integer}
        p25: {type: integer}
        median: {type: integer}
        p75: {type: integer}
        p95: {type: integer}
    Vertex:
      type: object
      required: [id, name, parallelism, maxParallelism, now, subtasks, aggregated]
      properties:
        id: {$ref: '#/components/schemas/Id'}
        name: {type: string}
        parallelism: {type: integer}
        maxParallelism: {type: integer}
        now: {type: integer}
        subtasks:
          type: array
          items:
            type: object
            required: [subtask, status, attempt, start_time, metrics, status-duration, start-time,
              end-time, duration, taskmanager-id, endpoint]
            properties:
              subtask: {type: integer}
              status: {$ref: '#/components/schemas/TaskStatus'}
              attempt: {type: integer}
              start_time: {type: integer}
              metrics: {$ref: '#/components/schemas/Traffic'}
              status-duration: {type: object, additionalProperties: {type: integer}}
              start-time: {type: integer}
              end-time: {type: integer}
              duration: {type: integer}
              taskmanager-id: {type: string}
              endpoint: {type: string}
        aggregated:
          type: object
          required: [metrics, status-duration]
          properties:
            metrics:
              type: object
              additionalProperties: {$ref: '#/components/schemas/Spread'}
            status-duration:
              type: object
              additionalProperties: {$ref: '#/components/schemas/Spread'}
    Backpressure:
      type: object
      required: [status, end-timestamp, backpressureLevel, backpressure-level, subtasks]
      properties:
        status: {type: string}
        end-timestamp: {type: integer}
        backpressureLevel: {enum: [ok, low, high]}
        backpressure-level: {enum: [ok, low, high]}
        subtasks:
          type: array
          items:
            type: object
            required: [subtask, ratio, idleRatio, busyRatio, backpressureLevel, backpressure-level]
            properties:
              subtask: {type: integer}
              ratio: {type: number}
              idleRatio: {type: number}
              busyRatio: {type: number}
              backpressureLevel: {enum: [ok, low, high]}
              backpressure-level: {enum: [ok, low, high]}
    Trigger:
      type: object
      required: [request-id]
      properties:
        request-id: {$ref: '#/components/schemas/Id'}
    Cause:
      type: object
      description: stack-trace holds the reason.
      required: [class, stack-trace, serialized-throwable]
      properties:
        class: {type: string}
        stack-trace: {type: string}
        serialized-throwable: {type: string}
    Operation:
      type: object
      required: [status, operation]
      properties:
        status:
          type: object
          required: [id]
          properties:
            id: {enum: [IN_PROGRESS, COMPLETED]}
        operation:
          type: [object, 'null']
          properties:
            checkpointId: {type: integer}
            location: {type: string}
            failure-cause: {$ref: '#/components/schemas/Cause'}
            failureCause: {$ref: '#/components/schemas/Cause'}
