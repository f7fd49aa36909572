"""A small faulty project, and the commands that a release and today's program both run on it.

A release's records are about these very bytes. Add files here for a later release, and never change one.
"""

import json
import shutil
import subprocess

from tests.scanners.auditing import CRITICAL, advisory, write_osv
from tests.support.programs import TOOLS, require
from tests.support.repos import make_repo

PHASES = "21,23,55"
FILES = {
    "shop/web.py": """\
import os
import pickle

import requests
from flask import Flask, redirect, request, send_file

from shop.orders import find_orders

app = Flask(__name__)


@app.route("/orders")
def orders():
    return {"orders": find_orders(request.args["customer"])}


@app.route("/ping")
def ping():
    host = request.args["host"]
    os.system("ping -c 1 " + host)
    return "sent"


@app.route("/invoice")
def invoice():
    return send_file("/srv/invoices/" + request.args["name"])


@app.route("/preview")
def preview():
    return {"status": requests.get(request.args["url"], timeout=5).status_code}


@app.route("/leave")
def leave():
    return redirect(request.args["next"])


@app.route("/greet")
def greet():
    return "<h1>Hello " + request.args["name"] + "</h1>"


@app.route("/basket", methods=["POST"])
def basket():
    return {"items": len(pickle.loads(request.data))}
""",
    "shop/orders.py": """\
import sqlite3


def find_orders(customer):
    cursor = sqlite3.connect("shop.db").cursor()
    cursor.execute(
        "SELECT id FROM orders WHERE customer = '" + customer + "'"
    )
    return cursor.fetchall()
""",
    "front/server.js": """\
const express = require("express");
const fs = require("fs");
const mysql = require("mysql");
const { exec } = require("child_process");

const app = express();
const db = mysql.createPool({ host: "db" });

app.get("/products", (req, res) => {
  const sql = "SELECT * FROM products WHERE name = '" + req.query.name + "'";
  db.query(sql, () => res.sendStatus(200));
});

app.get("/resize", (req, res) => {
  exec("convert " + req.query.image + " out.png");
  res.sendStatus(202);
});

app.get("/manual", function manual(req, res) {
  const text = fs.readFileSync("/srv/manuals/" + req.query.page);
  res.json({ size: text.length });
});

app.get("/search", (req, res) => {
  res.send("<p>Nothing for " + req.query.term + "</p>");
});

app.get("/back", (req, res) => {
  res.redirect(req.query.to);
});

app.get("/fetch", async (req, res) => {
  const reply = await fetch(req.query.url);
  res.sendStatus(reply.status);
});
""",
    "front/calculator.ts": """\
import express, { Request, Response } from "express";

export const router = express.Router();

router.post("/sum", (req: Request, res: Response) => {
  const total: number = eval(req.body.formula);
  res.json({ total });
});
""",
    "stock/main.go": """\
package main

import (
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"os/exec"
)

var db *sql.DB

func count(w http.ResponseWriter, r *http.Request) {
	item := r.URL.Query().Get("item")
	db.Query(fmt.Sprintf("SELECT n FROM stock WHERE item = '%s'", item))
}

func label(w http.ResponseWriter, r *http.Request) {
	exec.Command("sh", "-c", "lp "+r.FormValue("label")).Run()
}

func sheet(w http.ResponseWriter, r *http.Request) {
	os.ReadFile("/srv/sheets/" + r.FormValue("name"))
}

func supplier(w http.ResponseWriter, r *http.Request) {
	http.Get(r.FormValue("url"))
}

func away(w http.ResponseWriter, r *http.Request) {
	http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
}

func main() {
	http.HandleFunc("/count", count)
	http.HandleFunc("/label", label)
	http.HandleFunc("/sheet", sheet)
	http.HandleFunc("/supplier", supplier)
	http.HandleFunc("/away", away)
}
""",
    "billing/Accounts.java": """\
package billing;

import java.io.FileInputStream;
import java.io.IOException;
import java.sql.SQLException;
import java.sql.Statement;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;

public class Accounts extends HttpServlet {
    private Statement statement;

    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        String owner = request.getParameter("owner");
        try {
            statement.executeQuery("SELECT total FROM accounts WHERE owner = '" + owner + "'");
        } catch (SQLException error) {
            response.sendError(500);
        }
    }

    protected void doPost(HttpServletRequest request, HttpServletResponse response) throws IOException {
        Runtime.getRuntime().exec("export-ledger " + request.getParameter("month"));
    }

    protected void doPut(HttpServletRequest request, HttpServletResponse response) throws IOException {
        new FileInputStream("/srv/statements/" + request.getParameter("file")).close();
    }

    protected void doDelete(HttpServletRequest request, HttpServletResponse response) throws IOException {
        response.sendRedirect(request.getParameter("next"));
    }

    protected void doOptions(HttpServletRequest request, HttpServletResponse response) throws IOException {
        response.getWriter().println("<b>" + request.getParameter("note") + "</b>");
    }
}
""",
    # Made up, and in pieces so that no scanner takes this file for a leak.
    "deploy/release.sh": "export GITHUB_TOKEN=ghp_" + "wWPw5k4aXcaT4fNP0Ucn" + "ZwJUVFk6LO0pINUx\n",
    "deploy/chat.yml": "bot: xoxb-" + "204815162342-4815162342108-" + "Zq7Lm2Xv9Rt4Kp8Wn3Yb6Hd1\n",
    "deploy/production.env": "DATABASE_URL=postgres://shop:" + "v8Kq2mZx7Lp4" + "@db.internal.invalid:5432/shop\n",
    "shop/keys.py": 'ADMIN_PASSWORD = "' + "t7Vq2LmX" + '9pRw4Zk8"\n',
    "requirements.txt": "six==1.16.0\nflask==1.0\n",
    "front/package-lock.json": '{"lockfileVersion": 3, "packages": {\n"node_modules/express": {"version": "4.0.0"}}}\n',
    "stock/go.mod": "module stock\n\nrequire example.invalid/yaml v1.0.0\n",
}
_GRAVE = {"severity": [{"type": "CVSS_V3", "score": CRITICAL}]}
ADVISORIES = (
    advisory("GHSA-aaaa-aaaa-aaaa", "PyPI", "flask", "2.0", aliases=["CVE-2099-0001"], **_GRAVE),
    advisory("PYSEC-2099-2", "PyPI", "flask", "1.1"),
    advisory("GHSA-bbbb-bbbb-bbbb", "npm", "express", "4.1.0", aliases=["CVE-2099-0003"], **_GRAVE),
    advisory("GO-2099-0004", "Go", "example.invalid/yaml", "1.2.0"),
)


