"""JavaScript and TypeScript as projects write them. The BLOCKERs are the lines that end in `// found`."""

import contextlib

import pytest

from tests.flow.projects import hits_in, traced_and_marked
from workers.flow.catalogue import load_catalogue
from workers.flow.ir import UnparsableError
from workers.flow.languages.javascript import LANGUAGE
from workers.flow.summarise import summarise

SHELL = 'import { exec } from "child_process";\n'
ROUTE = 'app.get("/", (req, res) => {{ {} }});'
RUNS = "exec('ls ' + folder) // found\n"


def called(imports, call):
    return f"{imports}\n{ROUTE.format(call + '(req.query.folder)')}"


MODULES = {
    "named": {
        "a.js": called("import { list as ls } from './b.js'", "ls"),
        "b.ts": f"{SHELL}export const list = (folder) => {RUNS}",
    },
    "default": {
        "a.js": called("import ls from './b'", "ls"),
        "b/index.js": f"{SHELL}export default function (folder) {{ {RUNS} }}",
    },
    "re-exported": {
        "a.js": called("import * as all from './b'", "all.ls"),
        "b.js": "export * from './c'",
        "c.js": "export { list as ls } from './d'",
        "d.js": f"{SHELL}export {{ list }}; function list(folder) {{ {RUNS} }}",
    },
    "a sink under another name": {
        "a.js": "const { run } = require('./b');\napp.get('/', (req, res) => run('ls ' + req.query.a)) // found",
        "b.js": "exports.run = require('util').promisify(require('child_process').exec)",
    },
    "an object that grows": {
        "a.js": called("const b = require('./b')", "b.ls"),
        "b.js": f"{SHELL}var tools = module.exports = {{}}; tools.ls = function (folder) {{ {RUNS} }}",
    },
    "an export named like what it wraps": {
        "a.js": called("const b = require('./b')", "b.exec"),
        "b.js": f"var exec = require('child_process').exec; exports.exec = function (folder) {{ {RUNS} }}",
    },
    "compiled by TypeScript": {
        "a.js": called("const b_1 = __importDefault(require('./b'))", "(0, b_1.default)"),
        "b.js": """const cp = __importStar(require("child_process"));
            function ls(folder) { return __awaiter(this, void 0, void 0, function () { var name;
              return __generator(this, function (_a) { switch (_a.label) {
                case 0: return [4, Promise.resolve(folder)];
                case 1: name = _a.sent(); cp.exec("ls " + name); // found
                  return [2]; } }); }); }
            exports.default = ls;""",
    },
    "compiled by Babel": {
        "a.js": called("var _b = require('./b')", "new _b.Shell().ls"),
        "b.js": f"""{SHELL}Object.defineProperty(exports, "Shell", {{ get: function () {{ return Shell }} }});
            var Shell = function () {{ function Shell() {{}}
              _createClass(Shell, [{{ key: "ls", value: function ls(folder) {{ {RUNS} }} }}]); return Shell }}();""",
    },
    "UMD": {
        "a.js": called("const ls = require('./b')", "ls"),
        "b.js": """(function (root, make) {
            typeof exports === "object" ? module.exports = make(require("child_process"))
            : define(["child_process"], make) })(this, function (cp) {
              return function (folder) { cp.exec("ls " + folder) } // found
            })""",
    },
    "prototypes": {
        "a.js": f"const Job = require('./b');{ROUTE.format('new Job(req.query.folder).start()')}",
        "b.js": f"""{SHELL}module.exports = Job; function Base() {{}}
            Base.prototype = {{ start: function () {{ var self = this; later(function () {{
              exec("ls " + self.folder) // found
            }}) }} }};
            function Job(folder) {{ this.folder = folder }} util.inherits(Job, Base);""",
    },
    "tsconfig paths": {
        "tsconfig.json": '{ "extends": "./settings/tsconfig.paths", /* comment */ }',
        "settings/tsconfig.paths.json": '{"compilerOptions": {"baseUrl": "..", "paths": {"~tools/*": ["shared/*"],}}}',
        "src/a.ts": called("import { ls } from '~tools/file.tools'", "ls"),
        "shared/file.tools.ts": f"{SHELL}export function ls(folder: string) {{ {RUNS} }}",
    },
    "workspaces": {
        "apps/web/a.ts": called("import { ls } from '@shop/tools'", "ls"),
        "packages/tools/package.json": '{"name": "@shop/tools", "exports": {".": {"import": "./dist/main.js"}}}',
        "packages/tools/src/main.ts": f"{SHELL}export function ls(folder: string) {{ {RUNS} }}",
    },
}

