openapi: 3.1.0
info:
  title: jobctl
  version: "1"
  description: >
    The API of jobctld, on the Unix socket `daemon.sock` and on the dashboard's port. Any argument may
    go in the query or in a JSON body, and an unknown one is refused. Times are seconds since 1970.
    Answers may gain members. api.md says who gets in.
servers:
  - url: http://127.0.0.1:{port}
    variables:
      port: {default: "20000", description: As `jobctl dashboard` prints it}
security:
  - token: []

paths:
  /api/v1/runs:
    get:
      summary: List runs
      description: >
        Without `sort` and `order`, the newest runs, oldest first. With either, the first ones in that
        order.
      parameters:
        - $ref: "#/components/parameters/group"
        - {name: state, in: query, description: States with commas between them, schema: {type: string}}
        - {name: provider, in: query, schema: {type: string}}
        - {name: q, in: query, description: "Words that must all hold: a part of the id, name or group, or a comparison such as lr<0.1", schema: {type: string}}
        - {name: sort, in: query, description: "A member such as duration, or params.NAME or metrics.NAME", schema: {type: string}}
        - {name: order, in: query, schema: {enum: [asc, desc], default: asc}}
        - {name: offset, in: query, schema: {type: integer, minimum: 0}}
        - {name: limit, in: query, schema: {type: integer, minimum: 0, default: 100}}
        - {name: all, in: query, description: No limit, schema: {type: boolean}}
      responses:
        "200":
          description: The runs
          headers:
            jobctl-total: {description: How many match in all, schema: {type: integer}}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/BriefRun"}}}}
        default: &error {$ref: "#/components/responses/Error"}
    post:
      summary: Queue jobs, all or none
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - $ref: "#/components/schemas/Submitter"
                - required: [jobs, cwd]
                  properties:
                    jobs: {type: array, minItems: 1, items: {type: object, description: The keys of a job file}}
                    export: &export {type: boolean, description: Answer with a notebook and queue nothing}
      responses:
        "200":
          description: The new runs
          content: {application/json: {schema: {$ref: "#/components/schemas/Submitted"}}}
        default: *error
  /api/v1/runs/{id}:
    parameters: &run [{$ref: "#/components/parameters/run"}]
    get:
      summary: Show a run
      responses:
        "200":
          description: The run
          content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}
        default: *error
  /api/v1/runs/{id}/fingerprint:
    parameters: *run
    get:
      summary: Where and with what it ran
      responses:
        "200":
          description: The fingerprint
          content: {application/json: {schema: {$ref: "#/components/schemas/Fingerprint"}}}
        default: *error
  /api/v1/runs/{id}/metrics:
    parameters: *run
    get:
      summary: Every point of its metrics
      parameters:
        - &metric_name {name: name, in: query, description: Only this metric, schema: {type: string}}
      responses:
        "200":
          description: Points by metric
          content:
            application/json:
              schema:
                type: object
                additionalProperties:
                  type: array
                  items:
                    required: [step, value, time, attempt]
                    properties:
                      step: &maybe_integer {type: [integer, "null"]}
                      value: {$ref: "#/components/schemas/Value"}
                      time: &number {type: number}
                      attempt: &integer {type: integer}
        default: *error
  /api/v1/runs/{id}/curves:
    parameters: *run
    get:
      summary: Its metrics, thinned for drawing
      parameters:
        - *metric_name
        - {name: x, in: query, description: Time is in seconds since the run first started, schema: {enum: [step, time], default: step}}
        - &points {name: points, in: query, description: About how many to keep, schema: {type: integer, minimum: 2, maximum: 100000, default: 1000}}
        - &from {name: from, in: query, description: The least x, schema: *number}
        - &to {name: to, in: query, description: The greatest x, schema: *number}
      responses: &curves
        "200":
          description: Curves by name
          content:
            application/json:
              schema: {type: object, additionalProperties: {$ref: "#/components/schemas/Curve"}}
        default: *error
  /api/v1/runs/{id}/telemetry:
    parameters: *run
    get:
      summary: The load of its latest attempt by time, such as cpu_cores and gpu0/use_percent
      parameters: [*points, *from, *to]
      responses: *curves
  /api/v1/runs/{id}/log:
    parameters: *run
    get:
      summary: A part of its log
      parameters:
        - &attempt {name: attempt, in: query, description: By default the latest, schema: {type: integer, minimum: 1}}
        - {name: rank, in: query, description: The node, schema: &count {type: integer, minimum: 0}}
        - {name: offset, in: query, description: In bytes, schema: *count}
        - {name: tail, in: query, description: Only the last so many lines, schema: *count}
        - {name: limit, in: query, description: In bytes, schema: {type: integer, minimum: 1}}
        - {name: wait, in: query, description: How long to wait for more, schema: &duration {$ref: "#/components/schemas/Duration"}}
      responses:
        "200":
          description: The bytes
          headers:
            jobctl-run: {description: The run's id, schema: &string {type: string}}
            jobctl-attempt: {schema: *integer}
            jobctl-attempts: {schema: *integer}
            jobctl-offset: {description: Where the bytes begin, schema: *integer}
            jobctl-size: {description: Of the whole log, schema: *integer}
            jobctl-complete: {description: Whether it has stopped growing, schema: &boolean {type: boolean}}
          content: {application/octet-stream: {}}
        default: *error
  /api/v1/runs/{id}/artifacts:
    parameters: *run
    get:
      summary: The files that it wrote
      parameters: [*attempt]
      responses:
        "200":
          description: The files
          content:
            application/json:
              schema:
                required: [run, state, artifacts]
                properties:
                  run: *string
                  state: &state {$ref: "#/components/schemas/State"}
                  artifacts:
                    type: array
                    items:
                      required: [name, path, size, modified_at, executable, link]
                      properties:
                        name: {type: string, description: Where a fetch puts it}
                        path: {type: string, description: For the route `file`}
                        size: *integer
                        modified_at: *number
                        executable: *boolean
                        link: &maybe_string {type: [string, "null"]}
        default: *error
  /api/v1/runs/{id}/file:
    parameters: *run
    get:
      summary: Download an artifact. No link is followed
      parameters:
        - {name: path, in: query, required: true, schema: *string}
        - {name: inline, in: query, description: "Serve a PNG, JPEG, GIF or WebP as that image", schema: *boolean}
        - {name: version, in: query, description: "Ignored; another value makes a browser load the file again", schema: *string}
      responses:
        "200":
          description: The bytes
          content: {application/octet-stream: {}, image/png: {}, image/jpeg: {}, image/gif: {}, image/webp: {}}
        default: *error
  /api/v1/runs/{id}/rerun:
    parameters: *run
    post:
      summary: Run it again from its record
      description: Without `cwd`, in the recorded folder and with the recorded variables.
      requestBody:
        content:
          application/json:
            schema:
              allOf:
                - $ref: "#/components/schemas/Submitter"
                - $ref: "#/components/schemas/Overlay"
                - properties: {export: *export}
      responses:
        "200":
          description: The new run
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Submitted"
                  - required: [drift]
                    properties:
                      drift: &differences {type: array, items: {$ref: "#/components/schemas/Difference"}}
        default: *error
  /api/v1/columns:
    get:
      summary: The names of the params, metrics and groups that runs have
      parameters: [{$ref: "#/components/parameters/group"}]
      responses:
        "200":
          description: The names, sorted. `groups` always has all
          content:
            application/json:
              schema:
                required: [params, metrics, groups]
                properties:
                  params: &strings {type: array, items: *string}
                  metrics: *strings
                  groups: *strings
        default: *error
  /api/v1/upload:
    get:
      summary: How far a submit's upload is
      parameters: [{name: token, in: query, required: true, description: The submit's, schema: *string}]
      responses:
        "200":
          description: Bytes, or null if it is not uploading
          content:
            application/json:
              schema:
                type: [object, "null"]
                properties: {provider: *string, done: *integer, total: *integer}
        default: *error
  /api/v1/import:
    post:
      summary: Make a run of a log or an executed notebook, or runs of a notebook's result file
      requestBody:
        required: true
        content:
          application/json:
            schema:
              required: [file]
              properties:
                file: &file_to_import
                  oneOf:
                    - {type: string, description: An absolute path}
                    - {type: object, required: [name, content], properties: {name: *string, content: *string}}
                worker_files: {type: array, description: The logs of further workers, items: *file_to_import}
                name: *string
                group: *string
                params: {type: object, additionalProperties: *string}
                metrics: {type: object, description: Patterns by name, additionalProperties: *string}
                gpu: {type: string, description: "T4, T4:2 or none"}
                duration: {type: [string, number], description: "Such as 90s or 2h"}
                workers: {type: [integer, string]}
                batch_size: {type: [integer, string]}
                packages: *file_to_import
                fingerprint: *file_to_import
                token: {type: string, description: A request that repeats it gets the first one's run}
      responses:
        "200":
          description: The runs, which end once their logs are read
          content:
            application/json:
              schema: {required: [runs, warnings], properties: {runs: *strings, warnings: *strings}}
        default: *error
  /api/v1/rank:
    get:
      summary: The leaderboard
      parameters:
        - {name: metric, in: query, required: true, schema: *string}
        - {name: goal, in: query, schema: &goal {enum: [max, min]}}
        - {name: reduce, in: query, schema: &reduce {enum: [last, best]}}
        - $ref: "#/components/parameters/group"
        - {name: by, in: query, description: "provider, gpu or a param", schema: *string}
        - {name: limit, in: query, schema: *count}
        - {name: format, in: query, schema: {enum: [json, csv], default: json}}
      responses:
        "200":
          description: Configurations, best first
          content:
            text/csv: {}
            application/json:
              schema:
                required: [metric, goal, reduce, rows, total_rows, unranked, notes]
                properties:
                  metric: *string
                  goal: *goal
                  reduce: *reduce
                  rows: &rank_rows {type: array, items: {$ref: "#/components/schemas/RankRow"}}
                  total_rows: *integer
                  unranked: {type: array, items: {properties: {run: *string, reason: *string}}}
                  notes: *strings
        default: *error
  /api/v1/diff:
    get:
      summary: All that differs between two runs
      parameters:
        - {name: a, in: query, required: true, schema: *string}
        - {name: b, in: query, required: true, schema: *string}
      responses:
        "200":
          description: The differences, and what cannot be compared
          content:
            application/json:
              schema:
                required: [a, b, differences, unknown, code_diff]
                properties:
                  a: *string
                  b: *string
                  differences: *differences
                  unknown: *differences
                  code_diff: *maybe_string
        default: *error
  /api/v1/explain:
    get:
      summary: Why two runs differ, or what is wrong with one
      parameters:
        - {name: a, in: query, required: true, schema: *string}
        - {name: b, in: query, schema: *string}
        - {name: metric, in: query, schema: *string}
      responses:
        "200":
          description: The findings, most probable first
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Explanation"}
        default: *error
  /api/v1/verify:
    post:
      summary: Queue the next experiments on why two runs differ
      description: Wait for `verification.waiting` and call it again, while the outcome is `open`.
      requestBody:
        content:
          application/json:
            schema:
              allOf:
                - $ref: "#/components/schemas/Submitter"
                - required: [a, b, cwd]
                  properties:
                    a: *string
                    b: *string
                    metric: *string
                    repeats: {type: integer, minimum: 2}
                    max_runs: {type: integer, minimum: 2}
                    spend: {type: boolean, description: Agree to the cost and to the overwriting}
      responses:
        "200":
          description: The explanation so far. With a `worst_case` or `overwrites`, nothing was queued
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Verified"}
        default: *error
  /api/v1/wait:
    post:
      summary: Wait for runs to end
      requestBody:
        content:
          application/json:
            schema:
              allOf:
                - &selection {$ref: "#/components/schemas/Selection"}
                - properties: {timeout: *duration}
      responses:
        "200":
          description: "`done` is false if the time, by default 60 s, ran out"
          content:
            application/json:
              schema:
                required: [done, runs, unsuccessful]
                properties:
                  done: *boolean
                  runs: *strings
                  unsuccessful:
                    type: array
                    items:
                      properties: {id: *string, name: *string, state: {type: string, description: "A run's state, or `paused` for a sweep that needs attention"}, reason: *string, exit_code: *maybe_integer}
        default: *error
  /api/v1/cancel:
    post:
      summary: Cancel runs
      requestBody:
        content:
          application/json:
            schema:
              allOf:
                - *selection
                - properties:
                    abandon: {type: boolean, description: Do not wait for a provider that is out of reach}
      responses: &edited
        "200":
          description: The runs that changed, and those that had finished already
          content:
            application/json:
              schema:
                required: [runs, finished]
                properties: {runs: *strings, finished: *strings, queue_paused: *boolean}
        default: *error
  /api/v1/priority:
    post:
      summary: Set the priority of runs
      requestBody:
        content:
          application/json:
            schema: {allOf: [*selection, {required: [priority], properties: {priority: *integer}}]}
      responses: *edited
  /api/v1/pause:
    post:
      summary: Hold waiting runs back; without a selection, the whole queue
      requestBody: &selected
        content: {application/json: {schema: *selection}}
      responses: *edited
  /api/v1/resume:
    post:
      summary: Undo a pause
      requestBody: *selected
      responses: *edited
  /api/v1/remove:
    post:
      summary: Delete runs with their records
      requestBody: *selected
      responses:
        "200":
          description: What was deleted and what was kept
          content: {application/json: {schema: {$ref: "#/components/schemas/Cleared"}}}
        default: *error
  /api/v1/gc:
    post:
      summary: Delete the files of old runs; without `yes`, only measure them
      requestBody:
        content:
          application/json:
            schema:
              properties: {group: *string, state: *strings, older_than: *duration, "yes": *boolean}
      responses:
        "200":
          description: What was freed and what was kept
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Cleared"
                  - properties: {snapshot_bytes: *integer, removed: *boolean, older_than: *number}
        default: *error
  /api/v1/pin:
    post:
      summary: Keep runs from being removed
      requestBody: *selected
      responses: &pinned
        "200":
          description: The runs
          content: {application/json: {schema: {required: [runs], properties: {runs: *strings}}}}
        default: *error
  /api/v1/unpin:
    post:
      summary: Undo a pin
      requestBody: *selected
      responses: *pinned
  /api/v1/sweeps:
    get:
      summary: List the sweeps, oldest first
      responses:
        "200":
          description: The sweeps
          content: {application/json: {schema: {type: array, items: &brief_sweep {$ref: "#/components/schemas/BriefSweep"}}}}
        default: *error
    post:
      summary: Start a sweep
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - $ref: "#/components/schemas/Submitter"
                - $ref: "#/components/schemas/Overlay"
                - required: [sweep, cwd]
                  properties:
                    sweep: {type: [string, object], description: A sweep file's text or its keys}
                    file: {type: string, description: The path that it counts as having}
      responses:
        "200":
          description: The new sweep
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Submitted"
                  - properties: {id: *string, group: *string, planned: *maybe_integer}
        default: *error
  /api/v1/sweeps/{id}:
    parameters: &sweep [{$ref: "#/components/parameters/sweep"}]
    get:
      summary: Show a sweep
      parameters:
        - {name: brief, in: query, description: Leave out the trials and the ranking, schema: *boolean}
        - {name: wait, in: query, description: How long to wait for its end, schema: *duration}
      responses:
        "200":
          description: The sweep
          content: {application/json: {schema: {$ref: "#/components/schemas/Sweep"}}}
        default: *error
  /api/v1/sweeps/{id}/pause:
    parameters: *sweep
    post:
      summary: Start no more of its trials
      responses: &edited_sweep
        "200":
          description: The sweep
          content: {application/json: {schema: *brief_sweep}}
        default: *error
  /api/v1/sweeps/{id}/resume:
    parameters: *sweep
    post: {summary: Undo a pause, responses: *edited_sweep}
  /api/v1/sweeps/{id}/cancel:
    parameters: *sweep
    post: {summary: End it and its trials, responses: *edited_sweep}
  /api/v1/sweeps/{id}/retry:
    parameters: *sweep
    post:
      summary: Run its failed trials again
      requestBody:
        content:
          application/json:
            schema: {properties: {env: &texts {type: object, additionalProperties: *string}}}
      responses:
        "200":
          description: The sweep, and how many trials run again
          content:
            application/json:
              schema: {allOf: [*brief_sweep, {required: [retried], properties: {retried: *integer}}]}
        default: *error
  /api/v1/status:
    get:
      summary: The daemon's state
      responses:
        "200":
          description: "`problem` says why the database cannot be written"
          content:
            application/json:
              schema:
                required: [pid, version, home, settings, started_at, queued, active, paused, problem]
                properties:
                  pid: *integer
                  version: *string
                  home: *string
                  settings: *string
                  started_at: *number
                  queued: *integer
                  active: *integer
                  paused: *boolean
                  problem: *maybe_string
        default: *error
  /api/v1/providers:
    get:
      summary: The providers, with their capacity and use
      parameters:
        - {name: quick, in: query, description: Answer from their last descriptions, schema: *boolean}
      responses:
        "200":
          description: The providers
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Provider"}}}}
        default: *error
  /api/v1/providers/check:
    post:
      summary: Try the providers' credentials, which `env` holds
      requestBody:
        content: {application/json: {schema: {properties: {name: *strings, env: *texts}}}}
      responses:
        "200":
          description: The findings
          content:
            application/json:
              schema:
                type: array
                items:
                  required: [provider, ok, message]
                  properties: {provider: *string, ok: *boolean, message: *string}
        default: *error
  /api/v1/spending:
    get:
      summary: The estimated cost of the runs that have not been removed
      responses:
        "200":
          description: In the currency of the settings' prices
          content:
            application/json:
              schema:
                required: [total, last_24h, unknown_runs, by_provider]
                properties:
                  total: *number
                  last_24h: *number
                  unknown_runs: {type: integer, description: Those that ran elsewhere at an unknown price}
                  by_provider: {type: object, additionalProperties: *number}
        default: *error
  /api/v1/events:
    get:
      summary: Server-sent events
      responses:
        "200":
          description: >
            `change`, with the data `{"finished": BOOL}`, at once and then whenever a run, a sweep or a
            provider may have changed, at most four a second; `ping` every 5 s.
          content: {text/event-stream: {}}
        default: *error
  /api/v1/dashboard:
    post:
      summary: Open the port, or tell where it is open
      requestBody:
        content:
          application/json:
            schema:
              properties:
                port: {type: integer, minimum: 0, maximum: 65535, description: 0 takes a free one}
                new_token: *boolean
      responses:
        "200":
          description: The address
          content:
            application/json:
              schema: {required: [url, port, token], properties: {url: *string, port: *integer, token: *string}}
        default: *error
  /api/v1/dashboard/close:
    post:
      summary: Close the port and forget the token
      responses:
        "200":
          description: It is closed
          content: {application/json: {schema: {required: [was_open], properties: {was_open: *boolean}}}}
        default: *error
  /api/v1/routes:
    get:
      summary: The routes below /api/v1/ that this daemon has
      responses:
        "200":
          description: The routes
          content:
            application/json:
              schema:
                type: array
                items:
                  required: [method, path, arguments]
                  properties: {method: *string, path: *string, arguments: *strings}
        default: *error
  /metrics:
    get:
      summary: Prometheus metrics
      responses:
        "200": {description: The text format 0.0.4, content: {text/plain: {}}}
        default: *error

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: Not needed on the Unix socket}
  parameters:
    run: {name: id, in: path, required: true, description: "A run's id, a name (its newest run) or `last`", schema: *string}
    sweep: {name: id, in: path, required: true, description: "A sweep's id, name or group, or `last`", schema: *string}
    group: {name: group, in: query, description: Only this group, schema: *string}
  responses:
    Error:
      description: >
        400 bad input, 401 no token, 403 a foreign Host or Origin, 404 no such thing, 409 not in this
        state, 500 a failure
      content: {application/json: {schema: {required: [error], properties: {error: *string}}}}
  schemas:
    State: {enum: [queued, starting, running, succeeded, failed, cancelled, stopped, lost]}
    Value: {oneOf: [*number, {enum: [nan, inf, -inf]}]}
    Duration: {type: [string, number], description: Seconds or a text such as 2h}
    Fingerprint: {type: object, description: Sections by name; see fingerprint.md}
    Selection:
      description: One of the three
      properties: {runs: *strings, group: *string, all: *boolean}
    Submitter:
      properties:
        cwd: {type: string, description: An absolute path}
        env: *texts
        umask: *integer
        token: {type: string, description: A request that repeats it gets the first one's answer}
        dry_run: *boolean
        "yes": {type: boolean, description: Agree to an upload above 1 GB}
        ask: {type: boolean, description: Answer such an upload with a `question`}
    Overlay:
      properties:
        options: {type: array, items: *strings, description: "Options of `jobctl submit`, as [flag, value]"}
        command: *strings
    Submitted:
      required: [warnings, worst_case]
      properties:
        runs: *strings
        warnings: *strings
        worst_case: &worst_case
          type: array
          items:
            properties:
              provider: *string
              machine: *maybe_string
              runs: *maybe_integer
              attempts: *integer
              time_limit: &maybe_number {type: [number, "null"]}
              spot: *boolean
              price_per_hour: *maybe_number
              cost: *maybe_number
        plans: {type: array, items: {type: object}, description: For a dry run}
        request: {description: "For a dry run, what would be sent to the service"}
        question: *string
        notebook: *string
    BriefRun:
      required: [id, name, group, state, reason, exit_code, provider, command, params, seed, metrics, gpus,
                 paused, priority, pinned, submitted_at, started_at, ended_at, duration, cost, warnings, warning_codes]
      properties:
        id: *string
        name: *string
        group: *maybe_string
        state: *state
        reason: {type: [string, "null"], description: "Why it waits, has no news or did not succeed"}
        exit_code: *maybe_integer
        provider: *maybe_string
        command: *strings
        params: *texts
        seed: *maybe_integer
        metrics: {type: object, description: Last values, additionalProperties: {$ref: "#/components/schemas/Value"}}
        gpus: {type: array, items: *string, description: The UUIDs of the cards that it has booked now}
        paused: *boolean
        priority: *integer
        pinned: *boolean
        submitted_at: *number
        started_at: *maybe_number
        ended_at: *maybe_number
        duration: *maybe_number
        cost: *maybe_number
        warnings: *strings
        warning_codes: *strings
    Run:
      allOf:
        - $ref: "#/components/schemas/BriefRun"
        - required: [job, rerun_of, folder, fingerprint, attempts]
          properties:
            job: {type: object, description: The keys of a job file}
            lr_scaling:
              type: [object, "null"]
              description: How the learning rate was scaled
              properties: {rule: *string, from: {type: number}, to: {type: number}, factor: {type: number}, workers: *integer}
            point_counts: {type: object, description: How many points each metric has, additionalProperties: *integer}
            rerun_of: *maybe_string
            folder: *maybe_string
            fingerprint: {$ref: "#/components/schemas/Fingerprint"}
            attempts: {type: array, items: {$ref: "#/components/schemas/Attempt"}}
    Attempt:
      required: [number, state, provider]
      properties:
        number: *integer
        state: *state
        provider: *string
        gpus: *strings
        started_at: *maybe_number
        ended_at: *maybe_number
        duration: *maybe_number
        exit_code: *maybe_integer
        reason: *maybe_string
        usage: {type: [object, "null"]}
        machine: *maybe_string
        job: *maybe_string
        url: *maybe_string
        price_per_hour: *maybe_number
        cost: *maybe_number
        restarts: *integer
        preempted: *boolean
        warnings: *strings
        warning_codes: *strings
    Curve:
      required: [x, y, count]
      properties:
        x: {type: array, items: *number, description: Ascending}
        "y": {type: array, items: *maybe_number, description: Null where it is not finite}
        count: {type: integer, description: "The points between `from` and `to`, before thinning"}
    Difference:
      required: [section, key, a, b]
      properties: {section: *string, key: *string, a: {}, b: {}}
    Explanation:
      required: [a, b, verdict, findings, first_divergence, gap, speed, unknown]
      properties:
        a: *string
        b: *maybe_string
        verdict: *string
        findings:
          type: array
          items:
            required: [cause, affects, confidence, summary, evidence, advice]
            properties:
              cause: *string
              affects: {enum: [results, speed, both]}
              confidence: {enum: [confirmed, likely, possible]}
              summary: *string
              evidence: *strings
              advice: *string
        first_divergence:
          type: [object, "null"]
          properties:
            metric: *string
            step: *integer
            size: *number
            kind: {enum: [rounding, at_start, later]}
            a: {type: [number, string]}
            b: {type: [number, string]}
        gap:
          type: [object, "null"]
          properties:
            metric: *string
            a: {type: [number, string]}
            b: {type: [number, string]}
            difference: {type: [number, string]}
            spread: *maybe_number
            repeats: *integer
            within_noise: {type: [boolean, "null"]}
        speed:
          type: [object, "null"]
          properties:
            ratio: *number
            hardware_ratio: *maybe_number
            unexplained_ratio: *maybe_number
            hardware_source: {enum: [probe, peak, same, null]}
            differs: {type: boolean}
            a: &phases
              properties: {queue: *maybe_number, startup: *maybe_number, training: *maybe_number}
            b: *phases
            notes: *strings
        unknown:
          type: array
          items:
            required: [what, runs, how]
            properties: {what: *string, runs: *strings, how: *string}
        verification:
          type: [object, "null"]
          properties:
            outcome:
              enum: [open, no_gap, noise, confirmed, partial, unexplained, unreproducible, inconclusive, out_of_runs]
            summary: *string
            metric: *string
            a: {type: [number, string]}
            b: {type: [number, string]}
            share: {type: [number, "null"], description: The part of the gap that the swaps make}
            group: *string
            candidates:
              type: array
              items:
                properties:
                  key: *string
                  cause: *string
                  what: *string
                  status: {enum: [open, cause, cleared, fails]}
                  share_alone: *maybe_number
            not_swappable:
              type: array
              items:
                properties: {cause: *string, what: *string, why: *string}
            notes: *strings
            experiments:
              type: array
              items:
                properties: {run: *string, swapped: *strings, state: *string, value: {type: [number, string, "null"]}}
            waiting: *strings
            usual_runs: *integer
            most_runs: *integer
            seconds_per_run: *maybe_number
    Verified:
      allOf:
        - $ref: "#/components/schemas/Explanation"
        - required: [verification, worst_case]
          properties: {worst_case: *worst_case, overwrites: *strings, question: *string}
    RankRow:
      required: [rank, runs, params, "n", mean, std, ci95, tied_with_best, warnings]
      properties:
        rank: *integer
        name: *string
        by: *maybe_string
        runs: *strings
        values: {type: array, items: *number}
        params: *texts
        "n": *integer
        mean: *number
        std: *maybe_number
        ci95: {type: [array, "null"], items: *number, minItems: 2, maxItems: 2}
        p_value: *maybe_number
        tied_with_best: &maybe_boolean {type: [boolean, "null"]}
        versus:
          type: [object, "null"]
          properties: {by: *string, difference: *number, p_value: *maybe_number, tied: *maybe_boolean}
        warnings: *strings
    Cleared:
      required: [runs, freed, kept]
      properties:
        runs: *strings
        freed: {type: array, items: {properties: {id: *string, name: *string, bytes: *integer}}}
        kept: {type: array, items: {properties: {id: *string, reason: *string}}}
    Provider:
      required: [name, type, problems]
      properties:
        name: *string
        type: *string
        problems: *strings
        elastic: {type: boolean, description: It finds a machine for each job}
        running: *integer
        max_running: *maybe_integer
        slots: *integer
        slots_used: *integer
        memory_bytes: *integer
        memory_booked_bytes: *integer
        gpus:
          type: array
          items:
            properties:
              index: *integer
              uuid: *string
              name: *string
              memory_mib: *maybe_integer
              memory_used_mib: *maybe_integer
              use_percent: *maybe_number
              booked: {type: number, description: The share that runs have booked}
              busy: {type: [string, "null"], description: Who outside this queue holds it}
    Trial:
      type: [object, "null"]
      required: [number, run, state, params, value]
      properties:
        number: *integer
        run: *maybe_string
        state: *state
        reason: *maybe_string
        params: {type: object}
        value: *maybe_number
        tries: *integer
        confirms: {type: [integer, "null"], description: The trial that it repeats}
        provider: *maybe_string
        ended_at: *maybe_number
    BriefSweep:
      required: [id, name, group, state, method, made, states, best, started_at, ended_at]
      properties:
        id: *string
        name: *string
        group: *string
        state: {enum: [running, paused, succeeded, failed, cancelled]}
        reason: *maybe_string
        needs_attention: *boolean
        method: *string
        seed: *maybe_integer
        metric: *maybe_string
        goal: {enum: [max, min, null]}
        providers: *strings
        planned: *maybe_integer
        made: *integer
        confirmations: *integer
        states: {type: object, additionalProperties: *integer}
        best: {$ref: "#/components/schemas/Trial"}
        budget: {properties: {cost: *maybe_number, time: *maybe_number, elapsed: *maybe_number}}
        cost: *maybe_number
        time: *number
        started_at: *number
        ended_at: *maybe_number
    Sweep:
      allOf:
        - *brief_sweep
        - properties:
            trials: {type: array, items: {$ref: "#/components/schemas/Trial"}}
            leaders: *rank_rows
            winner:
              oneOf:
                - type: "null"
                - allOf:
                    - $ref: "#/components/schemas/RankRow"
                    - {type: object, properties: {confirmed: *boolean, command: *strings, rerun: *string}}
            importances: {type: array, items: {properties: {name: *string, share: *number}}}