class Sample:
    """The project in a folder, with a home of its own and no optional scanner but osv-scanner."""

    def __init__(self, folder, program):
        self.folder, self.program = folder, program
        self.target, self.state = make_repo(folder / "project", FILES), folder / "state"
        (folder / "bin").mkdir()
        for found in filter(None, [*map(shutil.which, ("git", "bwrap", "sh")), require("osv-scanner")]):
            (folder / "bin" / str(found).rpartition("/")[2]).symlink_to(found)
        write_osv(folder / "advisories/osv-scanner", *ADVISORIES)
        self.environment = {
            "HOME": str(folder / "home"),
            "PATH": str(folder / "bin"),
            "ORCHESTRATE_STATE_DIR": str(self.state),
            "ORCHESTRATE_TOOL_CACHE": str(TOOLS / "cache"),
            "OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY": str(folder / "advisories"),
        }

    def output(self, *arguments, stdin=""):
        command = [self.program, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=self.target, env=self.environment, input=stdin, capture_output=True, text=True, check=False
        )
        assert done.stdout, done.stderr
        return done.stdout

    def json(self, *arguments):
        return json.loads(self.output(*arguments, "--format", "json"))

    def audit(self, *arguments):
        return self.json("run", ".", "--only", PHASES, "--jobs", "1", *arguments)

    def json_keys(self):
        """Of each command that prints JSON. There must have been an audit."""
        frame = self.output("multidim", "analyze", "Move the orders table", "--format", "v2")
        (self.folder / "frame.json").write_text(frame)
        (self.folder / "analysis.json").write_text("{}")
        panel = ("--paths", "shop", "--agent-command", "sh")
        call = '{"tool": "Bash", "arguments": {"command": "rm notes"}}'
        printed = {
            "status": self.json("status"),
            "runs": self.json("runs"),
            "report --format sarif": json.loads(self.output("report", "--format", "sarif")),
            "run --dry-run": self.audit("--dry-run"),
            "panel --dry-run": self.json("panel", "--dry-run", *panel),
            "pipeline": self.json("pipeline"),
            "tools": self.json("tools"),
            "policy hook": json.loads(self.output("policy", "hook", "--manifest", "default", stdin=call)),
            "multidim analyze": json.loads(frame),
            "multidim validate": json.loads(self.output("multidim", "validate", "../frame.json", "../analysis.json")),
        }
        self.output("phase", "init", "--objective", "Bind the query", "--files", "shop/", "--proof", "pytest")
        printed["phase status"] = self.json("phase", "status")
        shutil.rmtree(self.target / ".claude")
        return {command: sorted(set(key_paths(value))) for command, value in printed.items()}


def key_paths(value, path=""):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from key_paths(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from key_paths(inner, f"{path}[]")
