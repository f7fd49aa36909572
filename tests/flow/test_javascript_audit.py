"""One audit of a TypeScript service, as its users see it."""

import orchestrator
from tests.support.repos import write_files

SERVICE = {
    "package.json": '{"name": "shop", "private": true}',
    "tsconfig.json": '{"compilerOptions": {"paths": {"#shop/*": ["./src/*"]}}}',
    "src/routes.ts": """import { Router } from "express";
import { z } from "zod";
import { Orders } from "#shop/orders";
const Sorted = z.object({ column: z.enum(["date", "total"]) });
const router = Router(), orders = new Orders();
router.get("/by-name", async (req, res) => res.json(await orders.named(req.query.name as string)));
router.get("/sorted", async (req, res) => res.json(await orders.sorted(Sorted.parse(req.query))));
""",
    "src/orders.ts": """import { byName, inOrder } from "./store.js";
export class Orders {
  named = (name: string) => byName(name.trim());
  sorted(by: { column: string }) { return inOrder(by.column); }
}
""",
    "src/store.ts": """import { Pool } from "pg";
const pool = new Pool();
export const byName = (name: string) => pool.query(`SELECT * FROM orders WHERE name = '${name}'`);
export const inOrder = (column: string) => pool.query(`SELECT * FROM orders ORDER BY ${column}`);
""",
    "src/direct.js": """app.get("/a", (req, res) => db.query("SELECT * FROM t WHERE a = " + req.query.a));
const odd = a |> b(%);
app.get("/b", (req, res) => fetch(req.query.url));
""",
    "public/library.min.js": "eval(location.hash)\n",
    "views/page.ejs": "<h1><%= title %></h1>\n<script>eval(location.hash.slice(1))</script>\n",
}
SUPPRESSIONS = """
[[suppress]]
rule = "js-sql-assembled"
reason = "written for the first release, which did not follow this value"
[[suppress]]
source = "ast-grep"
rule = "js-ssrf"
reason = "the same"
"""


async def test_a_trace_crosses_three_files_and_a_validated_value_leaves_none(tmp_path):
    root = write_files(tmp_path, SERVICE | {"orchestrate.toml": SUPPRESSIONS})
    report = await orchestrator.run_audit(root, only=[21])

    found = {(each.file, each.line): each for issue in report.issues for each in issue.findings if each.trace}
    assert {place: (each.severity, each.state) for place, each in found.items()} == {
        ("src/store.ts", 3): ("BLOCKER", "suppressed"),
        ("src/direct.js", 1): ("BLOCKER", "open"),
        ("src/direct.js", 3): ("BLOCKER", "suppressed"),
        ("views/page.ejs", 2): ("BLOCKER", "open"),
    }
    files = [step.file for step in found["src/store.ts", 3].trace]
    assert list(dict.fromkeys(files)) == ["src/routes.ts", "src/orders.ts", "src/store.ts"]

    omitted = {
        each.file: (each.reason, each.detail) for each in report.coverage.omitted if each.source == "flow-summaries"
    }
    assert omitted == {
        "public/library.min.js": ("vendored", "minified or bundled"),
        "src/direct.js": ("unparsed_lines", "line 2"),
    }
    assert [each.file for each in report.coverage.unread] == ["views/page.ejs"]
