# Generated from proto/ by proto/generate.py. Do not edit.
"""What the server returns. The messages of proto/warpline/v1 say what each field means.

An enum is a word in lower case. A newer server may use words that are not listed here.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Annotated, Optional

# unspecified, same_clock, server, wall_clock, collectives
Alignment = Annotated[str, "ALIGNMENT_"]
# driver, pool, virtual, framework
Allocator = Annotated[str, "ALLOCATOR_"]
# unspecified, memory, compute, latency
Bound = Annotated[str, "BOUND_"]
# unknown, ok, denied, busy, unavailable
CheckStatus = Annotated[str, "CHECK_STATUS_"]
# native, python, missing
FrameKind = Annotated[str, "FRAME_KIND_"]
# unspecified, gpu, cpu, neither
FrameLimit = Annotated[str, "FRAME_LIMIT_"]
# unspecified, computing, blocked, allocating, launching, queued, unknown, finished
IdleCause = Annotated[str, "IDLE_CAUSE_"]
# unspecified, device, tensors, managed, pinned
MemoryClass = Annotated[str, "MEMORY_CLASS_"]
# unspecified, stack, range, size
MemoryGrouping = Annotated[str, "MEMORY_GROUPING_"]
# unspecified, pageable, pinned, device, array, managed, device_static, managed_static
MemoryKind = Annotated[str, "MEMORY_KIND_"]
# unspecified, agent, operator, admin, viewer
Role = Annotated[str, "ROLE_"]
# unspecified, delayed, recording, recorded, awaiting_children, stopping, uploading, receiving,
# awaiting_turn, measuring, sampling, attaching, watching, merging
RunPhase = Annotated[str, "RUN_PHASE_"]
# unspecified, queued, running, done, failed, cancelled
RunState = Annotated[str, "RUN_STATE_"]
# unspecified, fast_step, mean_step, kernel_time, kernel, copy, range, call, operator, render_pass,
# peak_memory, peak_tensors, peak_managed, peak_pinned
Subject = Annotated[str, "SUBJECT_"]
# unspecified, within_noise, slower, faster, appeared, vanished
Trend = Annotated[str, "TREND_"]
# unspecified, passed, inconclusive, regressed
Verdict = Annotated[str, "VERDICT_"]
# unspecified, steady_state, span, range
WindowKind = Annotated[str, "WINDOW_KIND_"]


@dataclass(frozen=True)
class AllocationGroup:
    site: AllocationSite = field(default_factory=lambda: AllocationSite())
    bytes: int = 0
    count: int = 0
    largest_bytes: int = 0
    first_ns: int = 0
    last_ns: int = 0


@dataclass(frozen=True)
class AllocationSite:
    name: str = ""
    stack: list[NamedFrame] = field(default_factory=list)
    own_frame: int = 0
    range: str = ""
    operator_name: str = ""
    call: str = ""
    pid: int = 0
    memory_kind: MemoryKind = "unspecified"
    allocator: Allocator = "driver"


@dataclass(frozen=True)
class ApiDriver:
    api: str = ""
    name: str = ""
    version: str = ""
    devices: list[str] = field(default_factory=list)
    problem: str = ""


@dataclass(frozen=True)
class AttachTarget:
    pids: list[int] = field(default_factory=list)
    pod: str = ""
    slurm_job: str = ""


@dataclass(frozen=True)
class Breakdown:
    start_ns: int = 0
    end_ns: int = 0
    kernel_ns: int = 0
    copy_ns: int = 0
    idle_ns: int = 0


@dataclass(frozen=True)
class Check:
    id: str = ""
    status: CheckStatus = "unknown"
    detail: str = ""
    fix: str = ""


@dataclass(frozen=True)
class CheckReportsResponse:
    verdict: Verdict = "unspecified"
    base_runs: list[ComparedRun] = field(default_factory=list)
    new_runs: list[ComparedRun] = field(default_factory=list)
    gates: list[Gate] = field(default_factory=list)
    causes: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    peak_causes: list[MemoryDifference] = field(default_factory=list)


@dataclass(frozen=True)
class ComparedRun:
    report: str = ""
    name: str = ""
    gpu: str = ""
    steps: int = 0
    step_range: str = ""
    fast_step_ns: int = 0
    mean_step_ns: int = 0


@dataclass(frozen=True)
class Comparison:
    base_runs: list[ComparedRun] = field(default_factory=list)
    new_runs: list[ComparedRun] = field(default_factory=list)
    totals: list[Difference] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    next_page: str = ""
    peaks: list[MemoryDifference] = field(default_factory=list)
    peak_sites: list[MemoryDifference] = field(default_factory=list)


@dataclass(frozen=True)
class CounterSpec:
    set: str = ""
    metrics: list[str] = field(default_factory=list)
    kernel_pattern: str = ""
    nvtx_range: str = ""
    launch_skip: int = 0
    launch_count: int = 0
    deep: bool = False
    source: Optional[bool] = None


@dataclass(frozen=True)
class Diagnosis:
    verdict: str = ""
    window: Optional[Window] = None
    steps: Optional[Steps] = None
    gpus: list[GpuTime] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    start_up: Optional[StartUp] = None
    whole_run: list[GpuTime] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    judged_gpu: int = 0
    judged_pid: int = 0
    afterwards: Optional[GpuTime] = None
    ranks: list[RankTime] = field(default_factory=list)


@dataclass(frozen=True)
class Difference:
    subject: Subject = "unspecified"
    name: str = ""
    trend: Trend = "unspecified"
    base_ns: int = 0
    new_ns: int = 0
    change_ns: int = 0
    change_percent: Optional[float] = None
    noise_percent: float = 0.0
    base_count: float = 0.0
    new_count: float = 0.0
    base_names: list[str] = field(default_factory=list)
    new_names: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class DurationChange:
    traced: bool = False
    baseline_ns: float = 0.0
    duration_ns: float = 0.0


@dataclass(frozen=True)
class Ending:
    end_ns: int = 0
    exit: Optional[ProgramExit] = None
    truncated: bool = False
    cancelled: bool = False


@dataclass(frozen=True)
class FailedAllocation:
    time_ns: int = 0
    space: int = 0
    bytes: int = 0
    site: AllocationSite = field(default_factory=lambda: AllocationSite())
    recovered: bool = False
    alive: LiveMemory = field(default_factory=lambda: LiveMemory())
    occupancy: Optional[GpuOccupancy] = None


@dataclass(frozen=True)
class Finding:
    id: str = ""
    title: str = ""
    evidence: str = ""
    advice: str = ""
    cuda_advice: str = ""
    pytorch_advice: str = ""
    estimated_saving_ns: int = 0
    estimated_saving_percent: float = 0.0
    figures: dict[str, int] = field(default_factory=dict)
    time_ranges: list[TimeRange] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    alternatives: list[Finding] = field(default_factory=list)
    stack: list[NamedFrame] = field(default_factory=list)


@dataclass(frozen=True)
class FrameChart:
    first_frame: int = 0
    frames_per_point: int = 0
    start_ns: list[float] = field(default_factory=list)
    mean_ns: list[float] = field(default_factory=list)
    max_ns: list[float] = field(default_factory=list)
    gpu_busy_ns: list[float] = field(default_factory=list)
    cpu_busy_ns: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class FrameSeries:
    pid: int = 0
    process: str = ""
    rank: Optional[int] = None
    title: str = ""
    frame_count: int = 0


@dataclass(frozen=True)
class FrameStatistics:
    count: int = 0
    start_ns: int = 0
    end_ns: int = 0
    average_fps: float = 0.0
    low_1_fps: float = 0.0
    low_0_1_fps: float = 0.0
    mean_ns: int = 0
    median_ns: int = 0
    p95_ns: int = 0
    p99_ns: int = 0
    max_ns: int = 0
    gpu_busy_mean_ns: Optional[int] = None
    cpu_busy_mean_ns: Optional[int] = None
    gpu_bound_count: int = 0
    cpu_bound_count: int = 0
    limit: FrameLimit = "unspecified"
    verdict: str = ""
    hitch_count: int = 0


@dataclass(frozen=True)
class Frames:
    series: list[FrameSeries] = field(default_factory=list)
    statistics: Optional[FrameStatistics] = None
    chart: Optional[FrameChart] = None
    hitches: list[Hitch] = field(default_factory=list)
    passes: list[GpuCost] = field(default_factory=list)
    pipelines: list[GpuCost] = field(default_factory=list)
    labels: list[GpuCost] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Gate:
    limit: Limit = field(default_factory=lambda: Limit())
    verdict: Verdict = "unspecified"
    difference: Optional[Difference] = None
    detail: str = ""
    at_equal_pace: Optional[Difference] = None
    peak: Optional[MemoryDifference] = None


@dataclass(frozen=True)
class Gpu:
    id: int = 0
    uuid: str = ""
    name: str = ""
    memory_bytes: int = 0
    compute_major: int = 0
    compute_minor: int = 0
    multiprocessors: int = 0
    pcie_generation: int = 0
    pcie_lanes: int = 0
    ordinal: Optional[int] = None
    host: str = ""


@dataclass(frozen=True)
class GpuCost:
    name: str = ""
    kind: str = ""
    count: int = 0
    total_ns: int = 0
    max_ns: int = 0
    per_frame_ns: Optional[float] = None
    percent: float = 0.0
    draws: Optional[int] = None
    vertices: Optional[int] = None
    primitives: Optional[int] = None
    fragments: Optional[int] = None
    invocations: Optional[int] = None
    pipeline: int = 0


@dataclass(frozen=True)
class GpuOccupancy:
    total_bytes: int = 0
    free_bytes: Optional[int] = None
    own_bytes: Optional[int] = None
    others_bytes: Optional[int] = None
    holders: list[GpuOccupancyHolder] = field(default_factory=list)


@dataclass(frozen=True)
class GpuOccupancyHolder:
    pid: int = 0
    name: str = ""
    bytes: int = 0
    in_run: bool = False


@dataclass(frozen=True)
class GpuSummary:
    gpu: Gpu = field(default_factory=lambda: Gpu())
    kernel_count: int = 0
    breakdown: Optional[Breakdown] = None


@dataclass(frozen=True)
class GpuTime:
    gpu: Gpu = field(default_factory=lambda: Gpu())
    compute_ns: int = 0
    communication_ns: int = 0
    copy_ns: int = 0
    idle_ns: int = 0
    hidden_communication_ns: int = 0
    idle: list[IdleShare] = field(default_factory=list)


@dataclass(frozen=True)
class Hitch:
    frame: int = 0
    start_ns: int = 0
    duration_ns: int = 0
    usual_ns: int = 0
    cause: str = ""
    pipeline: int = 0


@dataclass(frozen=True)
class Host:
    name: str = ""
    online: bool = False
    last_seen_unix_ns: int = 0
    agent_version: str = ""
    policy: str = ""
    info: Optional[HostInfo] = None
    max_sent_bytes: int = 0
    labels: dict[str, str] = field(default_factory=dict)
    replica: str = ""


@dataclass(frozen=True)
class HostInfo:
    checks: list[Check] = field(default_factory=list)
    gpus: list[Gpu] = field(default_factory=list)
    driver_version: str = ""
    cupti_path: str = ""
    container: str = ""
    other_gpus: list[OtherGpu] = field(default_factory=list)
    drivers: list[ApiDriver] = field(default_factory=list)


@dataclass(frozen=True)
class Identity:
    name: str = ""
    role: Role = "unspecified"
    server_version: str = ""
    server_url: str = ""
    scope: Optional[Scope] = None
    expires_unix_ns: int = 0
    by_proxy: bool = False


@dataclass(frozen=True)
class IdleShare:
    cause: IdleCause = "unspecified"
    name: str = ""
    idle_ns: int = 0


@dataclass(frozen=True)
class KernelFinding:
    id: str = ""
    title: str = ""
    evidence: str = ""
    advice: str = ""
    file: str = ""
    line: int = 0


@dataclass(frozen=True)
class KernelLaunch:
    grid_x: int = 0
    grid_y: int = 0
    grid_z: int = 0
    block_x: int = 0
    block_y: int = 0
    block_z: int = 0
    registers_per_thread: int = 0
    static_shared_bytes: int = 0
    dynamic_shared_bytes: int = 0
    local_bytes_per_thread: int = 0


@dataclass(frozen=True)
class KernelRow:
    id: int = 0
    name: str = ""
    launch: Optional[KernelLaunch] = None
    gpu: str = ""
    traced_launches: int = 0
    traced_ns: int = 0
    time_percent: Optional[float] = None
    measured_launches: int = 0
    duration_ns: Optional[float] = None
    compute_percent: Optional[float] = None
    memory_percent: Optional[float] = None
    dram_percent: Optional[float] = None
    theoretical_occupancy_percent: Optional[float] = None
    achieved_occupancy_percent: Optional[float] = None
    occupancy_limiter: str = ""
    occupancy_limiters: list[str] = field(default_factory=list)
    bound: Bound = "unspecified"
    near_limit: bool = False
    checked: bool = False
    verdict: str = ""
    findings: list[KernelFinding] = field(default_factory=list)
    baseline: Optional[KernelRow] = None
    change: Optional[DurationChange] = None


@dataclass(frozen=True)
class Limit:
    subject: Subject = "unspecified"
    name: str = ""
    max_ns: Optional[int] = None
    max_count: Optional[float] = None
    max_slowdown_percent: Optional[float] = None
    max_bytes: Optional[int] = None
    max_growth_percent: Optional[float] = None


@dataclass(frozen=True)
class LiveMemory:
    time_ns: int = 0
    bytes: int = 0
    count: int = 0
    reserved_bytes: Optional[int] = None
    groups: list[AllocationGroup] = field(default_factory=list)
    other_bytes: int = 0
    unknown_bytes: int = 0
    other_group_count: int = 0


@dataclass(frozen=True)
class Loss:
    cause: str = ""
    events: int = 0


@dataclass(frozen=True)
class Member:
    host: str = ""
    run: str = ""
    state: RunState = "unspecified"
    error: str = ""


@dataclass(frozen=True)
class Memory:
    spaces: list[MemorySpace] = field(default_factory=list)
    space: int = 0
    chart: Optional[MemoryUsage] = None
    grouping: MemoryGrouping = "unspecified"
    has_stacks: bool = False
    has_ranges: bool = False
    alive: Optional[LiveMemory] = None
    never_freed: Optional[LiveMemory] = None
    failures: list[FailedAllocation] = field(default_factory=list)
    paging: Optional[Paging] = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class MemoryDifference:
    subject: Subject = "unspecified"
    name: str = ""
    base_bytes: int = 0
    new_bytes: int = 0
    change_bytes: int = 0
    change_percent: Optional[float] = None
    noise_bytes: int = 0


@dataclass(frozen=True)
class MemorySpace:
    memory_class: MemoryClass = "unspecified"
    gpu: Optional[Gpu] = None
    title: str = ""
    peak_bytes: int = 0
    peak_ns: int = 0
    peak_reserved_bytes: Optional[int] = None
    end_bytes: int = 0
    allocation_count: int = 0
    release_count: int = 0
    failure_count: int = 0
    earlier_bytes: int = 0


@dataclass(frozen=True)
class MemoryUsage:
    start_ns: list[float] = field(default_factory=list)
    max_bytes: list[float] = field(default_factory=list)
    last_bytes: list[float] = field(default_factory=list)
    max_ns: list[float] = field(default_factory=list)
    reserved_bytes: list[float] = field(default_factory=list)
    end_ns: int = 0


@dataclass(frozen=True)
class NamedFrame:
    kind: FrameKind = "native"
    name: str = ""
    module: str = ""
    file: str = ""
    line: int = 0


@dataclass(frozen=True)
class NamedTime:
    name: str = ""
    count: int = 0
    total_ns: int = 0


@dataclass(frozen=True)
class Origin:
    host: str = ""
    user: str = ""
    command: list[str] = field(default_factory=list)
    directory: str = ""
    name: str = ""
    tags: dict[str, str] = field(default_factory=dict)
    start_ns: int = 0
    start_unix_ns: int = 0
    warpline_version: str = ""
    driver_version: str = ""
    tool: str = ""
    placement: Optional[Placement] = None
    attached: bool = False
    trigger: Optional[Trigger] = None
    parts: list[Part] = field(default_factory=list)
    job: str = ""
    traced_memory: bool = False


@dataclass(frozen=True)
class OtherGpu:
    vendor: str = ""
    name: str = ""
    pci_address: str = ""
    pci_id: str = ""
    kernel_driver: str = ""
    memory_bytes: int = 0
    problem: str = ""


@dataclass(frozen=True)
class PagedAllocation:
    site: AllocationSite = field(default_factory=lambda: AllocationSite())
    address: int = 0
    bytes: int = 0
    made_ns: int = 0
    figures: PagingFigures = field(default_factory=lambda: PagingFigures())


@dataclass(frozen=True)
class Paging:
    total: PagingFigures = field(default_factory=lambda: PagingFigures())
    allocations: list[PagedAllocation] = field(default_factory=list)
    allocation_count: int = 0


@dataclass(frozen=True)
class PagingFigures:
    gpu_faults: int = 0
    cpu_faults: int = 0
    to_gpu_bytes: int = 0
    to_host_bytes: int = 0
    between_gpus_bytes: int = 0
    prefetched_bytes: int = 0
    evicted_bytes: int = 0
    returned_bytes: int = 0
    migration_ns: int = 0
    gpu_fault_ns: int = 0


@dataclass(frozen=True)
class Part:
    host: str = ""
    ranks: list[int] = field(default_factory=list)
    alignment: Alignment = "unspecified"
    error_ns: Optional[int] = None
    failure: str = ""
    source: str = ""
    placement: Optional[Placement] = None


@dataclass(frozen=True)
class Placement:
    pod_namespace: str = ""
    pod: str = ""
    pod_uid: str = ""
    container: str = ""
    container_id: str = ""
    slurm_job: str = ""


@dataclass(frozen=True)
class ProgramExit:
    code: Optional[int] = None
    signal: Optional[int] = None


@dataclass(frozen=True)
class RankTime:
    rank: int = 0
    host: str = ""
    collective_count: int = 0
    communication_ns: int = 0
    exposed_ns: int = 0
    waiting_ns: int = 0
    last_count: int = 0
    late_ns: int = 0


@dataclass(frozen=True)
class Report:
    id: str = ""
    name: str = ""
    tags: dict[str, str] = field(default_factory=dict)
    created_unix_ns: int = 0
    user: str = ""
    imported: bool = False
    file_bytes: int = 0
    origin: Origin = field(default_factory=lambda: Origin())
    ending: Optional[Ending] = None
    summary: Summary = field(default_factory=lambda: Summary())
    pinned: bool = False


@dataclass(frozen=True)
class Run:
    id: str = ""
    host: str = ""
    user: str = ""
    spec: RunSpec = field(default_factory=lambda: RunSpec())
    state: RunState = "unspecified"
    cancel_requested: bool = False
    created_unix_ns: int = 0
    ended_unix_ns: int = 0
    outcome: Optional[RunOutcome] = None
    report: str = ""
    progress: Optional[RunProgress] = None
    host_online: bool = False
    started_on_host: bool = False
    placement: Optional[Placement] = None
    members: list[Member] = field(default_factory=list)
    group: str = ""
    watch: str = ""


@dataclass(frozen=True)
class RunOutcome:
    exit: Optional[ProgramExit] = None
    cancelled: bool = False
    ended_after_duration: bool = False
    error: str = ""
    warnings: list[str] = field(default_factory=list)
    started: bool = False
    watch: Optional[WatchState] = None


@dataclass(frozen=True)
class RunProgress:
    phase: RunPhase = "unspecified"
    elapsed_ns: int = 0
    events: int = 0
    lost_events: int = 0
    warnings: list[str] = field(default_factory=list)
    execution: int = 0
    executions: int = 0
    measured_launches: int = 0
    watch: Optional[WatchState] = None


@dataclass(frozen=True)
class RunSpec:
    command: list[str] = field(default_factory=list)
    directory: str = ""
    directory_is_optional: bool = False
    environment: dict[str, str] = field(default_factory=dict)
    trace: list[str] = field(default_factory=list)
    sample_cpu: bool = False
    all_api_calls: bool = False
    delay_ns: int = 0
    duration_ns: int = 0
    capture_profiler_api: bool = False
    end_after_duration: bool = False
    wait_primary_only: bool = False
    name: str = ""
    tags: dict[str, str] = field(default_factory=dict)
    counters: Optional[CounterSpec] = None
    sent: list[SentFile] = field(default_factory=list)
    sample_hz: int = 0
    os_call_threshold_ns: int = 0
    backtrace: bool = False
    cpu_counters: list[str] = field(default_factory=list)
    attach: Optional[AttachTarget] = None
    gpu_metrics: Optional[bool] = None
    gpu_metrics_hz: int = 0
    watch: Optional[WatchRule] = None
    start_server_ns: int = 0
    time_draws: bool = False
    frame: str = ""


@dataclass(frozen=True)
class Scope:
    hosts: list[str] = field(default_factory=list)
    namespaces: list[str] = field(default_factory=list)
    users: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class SentFile:
    path: str = ""
    upload: str = ""
    bytes: int = 0
    sha256: str = ""
    executable: bool = False


@dataclass(frozen=True)
class StartUp:
    length_ns: int = 0
    before_gpu_ns: int = 0
    gpu_busy_ns: int = 0
    calls: list[NamedTime] = field(default_factory=list)


@dataclass(frozen=True)
class Steps:
    count: int = 0
    range: str = ""
    median_ns: int = 0
    min_ns: int = 0
    max_ns: int = 0
    warm_up_count: int = 0


@dataclass(frozen=True)
class Summary:
    kernel_count: int = 0
    kernel_ns: int = 0
    copy_count: int = 0
    copy_ns: int = 0
    copy_bytes: int = 0
    memset_count: int = 0
    span_ns: int = 0
    idle_ns: int = 0
    api_call_count: int = 0
    range_count: int = 0
    frame_count: int = 0
    lost_events: int = 0
    losses: list[Loss] = field(default_factory=list)
    truncated: bool = False
    headline: Optional[Breakdown] = None
    headline_is_steady_state: bool = False
    gpus: list[GpuSummary] = field(default_factory=list)
    process_count: int = 0
    wall_ns: int = 0
    notes: list[str] = field(default_factory=list)
    measured_launches: int = 0
    cpu_sample_count: int = 0
    os_call_count: int = 0
    rank_count: int = 0
    reading_count: int = 0
    totals_only: bool = False
    source_tables: list[str] = field(default_factory=list)
    render_pass_count: int = 0
    render_pass_ns: int = 0
    command_buffer_count: int = 0
    draw_count: int = 0
    pipeline_count: int = 0
    has_graphics: bool = False
    has_memory: bool = False
    peak_memory_bytes: int = 0
    peak_tensor_bytes: int = 0
    failed_allocation_count: int = 0
    migrated_bytes: int = 0


@dataclass(frozen=True)
class TimeRange:
    start_ns: int = 0
    end_ns: int = 0


@dataclass(frozen=True)
class Top:
    groups: list[TopGroup] = field(default_factory=list)
    more_groups: int = 0
    uncounted_reports: int = 0
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class TopEntry:
    name: str = ""
    title: str = ""
    time_ns: int = 0
    percent: float = 0.0
    launches: int = 0
    report_count: int = 0
    example_report: str = ""


@dataclass(frozen=True)
class TopGroup:
    name: str = ""
    report_count: int = 0
    total_ns: int = 0
    entries: list[TopEntry] = field(default_factory=list)
    other_ns: int = 0


@dataclass(frozen=True)
class Trigger:
    rule: str = ""
    evidence: str = ""
    start_ns: int = 0
    end_ns: int = 0
    watch: str = ""


@dataclass(frozen=True)
class WatchRule:
    slow_range: Optional[WatchRuleSlowRange] = None
    level: Optional[WatchRuleLevel] = None
    every_ns: Optional[int] = None
    before_ns: int = 0
    after_ns: int = 0
    cooldown_ns: int = 0
    max_reports: int = 0


@dataclass(frozen=True)
class WatchRuleLevel:
    metric: str = ""
    threshold: float = 0.0
    above: bool = False
    for_ns: int = 0


@dataclass(frozen=True)
class WatchRuleSlowRange:
    name: str = ""
    over_ns: int = 0


@dataclass(frozen=True)
class WatchState:
    processes: int = 0
    reports: int = 0
    suppressed: int = 0
    last_report_unix_ns: int = 0
    runs: list[str] = field(default_factory=list)
    problem: str = ""


@dataclass(frozen=True)
class Window:
    kind: WindowKind = "unspecified"
    start_ns: int = 0
    end_ns: int = 0
    length_ns: int = 0
    range: str = ""
