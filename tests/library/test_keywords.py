"""What the functions make of their keywords."""

import pytest

import orchestrator
from orchestrator.engine.store import Store
from tests.support.scripted_agent import CLEAN, Crash, scripted_agent


async def listen(event):
    pass


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"report_dir": "reports"}, "does not apply to run_audit"),
        ({"output": "report.json"}, r"Report\.to_json"),
        ({"job": 2}, "did you mean jobs"),
        ({"agent": print}, "is no agent"),
        ({"scanners": 1}, "pass a list"),
        ({"on_event": listen}, "never awaited"),
    ],
)
async def test_a_keyword_that_could_not_take_effect_is_refused(target, keywords, cause):
    with pytest.raises(orchestrator.UsageError, match=cause):
        await orchestrator.run_audit(target, **keywords)
    assert Store.at().runs() == []


async def test_resume_takes_the_original_keywords_again_but_no_changed_one(target):
    with scripted_agent(lambda *_: Crash()) as agent:
        keywords = {"only": ["find-bugs"], "fail_on": "note", **agent.keywords}
        first = await orchestrator.run_audit(target, **keywords)
        assert first.verdict == "INCOMPLETE"
        agent.script = lambda *_: CLEAN
        with pytest.raises(orchestrator.UsageError, match="--agent cannot change"):
            await orchestrator.resume(first.run_id, agent="api")
        assert (await orchestrator.resume(first.run_id, **keywords)).verdict == "GOOD"
