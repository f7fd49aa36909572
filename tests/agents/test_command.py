from tests.agents.bench import FOUND
from tests.support.scripted_agent import scripted_agent


async def test_the_program_gets_the_prompt_and_its_role(bench):
    with scripted_agent(lambda *_: FOUND) as agent:
        outcome = await bench.review(agent.options)
    assert [(f.source, f.line, f.doubt) for f in outcome.findings] == [("critic", 5, None)], outcome
    [call] = agent.calls
    assert (call.role, call.worker, call.cwd) == ("persona", "critic", str(bench.target))
    assert call.prompt.startswith("Think like a critic.\n\nReview app.py.")
