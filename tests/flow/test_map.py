"""The map, as its job stores it and its reader gives it back."""

import trio

from tests.checks.scanning import target_of
from tests.support.repos import write_files
from workers.contract.code_map import Caller, EntryPoint, Function, read_map
from workers.contract.pool import open_pool
from workers.scanners.flows import FlowMap
from workers.scanners.jobs import scanner_jobs

SHOP = {
    "shop/__init__.py": "",
    "shop/web.py": """import flask
from shop import orders
from .orders import Cart
app = flask.Flask(__name__)

@app.post("/orders")
@app.post("/v1/orders")
def order():
    Cart().total()
    return orders.load(flask.request.data)

def health():
    return "ok"

app.add_url_rule("/health", view_func=health)
""",
    "shop/orders.py": """import os, requests
from yaml import load as parse

def load(text):
    requests.Session().get(os.getenv("HOOK"))
    return parse(text)

class Cart:
    def total(self):
        return load("1")
""",
    "notes.txt": "no code",
}


async def drawn(root, state):
    (job,) = scanner_jobs(FlowMap(), target_of(root), step="map", tool_cache=state)
    async with open_pool(stages=state / "stages", tool_cache=state) as pool:
        outcome = await pool.execute(job, job_folder=state / "kept", timeout=120)
    assert outcome.status == "completed", outcome.detail
    return read_map(state / "kept" / name for name in outcome.artifacts)


def test_the_map_has_functions_routes_imports_and_callers(tmp_path):
    root = write_files(tmp_path / "shop", SHOP)
    (root / "Café.java").write_text("class Café {\n  void pay() {}\n}\n", encoding="utf-16")
    files = trio.run(drawn, root, tmp_path)

    web, orders = files["shop/web.py"], files["shop/orders.py"]
    assert "notes.txt" not in files
    assert files["Café.java"].functions == [Function("Café.pay", 2, 2, [])]
    assert web.entry_points == [
        EntryPoint(8, "order", ["POST"], "/orders"),
        EntryPoint(8, "order", ["POST"], "/v1/orders"),
        EntryPoint(12, "health", [], "/health"),
    ]
    assert (web.packages, web.imports) == (["flask"], ["shop/orders.py"])
    assert orders.packages == ["os", "requests", "yaml"]
    assert orders.symbols == ["os.getenv", "requests.Session", "requests.Session().get", "yaml.load"]
    assert orders.functions == [
        Function("load", 4, 6, [Caller("shop/orders.py", 10, "Cart.total"), Caller("shop/web.py", 10, "order")]),
        Function("Cart.total", 9, 10, [Caller("shop/web.py", 9, "order")]),
    ]
    assert [function.name for function in orders.functions_at([2, 10])] == ["Cart.total"]
