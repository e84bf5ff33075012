openapi: 3.1.0
info:
  title: Podline
  version: "1"
  description: >-
    Timelines, findings and incidents. A later Podline may add parameters and members, and removes none.
    Where sign-in is on, send a Kubernetes bearer token; what its user may not see is not found.
servers:
  - url: ../..
security: [{}, {token: []}]
paths:
  /api/v1/timeline:
    get:
      operationId: getTimeline
      summary: The timeline of pods, workloads, Services or nodes, or else of a whole namespace
      description: With no range it holds all that is kept. JSON is streamed, however large.
      parameters:
        - {name: namespace, in: query, description: Required unless only nodes are named., schema: {type: string}}
        - {name: pod, in: query, description: Every pod that has had this name., schema: &names {type: array, items: {type: string}}}
        - {name: uid, in: query, description: One pod of that name., schema: {type: string}}
        - {name: workload, in: query, description: NAME or KIND/NAME., schema: *names}
        - {name: service, in: query, schema: *names}
        - {name: node, in: query, schema: *names}
        - {name: object, in: query, description: "KIND/NAME of any other kind. For one without a namespace, give namespace=-.", schema: *names}
        - &cluster {$ref: "#/components/parameters/cluster"}
        - &from {$ref: "#/components/parameters/from"}
        - &to {$ref: "#/components/parameters/to"}
        - &tz {$ref: "#/components/parameters/tz"}
        - &format {$ref: "#/components/parameters/format"}
        - &observations {$ref: "#/components/parameters/observations"}
        - &logs {$ref: "#/components/parameters/logs"}
        - &redact {$ref: "#/components/parameters/redact"}
        - &download {$ref: "#/components/parameters/download"}
      responses:
        "200": {$ref: "#/components/responses/Document"}
        default: &problem {$ref: "#/components/responses/Problem"}
  /api/v1/pods:
    get:
      operationId: listPods
      summary: Pods, deleted ones included, the most troubled first
      parameters: &filter
        - {name: q, in: query, description: Words of a name or an event; the last may be unfinished., schema: {type: string}}
        - {name: namespace, in: query, schema: {type: string}}
        - {name: node, in: query, schema: {type: string}}
        - {name: workload, in: query, description: NAME or KIND/NAME., schema: {type: string}}
        - {name: status, in: query, description: "Of pods: what kubectl would show, or Deleted.", schema: {type: string}}
        - {name: selector, in: query, description: A label selector., schema: {type: string}}
        - {name: code, in: query, description: A finding's code., schema: {type: string}}
        - {name: severity, in: query, description: The least to show., schema: {type: string, enum: [info, warning, critical]}}
        - *cluster
        - *from
        - *to
        - *tz
        - &offset {$ref: "#/components/parameters/offset"}
        - &limit {$ref: "#/components/parameters/limit"}
      responses:
        "200": {description: One page., content: {application/json: {schema: {$ref: "#/components/schemas/PodList"}}}}
        default: *problem
  /api/v1/findings:
    get:
      operationId: listFindings
      summary: Findings, the worst and then the latest first
      parameters: *filter
      responses:
        "200": {description: One page., content: {application/json: {schema: {$ref: "#/components/schemas/FindingList"}}}}
        default: *problem
  /api/v1/stories:
    get:
      operationId: listStories
      summary: The overview's rows, in its order
      parameters: *filter
      responses:
        "200": {description: One page., content: {application/json: {schema: {$ref: "#/components/schemas/RowList"}}}}
        default: *problem
  /api/v1/tuning:
    get:
      operationId: getTuning
      summary: A workload's margins, recommended probe settings, and a replay of its history under others
      parameters:
        - {name: namespace, in: query, required: true, schema: {type: string}}
        - {name: workload, in: query, required: true, description: NAME or KIND/NAME., schema: {type: string}}
        - {name: set, in: query, description: "A setting to try: [CONTAINER:]PROBE.FIELD=VALUE, or PROBE=none.", schema: *names}
        - *cluster
      responses:
        "200": {description: The report., content: {application/json: {schema: {$ref: "#/components/schemas/TuningReport"}}}}
        default: *problem
  /api/v1/status:
    get:
      operationId: getStatus
      summary: What is being recorded, and how well
      responses:
        "200": {description: The status., content: {application/json: {schema: {$ref: "#/components/schemas/ListedStatus"}}}}
        default: *problem
  /api/v1/incidents:
    get:
      operationId: listIncidents
      summary: Incidents, the newest first
      parameters: [*offset, *limit]
      responses:
        "200": {description: One page., content: {application/json: {schema: {$ref: "#/components/schemas/IncidentList"}}}}
        default: *problem
    post:
      operationId: saveIncident
      summary: Freeze a timeline
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewIncident"}}}}
      responses:
        "201": {description: It is saved., content: {application/json: {schema: {$ref: "#/components/schemas/SavedIncident"}}}}
        default: *problem
  /api/v1/incidents/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getIncident
      summary: The frozen document
      description: >-
        With no parameters it is the same, byte for byte, as when it was saved. Otherwise it also has the incident's title and note.
        A range outside the incident's own is refused. A deleted incident answers 410.
      parameters:
        - {name: again, in: query, description: Apply today's rules to its observations., schema: {type: boolean}}
        - *from
        - *to
        - *tz
        - *format
        - *observations
        - *logs
        - *redact
        - *download
      responses:
        "200": {$ref: "#/components/responses/Document"}
        default: *problem
    patch:
      operationId: retitleIncident
      summary: Change its title and note
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/IncidentChange"}}}}
      responses:
        "200": {description: It is changed., content: {application/json: {schema: {$ref: "#/components/schemas/ListedIncident"}}}}
        default: *problem
    delete:
      operationId: deleteIncident
      summary: Delete it
      responses:
        "204": {description: It is deleted.}
        default: *problem
  /api/v1/openapi.json:
    get:
      operationId: getOpenAPI
      summary: This description
      responses:
        "200": {description: OpenAPI 3.1., content: {application/json: {schema: {type: object}}}}
  /api/v1/timeline.schema.json:
    get:
      operationId: getTimelineSchema
      summary: The JSON Schema of podline.timeline/v1
      responses:
        "200": {description: JSON Schema 2020-12., content: {application/json: {schema: {type: object}}}}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    cluster: {name: cluster, in: query, description: The cluster's name; by default any., schema: {type: string}}
    from: {name: from, in: query, description: "RFC 3339, or a time as people type it, such as now-1h.", schema: {type: string}}
    to: {name: to, in: query, description: Like from., schema: {type: string}}
    tz: {name: tz, in: query, description: "The zone of times that name no offset, and of those in HTML, SVG and Markdown.", schema: {type: string, default: UTC}}
    format: {name: format, in: query, schema: {type: string, enum: [json, html, svg, markdown], default: json}}
    observations: {name: observations, in: query, description: Add the observations that an import reads., schema: {type: boolean}}
    logs: {name: logs, in: query, description: Add captured logs., schema: {type: boolean}}
    redact: {name: redact, in: query, description: "Replace names with stand-ins, and leave out free text.", schema: {type: boolean}}
    download: {name: download, in: query, description: Send it as a file to save., schema: {type: boolean}}
    offset: {name: offset, in: query, schema: {type: integer, minimum: 0}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000}}
  responses:
    Document:
      description: The timeline document, or an export of it.
      content:
        application/json: {schema: {$ref: "#/components/schemas/Document"}}
        text/html: {schema: {type: string}}
        image/svg+xml: {schema: {type: string}}
        text/markdown: {schema: {type: string}}
    Problem:
      description: >-
        400 for a bad field, 401 with no sign-in, 403, 404, 409 for a stale edit, 410 for a deleted incident, 413 past a limit,
        or 503 with Retry-After while Podline is busy.
      content:
        application/json: {schema: {$ref: "#/components/schemas/Problem"}}
