// The parts of the API's answers that the dashboard reads. messages/*output.proto lays them down.

type Time = string;
type Texts = Record<string, string>;
interface Failure {
  message: string;
  task: string;
  attempts: number;
  output?: string;
}
interface Payload {
  payload?: string;
  payload_base64?: string;
}
interface Counts {
  counts: Record<string, number>;
}
interface Entry {
  number: number;
  time: Time;
  event: string;
  attempt: number;
  detail: string;
  task?: string;
  execution?: string;
  payload?: unknown;
}

interface Run {
  id: string;
  pipeline: string;
  state: string;
  created: Time;
  ended?: Time;
  parent: string;
  failures: Failure[];
  is_job: boolean;
}
interface RunStatus extends Run {
  owner: string;
  params: Texts;
  tasks: Record<string, Task>;
  measured?: Time;
}
interface Task {
  state: string;
  attempts: number;
  paused: boolean;
  started?: Time;
  ended?: Time;
  restart_due?: Time;
  failure?: Failure;
  consumed: number;
  produced: number;
  node: string;
  waiting: string;
  order: number;
  from: string[];
  needs: string[];
  finally: boolean;
  queue_depth: number;
  queue_capacity: number;
  live_workers: number;
  breaker: string;
  breaker_until?: Time;
  bottleneck: boolean;
}

interface JobStep {
  name: string;
  batch_status: string;
  exit_status: string;
  step_execution_id: string;
  started: Time;
  ended?: Time;
  failure?: Failure;
  metrics: Record<
    "read" | "written" | "filtered" | "commits" | "read_skips" | "process_skips" | "write_skips",
    number
  >;
}
interface JobExecution {
  job: string;
  state: string;
  batch_status: string;
  exit_status: string;
  steps: JobStep[];
  execution_id: string;
  params: Texts;
  created: Time;
  started?: Time;
  ended?: Time;
  failures: Failure[];
  parent: string;
  owner: string;
}
interface JobElement {
  id: string;
  kind: string;
  parent: string;
  next: string;
  transitions: { kind: string; on: string; to: string }[];
}

interface Flow {
  type: string;
  id: string;
  run_id: string;
  state: string;
  started: Time;
  ended?: Time;
  reason: string;
}
interface FlowStatus extends Flow {
  executions: Execution[];
  outputs: unknown[];
  attributes: { name: string; instance?: string; value: unknown }[];
  channels: { name: string; instance?: string; size: number }[];
}
interface Execution {
  id: string;
  step: string;
  stage: string;
  attempt: number;
  input: unknown;
  not_before?: Time;
  waiting_for: string;
  last_failure?: Failure;
}
interface FlowPart {
  kind: string;
  name: string;
  type: string;
}
interface FlowType extends Counts {
  type: string;
  parts: FlowPart[];
  attention: Flow[];
}

interface Queue {
  queue: string;
  ready: number;
  delayed: number;
  in_flight: number;
  dead: number;
  held_back: number;
  oldest_ready_age: number;
  acknowledged: number;
  failures: number;
  expiries: number;
  duplicates: number;
  paused: boolean;
  suspended_until?: Time;
  settings: Partial<
    Record<
      | "max_depth"
      | "max_in_flight"
      | "rate"
      | "rate_period"
      | "max_in_flight_per_key"
      | "key_failures"
      | "keep_dead",
      number
    >
  >;
}
interface Message extends Payload {
  id: string;
  state: string;
  time: Time;
  held_back: boolean;
  attributes: Texts;
  abridged: boolean;
  priority: number;
  group: string;
  key: string;
  enqueued: Time;
  deliveries: number;
  last_error: string;
}

interface Log {
  log: string;
  trimmed: number;
  end: number;
  processors: string[];
}
interface LoggedEvent extends Payload {
  position: number;
  time: Time;
  key: string;
  metadata: Texts;
}
interface Letter {
  key: string;
  event: LoggedEvent;
  cause?: string;
  last_tried: Time;
}
interface Segment {
  id: number;
  mask: number;
  owner: string;
  position: number;
  lag: number;
  lag_age: number;
  replay_until?: number;
  failures: number;
  error: string;
  retry_at?: Time;
  parked: number;
}
interface Processor {
  name: string;
  log: string;
  end: number;
  lag: number;
  instances: string[];
  segments: Segment[];
  pending_changes: number;
  refusals: number;
  last_refusal: string;
}

interface ClusterNode {
  id: string;
  name: string;
  started: Time;
  state: string;
  labels: string[];
  regions: number;
  hosts: { kind: string; name: string; held: number }[];
}
interface Schedule {
  name: string;
  rule: string;
  kind: string;
  target: string;
  next_due?: Time;
  last_id: string;
  last_due?: Time;
}
interface Overview {
  flow_types: FlowType[];
  queues: Queue[];
  processors: Processor[];
  nodes: ClusterNode[];
  schedules: Schedule[];
  abridged: boolean;
  runs: Counts & {
    failed: Run[];
    ready: Run[];
    running: { run: Run; owner: string; open_breakers: string[] }[];
  };
}

/** By the route that gives them. */
interface Answers {
  info: { version: string; store: string; read_only: boolean };
  overview: Overview;
  search: { results: { kind: string; name: string; id: string; state: string }[] };
  nodes: { nodes: ClusterNode[] };
  schedules: { schedules: Schedule[] };
  runs: { runs: Run[]; next: string };
  run: RunStatus;
  "run/history": { entries: Entry[] };
  "job-names": { jobs: { name: string; instances: number }[] };
  jobs: { runs: Run[]; next: string };
  job: { graph?: { elements: JobElement[] }; executions: JobExecution[] };
  "flow-types": { types: FlowType[] };
  "flow-type": FlowType;
  flows: { runs: Flow[]; next: string };
  flow: FlowStatus;
  "flow/history": { entries: Entry[] };
  "flow/pending": { messages: { value: unknown }[] };
  "flow/stream": { values: unknown[]; next: string };
  queues: { queues: Queue[] };
  queue: Queue;
  "queue/messages": { messages: Message[]; next: string };
  "queue/message": Message;
  logs: { logs: Log[] };
  log: Log;
  "log/events": { events: LoggedEvent[] };
  processors: { processors: Processor[] };
  processor: Processor;
  "processor/letters": { letters: Letter[] };
}