FLOWS = {
    "promises": """const read = (req) => new Promise((resolve) => { let text = "";
          req.on("data", (chunk) => { text += chunk }); req.on("end", () => resolve(JSON.parse(text))) });
        http.createServer((req, res) => read(req).then(({ name }) => name).then((name) => exec("a " + name))) // found
        import http from "http";""",
    "a callback": """function load(name, done) { done(null, "a " + name) }
        app.get("/", (req, res) => load(req.query.a, (error, line) => exec(line))) // found""",
    "events": """bus.on("job", (job) => exec(job.line)) // found
        app.get("/", (req, res) => bus.emit("job", { line: req.query.a }))""",
    "middleware": """app.use((req, res, next) => { req.tenant = req.headers.tenant; next() });
        app.get("/", (req, res) => exec("a " + req.tenant)) // found""",
    "closures": """function make() { let line;
          function set(text) { line = text }
          function run() { exec(line) } // found
          return { set, run } }
        app.get("/", (req, res) => { const job = make(); job.set(req.query.a); job.run() })""",
    "remaining arguments keep their places": """const forward = (...given) => run(...given);
        function run(id, line, options) { exec(line); exec(options.fixed);
          exec(options.chosen) } // found
        app.get("/", (req, res) => forward(req.query.a, "ls", { fixed: "ls", chosen: req.query.b }))""",
    "a helper that proves nothing": """const isSafe = (name) => name.length > 0, isWord = (name) => /^\\w+$/.test(name);
        app.get("/", (req, res) => { const { a, b } = req.query; if (!isSafe(a) || !isWord(b)) return;
          exec("a " + b);
          exec("a " + a) }) // found""",
    "a variable that hides another": """app.get("/", (req, res) => { const line = "ls", id = Number(req.query.id);
          for (const id of req.body) { const line = "a " + id;
            exec(line) } // found
          exec(line + id) })""",
    "what is fetched is not what was asked for": """import { lookUp } from "directory"; import db from "database";
        app.get("/", async (req, res) => { exec(lookUp(req.query.a).line); exec(db.query("a", [req.query.a])[0]) })""",
    "a dead branch": 'const DEBUG = false; app.get("/", (req, res) => { if (DEBUG) exec(req.query.a) })',
    "a schema": """import { z } from "zod"; const id = z.string().uuid();
        const Job = z.object({ id, size: z.coerce.number(), name: z.string().min(1) }).strict();
        const run = (job) => { exec("a " + job.id + job.size);
          exec("a " + job.name) } // found
        app.post("/", (req, res) => { const result = Job.safeParse(req.body); if (result.success) run(result.data) });
        app.put("/", (req, res) => { Job.parse(req.body); exec("a " + req.body.size + id.parse(req.query.id)) })""",
    "a long text": 'app.get("/", (req, res) => exec(req.query.a // found\n' + ' + "b"' * 1500 + "))",
}

FRAMEWORKS = {
    "koa.js": 'router.get("/", async (ctx) => exec(ctx.request.body.a)) // found',
    "fastify.js": 'server.route({ url: "/", handler: async (request, reply) => exec(request.query.a) }) // found',
    "hapi.js": 'server.route({ path: "/", handler(request, h) { exec(request.payload.a) } }) // found',
    "hono.ts": 'app.post("/", async (c) => exec((await c.req.json()).a)) // found',
    "app/api/route.ts": "export const POST = async (r: Request) => exec((await r.formData()).get('a')) // found",
    "app/[id]/page.tsx": "export default function Page({ params }) { exec(params.id) } // found",
    "actions.ts": '"use server"\nexport async function save(name: string) { exec(name) } // found',
    "server/api/a.ts": "export default defineEventHandler(async (e) => exec((await readBody(e)).a)) // found",
    "routes/+page.server.ts": "export const load = ({ url }) => exec(url.searchParams.get('a')) // found",
    "routes/a.tsx": "export async function loader({ params }) { exec(params.a) } // found",
    "nest.ts": """import { Controller, Get, Query, Body, ParseIntPipe } from "@nestjs/common";
        class Order { size: number; @IsUUID() id: string; note: string }
        class Orders { place(order: Order) { exec("a " + order.size + order.id);
          exec("a " + order.note) } } // found
        @Controller("orders") export class Api { constructor(private readonly orders: Orders) {}
          @Get() one(@Query("n", ParseIntPipe) n, @Body() order: Order) {
            exec("a " + n); this.orders.place(order) } }""",
}

