"""Policy on a virtual clock: the jobs here only sleep."""

import math

import anyio
import pytest
import trio.testing
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.engine.budget import Budget, Limits
from orchestrator.engine.cache import ResultCache
from orchestrator.engine.plan import Breaker, Step
from orchestrator.engine.run import create_run, hold_run
from orchestrator.engine.scheduler import Engine
from orchestrator.engine.state import Stop
from orchestrator.engine.store import Store
from orchestrator.runs.ledger import is_live_ugly
from orchestrator.runs.outage import OutageWatch
from sandbox.isolation import Isolation
from workers.contract.finding import Finding, Judgement, Ruling, Severity
from workers.contract.job import Job, Lane
from workers.contract.outcome import Outcome, Reason, Status, Usage
from workers.contract.pool import AGENT_SLOTS, Pool, cpu_count

UGLY = Finding(title="drops every table", severity=Severity.UGLY, source="a")


class StagelessPool(Pool):
    async def execute(self, job, *, meter, store, **_):
        outcome = await job.work(meter)
        await store(outcome, None)
        with anyio.CancelScope(shield=True):
            await anyio.sleep(outcome.data.get("seconds_to_clear_up", 0))
        return outcome


class Bench:
    def __init__(self, root):
        self.store = Store(root)
        self.store.prepare()
        self.folder = create_run(self.store, kind="test", target="/t", notes={})
        self.started, self.active, self.most_active = [], 0, 0

    def job(self, name, seconds=1, outcome=None, spends=(), key=None, lane=Lane.AGENT):
        async def work(meter):
            self.started.append(name)
            self.active += 1
            self.most_active = max(self.most_active, self.active)
            try:
                for tokens in spends or [0]:
                    meter.stop_if_over_budget()
                    await anyio.sleep(seconds)
                    meter.charge(Usage(input_tokens=tokens))
            finally:
                self.active -= 1
            return outcome or Outcome()

        estimate = Usage(input_tokens=100) if spends else None
        return Job(
            id=name, source=name, key=key or name, work=work, target=self.store.root, estimate=estimate, lane=lane
        )

    def step(self, name, *needs, **job):
        return Step(id=name, needs=needs, plan=lambda _: [self.job(name, **job)])

    def execute(self, steps, *, jobs=8, tokens=math.inf, is_default=False, breaker=None, **options):
        async def attempt():
            pool = StagelessPool(
                supervisor=None, scratch=None, isolation=Isolation.ADVISORY, tool_cache=None, jobs=jobs
            )
            with hold_run(self.folder) as run:
                run.state.stop = None
                run.journal.sync = anyio.lowlevel.cancel_shielded_checkpoint
                budget = Budget(Limits(tokens=tokens, is_default=is_default), run.state.usage)
                cache = ResultCache(self.store.root / "cache")
                await Engine(run=run, pool=pool, cache=cache, budget=budget, **options).execute(steps, breaker)
                self.seconds = anyio.current_time()
                assert self.active == 0
                return run.state

        return trio.run(attempt, clock=trio.testing.MockClock(autojump_threshold=0))


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@given(st.lists(st.tuples(st.integers(1, 9), st.sets(st.integers(0, 11))), min_size=1, max_size=12), st.integers(1, 5))
def test_any_graph_runs_each_job_once_after_its_needs_and_within_the_limit(tmp_path_factory, shape, jobs):
    bench = Bench(tmp_path_factory.mktemp("graph"))

    def step(number, seconds, needs):
        needs = tuple(f"{need:02}" for need in needs if need < number)

        def plan(state):
            assert all(map(state.is_done, needs))
            return [bench.job(f"{number:02}", seconds)]

        return Step(id=f"{number:02}", needs=needs, plan=plan)

    steps = [step(number, *node) for number, node in enumerate(shape)]
    bench.execute(steps, jobs=jobs)
    assert (bench.started if jobs == 1 else sorted(bench.started)) == [step.id for step in steps]
    assert bench.most_active <= jobs


def test_a_step_may_go_first(bench):
    bench.execute([bench.step("a"), evolve(bench.step("b"), priority=1), bench.step("c")], jobs=1)
    assert bench.started == ["b", "a", "c"]


def test_the_next_job_does_not_wait_for_a_stage_to_be_removed(bench):
    slow_to_clear = Outcome(data={"seconds_to_clear_up": 100})
    bench.execute([bench.step("a", outcome=slow_to_clear), bench.step("b", "a")], jobs=1, time_budget=10)
    assert bench.started == ["a", "b"]


