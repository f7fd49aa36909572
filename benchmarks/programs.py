"""Programs of any size in each language of the flow engine, in which a request reaches a shell once for each unit."""

from collections.abc import Callable
from string import Template
from typing import NamedTuple

Files = dict[str, str]
_LINKS_PER_HANDLER = 5


class Syntax(NamedTuple):
    path: str
    file: str
    handler: str
    """A function that is given a request."""
    helper: str
    """A function of the text `value`."""
    read: str
    """Puts a parameter of the request into `$name`."""
    branch: str
    """Adds `$name` to `all` if a function from outside says so, and otherwise runs `$body`."""
    run: str
    call: str
    call_elsewhere: str = ""
    """Of a function in the file `$other`, if that is written differently."""
    imports: str = ""


SYNTAX = {
    "python": Syntax(
        path="$unit.py",
        file="import os\nfrom flask import Flask, request\n$imports\napp = Flask(__name__)\n$body",
        handler='@app.route("/$name")\ndef $name():\n    all = ""\n$body',
        helper="def $name(value):\n$body",
        read='    $name = request.args["$name"]\n',
        branch="    if wanted($name):\n        all += $name\n    else:\n    $body",
        run='    os.system("ls " + $name)\n',
        call="    $callee($name)\n",
        imports="from $other import $callee",
    ),
    "javascript": Syntax(
        path="$unit.js",
        file='import { exec } from "child_process";\nimport express from "express";\n$imports\n'
        "const app = express();\n$body",
        handler='app.get("/$name", (req, res) => {\nlet all = "";\n$body});\n',
        helper="export function $name(value) {\n$body}\n",
        read="const $name = req.query.$name;\n",
        branch="if (wanted($name)) {\nall += $name;\n} else {\n$body}\n",
        run='exec("ls " + $name);\n',
        call="$callee($name);\n",
        imports='import { $callee } from "./$other.js";',
    ),
    "go": Syntax(
        path="$unit.go",
        file='package main\nimport (\n"net/http"\n"os/exec"\n)\n$body',
        handler='func $name(w http.ResponseWriter, r *http.Request) {\nall := ""\n$body}\n',
        helper="func $name(value string) {\n$body}\n",
        read='$name := r.FormValue("$name")\n',
        branch="if wanted($name) {\nall += $name\n} else {\n$body}\n",
        run='exec.Command("sh", "-c", "ls " + $name).Run()\n',
        call="$callee($name)\n",
    ),
    "java": Syntax(
        path="$unit.java",
        file="package app;\nimport javax.servlet.http.HttpServletRequest;\npublic class $unit {\n$body}\n",
        handler='public void $name(HttpServletRequest request) {\nString all = "";\n$body}\n',
        helper="static void $name(String value) {\n$body}\n",
        read='String $name = request.getParameter("$name");\n',
        branch="if (wanted($name)) {\nall += $name;\n} else {\n$body}\n",
        run='Runtime.getRuntime().exec(new String[] {"sh", "-c", "ls " + $name});\n',
        call="$callee($name);\n",
        call_elsewhere="$other.$callee($name);\n",
    ),
    "csharp": Syntax(
        path="$unit.cs",
        file="using System.Diagnostics;\nusing Microsoft.AspNetCore.Mvc;\npublic class $unit : Controller {\n$body}\n",
        handler='public void $name() {\nvar all = "";\n$body}\n',
        helper="internal static void $name(string value) {\n$body}\n",
        read='string $name = Request.Query["$name"];\n',
        branch="if (Wanted($name)) {\nall += $name;\n} else {\n$body}\n",
        run='Process.Start("sh", "-c ls " + $name);\n',
        call="$callee($name);\n",
        call_elsewhere="$other.$callee($name);\n",
    ),
    "php": Syntax(
        path="$unit.php",
        file="<?php\n$imports\n$body",
        handler='function $name() {\n$$all = "";\n$body}\n',
        helper="function $name($$value) {\n$body}\n",
        read='$$$name = $$_GET["$name"];\n',
        branch="if (wanted($$$name)) {\n$$all .= $$$name;\n} else {\n$body}\n",
        run='system("ls " . $$$name);\n',
        call="$callee($$$name);\n",
        imports='require_once "$other.php";',
    ),
    "ruby": Syntax(
        path="app/controllers/$unit.rb",
        file="class $unit < ActionController::Base\n${body}end\n",
        handler='def $name\nall = ""\n${body}end\n',
        helper="def $name(value)\n${body}end\n",
        read="$name = params[:$name]\n",
        branch="if wanted($name)\nall += $name\nelse\n${body}end\n",
        run='system("ls #{$name}")\n',
        call="$callee($name)\n",
        call_elsewhere="$other.new.$callee($name)\n",
    ),
    "rust": Syntax(
        path="src/$unit.rs",
        file="use actix_web::HttpRequest;\nuse std::process::Command;\n$imports\n$body",
        handler="pub fn $name(request: HttpRequest) {\nlet mut all = String::new();\n$body}\n",
        helper="pub fn $name(value: &str) {\n$body}\n",
        read='let $name = request.match_info().query("$name");\n',
        branch="if wanted($name) {\nall += $name;\n} else {\n$body}\n",
        run='Command::new("sh").arg("-c").arg(format!("ls {}", $name)).output();\n',
        call="$callee($name);\n",
        imports="use crate::$other::$callee;",
    ),
}