PAGES = {
    "Options.vue": """<template><p v-html="fixed" />
        <p v-html="shown" /> // found
        </template><script>export default { data() { return { fixed: "<b>" } },
        computed: { shown() { return this.$route.query.q } } }</script>""",
    "Setup.vue": """<script setup lang="ts">const route = useRoute();
        const rows = ref([route.query.q as string])
        </script><template><li v-for="row in rows">{{ row }}
        <p v-html="row" /> // found
        </li></template>""",
    "Page.svelte": """<script>import { page } from "$app/stores"; $: q = $page.url.searchParams.get("q")</script>
        {q} {@html escapeHtml(q)}
        {@html q} // found""",
    "Page.astro": """---
        const q = new URLSearchParams(location.search).get("q");
        ---
        <p set:html={q} /> // found""",
    "page.html": """<!-- <script>eval(location.hash)</script> --><script>const size = {{ size }};
        document.write(decodeURI(location.hash)) // found
        </script><script type="text/template"><b>not code</b></script>""",
    "search.component.ts": """import { ActivatedRoute } from "@angular/router";
        export class Search { private route = inject(ActivatedRoute);
          ngOnInit() { this.route.queryParams.subscribe(({ q }) => {
            this.html = this.sanitizer.bypassSecurityTrustHtml(q) }) } } // found""",
    "State.jsx": """function View() { const [text, setText] = useState("");
        useEffect(() => { setText(decodeURI(location.hash)) });
        return <Raw text={text} title={text} /> }
        const Raw = ({ text, title }) =>
          <p title={title} dangerouslySetInnerHTML={{ __html: text }} /> // found""",
}

PROJECTS = {
    **MODULES,
    **{name: {"a.js": SHELL + code} for name, code in FLOWS.items()},
    **{path: {path: f"{code}\n{SHELL}"} for path, code in FRAMEWORKS.items()},
    **{path: {path: code} for path, code in PAGES.items()},
}


@pytest.mark.parametrize("name", PROJECTS)
def test_the_marked_lines_are_the_blockers(name):
    traced, marked = traced_and_marked(PROJECTS[name], "javascript")
    assert traced == marked


def severities(files):
    return [(hit.weakness, hit.severity) for hit in hits_in(files, "javascript")]


@pytest.mark.parametrize(
    "code",
    [
        'app.get("/", validate(schema), (req, res) => exec("a " + req.query.a))',
        'import { jobSchema } from "shared"; app.get("/", (req, res) => exec("a " + jobSchema.parse(req.query).a))',
        'const run = (size: number) => exec("a " + size); app.get("/", (req, res) => run(req.query.a))',
    ],
)
def test_a_check_that_cannot_be_followed_lowers_the_rank(code):
    assert severities({"a.ts": SHELL + code}) == [("command-injection", "NON_BLOCKING")]


def test_only_what_a_package_offers_takes_values_from_outside():
    code = f"""{SHELL}export class Git {{
        log(branch) {{ exec("git log " + branch) }}
        private gc(level) {{ exec("git gc " + level) }}
        run(command) {{ exec(command) }} }}"""
    hits = hits_in({"package.json": '{"name": "git", "main": "dist/index.js"}', "src/index.ts": code}, "javascript")
    assert [(hit.line, hit.severity) for hit in hits if hit.severity != "NOTE"] == [(3, "NON_BLOCKING")]


@pytest.mark.parametrize(
    "body",
    [
        "path.reduce((at, key, n) => (n ? (at[key] = value) : at[key]), root)",
        "let at = root; path.forEach((key) => { at[key] = at[key] || value; at = at[key] })",
        "for (const key in arguments[1]) arguments[0][key] = put(arguments[0][key], arguments[1][key])",
    ],
)
def test_a_path_of_keys_pollutes_however_it_is_walked(body):
    assert severities(f"export function put(root, path, value) {{ {body} }}") == [
        ("prototype-pollution", "NON_BLOCKING")
    ]


def test_a_file_that_is_cut_short_is_read_or_refused():
    sources = [(path, code) for files in PROJECTS.values() for path, code in files.items() if len(code) < 2000]
    for path, code in sources:
        for end in range(7, len(code), 53):
            with contextlib.suppress(UnparsableError):
                assert summarise(path, code[:end].encode(), LANGUAGE, load_catalogue("javascript")).path == path


def test_what_the_grammar_lacks_costs_only_its_statement():
    code = SHELL + "const a = b |> c(%);\n" + ROUTE.format("exec(req.query.a)") + "\nlet d;\n"
    assert severities(code) == [("command-injection", "BLOCKER")]