def test_a_need_that_points_forwards_is_a_bug(bench):
    with pytest.raises(ValueError, match="do not come before"):
        bench.execute([bench.step("a", "b"), bench.step("b")])


@pytest.mark.parametrize(("lane", "slots"), [(Lane.AGENT, AGENT_SLOTS), (Lane.CPU, cpu_count())])
def test_each_lane_has_its_own_default_limit(bench, lane, slots):
    bench.execute([bench.step(str(number), lane=lane) for number in range(3 * slots)], jobs=None)
    assert bench.most_active == slots


def test_resuming_repeats_only_what_failed_or_went_stale(bench):
    bench.execute([bench.step("kept"), bench.step("stale"), bench.step("failed", outcome=Outcome.failed("no"))])
    bench.started.clear()
    bench.execute([bench.step("kept"), bench.step("stale", key="new"), bench.step("failed")], read_cache=False)
    assert sorted(bench.started) == ["failed", "stale"]


@pytest.mark.parametrize(("read_cache", "repeated"), [(True, ["failed"]), (False, ["good", "failed"])])
def test_another_run_gets_successes_from_the_cache(bench, read_cache, repeated):
    second = Bench(bench.store.root)
    for each in (bench, second):
        steps = [each.step("good"), each.step("failed", outcome=Outcome.failed("no"))]
        each.execute(steps, jobs=1, read_cache=read_cache)
    assert second.started == repeated


def test_the_time_budget_cuts_running_jobs_and_leaves_them_pending(bench):
    state = bench.execute([bench.step("quick"), bench.step("slow", seconds=100)], time_budget=10)
    assert (state.stop, state.is_done("quick"), state.is_done("slow")) == (Stop.BUDGET, True, False)
    assert bench.seconds <= 10


def test_a_budget_too_small_for_one_call_starts_none_but_free_jobs_still_run(bench):
    state = bench.execute([bench.step("paid", spends=[1000]), bench.step("free")], tokens=99)
    assert (bench.started, state.stop) == (["free"], Stop.BUDGET)


@given(st.integers(100, 30_000), st.integers(100, 5000), st.integers(1, 12))
def test_fan_out_passes_a_budget_by_at_most_one_call(tmp_path_factory, budget, cost, jobs):
    bench = Bench(tmp_path_factory.mktemp("budget"))
    steps = [bench.step(f"{number:02}", spends=[cost], seconds=1 + number % 3) for number in range(15)]
    spent = bench.execute(steps, jobs=jobs, tokens=budget).usage.tokens
    assert min(budget - cost, 15 * cost - 1) < spent <= max(budget, cost)
    assert bench.execute(steps, jobs=jobs).usage.tokens == 15 * cost


def test_a_budget_of_a_few_large_calls_waits_for_the_first(bench):
    steps = [bench.step(str(number), spends=[3_000_000]) for number in range(8)]
    assert bench.execute(steps, tokens=10_000_000).usage.tokens == 9_000_000


@given(st.integers(1, 150), st.booleans())
def test_a_large_cap_holds_whatever_a_call_costs(tmp_path_factory, millions, is_default):
    bench, cost = Bench(tmp_path_factory.mktemp("cap")), millions * 10**6
    steps = [bench.step(str(number), spends=[cost]) for number in range(9)]
    assert bench.execute(steps, tokens=50 * 10**6, is_default=is_default).usage.tokens <= max(cost, 50 * 10**6)


@given(st.lists(st.tuples(st.integers(1000, 2000), st.integers(1, 9)), min_size=9, max_size=20), st.integers(1, 20_000))
def test_uneven_calls_pass_a_budget_by_at_most_one(tmp_path_factory, calls, budget):
    bench = Bench(tmp_path_factory.mktemp("uneven"))
    steps = [bench.step(f"{n:02}", spends=[cost], seconds=seconds) for n, (cost, seconds) in enumerate(calls)]
    assert bench.execute(steps, tokens=budget).usage.tokens <= budget + max(cost for cost, _ in calls)


def test_under_the_default_cap_slow_calls_overlap_and_pass_it_by_at_most_one(bench):
    steps = [bench.step(str(number), spends=[10**7], seconds=300) for number in range(9)]
    spent = bench.execute(steps, tokens=5 * 10**7, is_default=True).usage.tokens
    assert (spent, bench.most_active) == (6 * 10**7, 6)


