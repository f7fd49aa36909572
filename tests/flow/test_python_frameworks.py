"""In each project, the lines that end in `# found` are exactly the traced flows."""

import pytest

from tests.flow.projects import traced_and_marked

PROJECTS = {
    "django": {
        "shop/urls.py": """
            from django.urls import path, re_path
            from . import views
            urlpatterns = [
                path("a/<name>/<int:page>", views.by_name),
                re_path(r"^b/(?P<code>\\d+)/(?P<rest>.*)$", views.by_pattern),
                path("c/<name>", views.Report.as_view()),
            ]
        """,
        "shop/views.py": """
            import os
            from django.views import View
            def by_name(request, name, page):
                os.system(name)  # found
                os.system(f"show {page}")
                os.system(request.META["HTTP_REFERER"])  # found
                os.system(request.META["REMOTE_ADDR"])
                os.system(request.user.username)
            def by_pattern(request, code, rest):
                os.system(code)
                os.system(rest)  # found
            def helper(request, command):
                os.system(command)
            class Report(View):
                def get(self, request, name):
                    helper(request, "date")
                    os.system(name)  # found
                def title(self):
                    os.system(self.request.GET.get("q"))  # found
                    os.system(self.kwargs["name"])  # found
        """,
    },
    "rest framework": """
        import os
        from rest_framework.decorators import api_view
        from rest_framework.viewsets import ViewSet
        @api_view(["POST"])
        def run(request):
            os.system(request.data["line"])  # found
        class Jobs(ViewSet):
            def retrieve(self, request, pk=None):
                os.system(pk)  # found
                os.system(request.query_params.get("q"))  # found
    """,
    "flask": """
        import os
        from flask import *
        app = Flask(__name__)
        @app.route("/<name>/<int:page>")
        @with_account
        def page(account, name, page):
            os.system(name)  # found
            os.system(f"show {page} {account}")
            os.system(request.args.get("n", type=int))
            os.system(request.get_json()["job"]["line"])  # found
            return name  # found
    """,
    "fastapi": """
        import os
        from typing import Annotated
        from fastapi import Depends, FastAPI, Query, Request
        from fastapi.responses import HTMLResponse
        app = FastAPI()
        @app.post("/jobs/{name}")
        async def job(name: str, count: int, body: Job, raw: Request, q: Annotated[str, Query()], db=Depends(connect)):
            os.system(name)  # found
            os.system(f"repeat {count} {db.name}")
            os.system(body.line)  # found
            os.system(q)  # found
            os.system((await raw.json())["line"])  # found
            return name
        @app.get("/page", response_class=HTMLResponse)
        def page(name: str):
            return name  # found
        @app.post("/ask")
        def ask(request: Question):
            eval(request.expression)  # found
    """,
    "fastapi's sign-in form": """
        import os
        from fastapi import Depends
        @app.post("/token")
        def token(args: str, given: OAuth2PasswordRequestForm = Depends()):
            os.system(given.username)  # found
            os.system(args)  # found
    """,
    "connexion": """
        import os, connexion
        def ping(body):
            os.system(body["host"])  # found
        def tidy(folder):
            os.system(folder)
        def on_problem(problem):
            os.system(problem)
        tidy("cache")
        connexion.App(__name__).add_error_handler(500, on_problem)
    """,
    "aiohttp": """
        import os
        from aiohttp import web
        async def page(request):
            form = await request.post()
            os.system(form["line"])  # found
            os.system(request.match_info["name"])  # found
            os.system(request.app["command"])
            web.Response(text=request.query["q"])
            return web.Response(text=request.query["q"], content_type="text/html")  # found
        async def talk(request):
            async for message in web.WebSocketResponse():
                os.system(message.data)  # found
    """,
    "a server's own console": """
        import os, sys, flask
        exec(sys.stdin.read(), {"app": app})
        eval(input())  # found
        exec(flask.request.data, {})  # found
    """,
    "declared types": {
        "models.py": """
            import enum, pydantic
            class Size(str, enum.Enum): ...
            class Base(pydantic.BaseModel):
                copies: int | None = 1
            class Order(Base):
                name: str
                either: int | str
        """,
        "main.py": """
            import os, fastapi
            from models import Order, Size
            @app.post("/print")
            def print_it(order: Order, size: Size, either: int | str):
                os.system(f"lp -n {order.copies} -o {size.value}")
                os.system(order.name)  # found
                os.system(order.either)  # found
                os.system(either)  # found
        """,
    },
    "unpacked arguments": """
        import os
        from flask import request
        def run(line, *words):
            os.system(line)
            os.system(words[0])  # found
        run("ls", *request.args.getlist("word"))
    """,
    "a data class": """
        import os
        from dataclasses import dataclass
        from flask import request
        @dataclass
        class Job:
            line: str
            tidy: str = "true"
            def start(self):
                os.system(self.line)  # found
                os.system(self.tidy)
        Job(request.args["line"]).start()
    """,
    "tornado": {
        "base.py": """
            import tornado.web
            class SiteHandler(tornado.web.RequestHandler): ...
        """,
        "pages.py": """
            import os
            from base import SiteHandler
            class Page(SiteHandler):
                def get(self, name):
                    os.system(name)  # found
                    os.system(self.request.body)  # found
                    self.write({"q": self.get_argument("q")})
                    self.write(self.get_argument("q"))  # found
        """,
    },
    "http.server": """
        from http.server import BaseHTTPRequestHandler
        from urllib.parse import parse_qs, urlparse
        class Pages(BaseHTTPRequestHandler):
            def do_POST(self):
                query = parse_qs(urlparse(self.path).query)
                open(query["file"][0])  # found
                eval(self.rfile.read(10))  # found
                self.wfile.write(self.headers["Referer"].encode())  # found
    """,
    "graphene": """
        import os, graphene
        class Query(graphene.ObjectType):
            def resolve_ping(root, info, host):
                os.system("ping " + host)  # found
                os.system(info.field_name)
    """,
    "strawberry": """
        import os, strawberry
        @strawberry.type
        class Query:
            @strawberry.field
            def ping(self, host: str, count: int) -> str:
                os.system(f"ping -c {count}")
                os.system("ping " + host)  # found
    """,
    "ariadne": """
        import os
        from ariadne import QueryType
        query = QueryType()
        @query.field("ping")
        def ping(_, info, host):
            os.system("ping " + host)  # found
    """,
    "bottle": """
        import os
        from bottle import request, route
        @route("/<name>/<page:int>")
        def page(name, page):
            os.system(name)  # found
            os.system(f"show {page}")
            os.system(request.forms.get("line"))  # found
    """,
    "falcon": """
        import os, falcon
        class Jobs:
            def on_get(self, req, resp, name):
                os.system(name)  # found
                os.system(req.get_param("line"))  # found
    """,
    "pyramid": """
        import os
        from pyramid.view import view_config
        @view_config(route_name="job")
        def job(request):
            os.system(request.matchdict["name"])  # found
    """,
    "starlette": """
        import os
        from starlette.requests import Request
        async def job(incoming: Request):
            os.system(incoming.path_params["name"])  # found
    """,
    "wsgi": """
        import os
        def application(environ, start_response):
            os.system(environ.get("QUERY_STRING"))  # found
            os.system(environ["SERVER_NAME"])
    """,
    "console": """
        import os, sys
        os.system(input())  # found
        os.system(sys.argv[1])
        open(sys.argv[1])
    """,
    "an HTTP client is not a server": """
        import os
        def send(request):
            os.system(request.url)
    """,
}


@pytest.mark.parametrize("framework", PROJECTS)
def test_sources(framework):
    traced, marked = traced_and_marked(PROJECTS[framework])
    assert traced == marked