def _fill(template: str, **fields: str) -> str:
    return Template(template).substitute(fields)


def _file(syntax: Syntax, unit: str, body: str, imports: str = "") -> Files:
    return {_fill(syntax.path, unit=unit): _fill(syntax.file, unit=unit, body=body, imports=imports)}


def _handler(syntax: Syntax, name: str, call: str) -> str:
    return _fill(syntax.handler, name=f"on_{name}", body=_fill(syntax.read, name="given") + call)


def _helper(syntax: Syntax, name: str, more: str = "") -> str:
    return _fill(syntax.helper, name=name, body=_fill(syntax.run, name="value") + more)


def _calling(syntax: Syntax, callee: str) -> str:
    return _handler(syntax, callee, _fill(syntax.call, callee=callee, name="given"))


def _function(syntax: Syntax, names: list[str]) -> Files:
    steps = (
        _fill(syntax.read, name=name) + _fill(syntax.branch, name=name, body=_fill(syntax.run, name=name))
        for name in names
    )
    return _file(syntax, "App", _fill(syntax.handler, name="handle", body="".join(steps)))


def _one_file(syntax: Syntax, names: list[str]) -> Files:
    return _file(syntax, "App", "".join(_helper(syntax, name) + _calling(syntax, name) for name in names))


def _chain(syntax: Syntax, names: list[str]) -> Files:
    """A trace has a greatest length, so requests enter all along the chain."""
    calls = [*(_fill(syntax.call, callee=callee, name="value") for callee in names[1:]), ""]
    links = [_helper(syntax, name, call) for name, call in zip(names, calls, strict=True)]
    return _file(syntax, "App", "".join(links + [_calling(syntax, name) for name in names[::_LINKS_PER_HANDLER]]))


def _project(syntax: Syntax, names: list[str]) -> Files:
    """The handler of each file calls the helper of the next."""
    files: Files = {}
    for name, callee in zip(names, [*names[1:], names[0]], strict=True):
        other = {"other": callee.title(), "callee": callee}
        handler = _handler(syntax, name, _fill(syntax.call_elsewhere or syntax.call, name="given", **other))
        files |= _file(syntax, name.title(), _helper(syntax, name) + handler, _fill(syntax.imports, **other))
    return files


SHAPES: dict[str, Callable[[Syntax, list[str]], Files]] = {
    "one function": _function,
    "one file": _one_file,
    "a call chain": _chain,
    "a project": _project,
}
"""Each is given a name for every unit."""