@pytest.mark.parametrize("cap", [{}, {"tokens": 5 * 10**7, "is_default": True}], ids=["no cap", "default"])
def test_calls_that_pay_as_they_go_all_run_at_once(bench, cap):
    bench.execute([bench.step(str(number), spends=[1000] * 50) for number in range(8)], **cap)
    assert (bench.most_active, bench.seconds < 52) == (8, True)


def test_a_streaming_job_is_stopped_mid_flight_and_its_spend_is_kept(bench):
    state = bench.execute([bench.step("stream", spends=[400] * 100)], tokens=1000)
    assert (state.usage.tokens, state.stop, state.is_done("stream")) == (1200, Stop.BUDGET, False)


def test_a_child_budget_is_bound_by_its_parent():
    parent = Budget(Limits(tokens=1000))
    first, second = Budget(parent=parent), Budget(parent=parent)
    first.charge("job", Usage(input_tokens=950))
    assert (second.admit(Usage(input_tokens=100)).name, second.spent.tokens) == ("NEVER", 0)


@pytest.mark.parametrize(("reason", "calls"), [(Reason.AGENT_UNAVAILABLE, 3), (Reason.EXECUTION_ERROR, 6)])
def test_a_failure_that_every_call_meets_stops_the_run_after_a_few(bench, reason, calls):
    failure = Outcome.failed("log in", reason)
    state = bench.execute(
        [bench.step(f"{n:02}", spends=[1], outcome=failure) for n in range(50)], jobs=2, throttle=OutageWatch()
    )
    assert (len(bench.started), state.stop) == (calls, Stop.AGENT_UNAVAILABLE)


def is_live(state, finding):
    return is_live_ugly(lambda state: list(state.steps), state, finding)


def ugly_steps(bench, finding=UGLY):
    found = Outcome(findings=(finding,))
    return [bench.step("a", outcome=found), bench.step("b", seconds=100), bench.step("c", "a")]


def test_an_ugly_cancels_what_runs_and_starts_nothing_new_now_or_on_resume(bench):
    for _ in range(2):
        state = bench.execute(ugly_steps(bench), breaker=Breaker(is_live=is_live))
        assert (state.stop, sorted(bench.started)) == (Stop.UGLY, ["a", "b"])
        assert bench.seconds <= 1


def test_nothing_starts_while_the_stage_of_an_ugly_is_being_removed(bench):
    found = Outcome(findings=(UGLY,), data={"seconds_to_clear_up": 5})
    steps = [bench.step("a", outcome=found), bench.step("b", seconds=2), bench.step("c", "b")]
    state = bench.execute(steps, breaker=Breaker(is_live=is_live))
    assert (state.stop, sorted(bench.started)) == (Stop.UGLY, ["a", "b"])


def test_keep_going_finishes_anyway(bench):
    state = bench.execute(ugly_steps(bench), breaker=Breaker(is_live=is_live, keep_going=True))
    assert (state.stop, state.is_done("c")) == (None, True)


DOUBTFUL = evolve(UGLY, doubt="no such file")


def ruled(judgement):
    return Outcome(rulings={UGLY.key: Ruling(ruling=judgement, reason="read it")})


@pytest.mark.parametrize(("finding", "confirm_all"), [(DOUBTFUL, False), (UGLY, True)])
@pytest.mark.parametrize(
    ("verdict", "stop"),
    [
        (ruled(Judgement.REFUTED), None),
        (ruled(Judgement.CONFIRMED), Stop.UGLY),
        (Outcome(), Stop.UGLY),
        (Outcome(status=Status.FAILED, reason=Reason.TIMEOUT), Stop.UGLY),
    ],
)
def test_a_questioned_ugly_trips_unless_the_adjudicator_refutes_it(bench, finding, confirm_all, verdict, stop):
    def second_look(job, findings):
        return bench.job("judge", outcome=verdict)

    breaker = Breaker(is_live=is_live, second_look=second_look, confirm_all=confirm_all)
    state = bench.execute(ugly_steps(bench, finding), breaker=breaker)
    assert (state.stop, "judge" in bench.started, "c" in bench.started) == (stop, True, stop is None)


def test_a_questioned_ugly_trips_when_no_adjudicator_can_be_paid(bench):
    breaker = Breaker(is_live=is_live, second_look=lambda *_: bench.job("judge", spends=[1000]))
    assert bench.execute(ugly_steps(bench, DOUBTFUL), breaker=breaker, tokens=1).stop is Stop.UGLY
