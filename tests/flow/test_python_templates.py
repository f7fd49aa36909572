import pytest

from tests.flow.projects import hits_in

PAGE = """<h1>{{ query }} {{ query|e|safe }} {# {{ query|safe }} #}</h1>
<p>{{ chart|safe }} {{ form.q|safe }}</p>
{% for row in rows %}<p>{{ row | trim | safe }}</p>{% endfor %}
{% include "parts/footer.html" %}
"""
FOOTER = "<hr>\n{% autoescape off %}<p>{{ query }}</p>{% endautoescape %}\n{{ query }}"
VIEWS = {
    "flask": """
        from flask import render_template, request
        def search():
            query = request.args["q"]
            return render_template("NAME", query=query, chart="<svg/>", rows=[query], form=Form(request.args))
    """,
    "django": """
        from django.shortcuts import render
        def search(request):
            query = request.GET["q"]
            return render(request, "NAME", {"query": query, "chart": "<svg/>", "rows": [query]})
    """,
}


def blockers(view, name):
    files = {
        "shop/views.py": VIEWS[view].replace("NAME", name),
        f"shop/templates/{name}": PAGE,
        "shop/templates/parts/footer.html": FOOTER,
    }
    return [(hit.file, hit.line) for hit in hits_in(files) if hit.severity == "BLOCKER"]


@pytest.mark.parametrize("view", VIEWS)
def test_a_request_is_followed_to_what_a_template_writes_unescaped(view):
    assert blockers(view, "search.html") == [("shop/templates/parts/footer.html", 2), ("shop/templates/search.html", 3)]


@pytest.mark.parametrize("name", ["emails/found.html", "found.txt.j2"])
def test_nothing_is_markup_in_mail_or_plain_text(name):
    assert blockers("flask", name) == []
