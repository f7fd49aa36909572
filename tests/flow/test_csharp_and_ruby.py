"""How values travel in C# and in Ruby. The lines that end in `found` are exactly the BLOCKERs."""

import pytest

from tests.flow.projects import hits_in, traced_and_marked

CSHARP = {
    "a builder": 'var b = new StringBuilder("rm ");\nb.Append(x).Append(";");\nFile.Delete(b.ToString()); // found',
    "a null test": 'var name = x?.Trim() ?? "a";\nFile.Delete(name); // found',
    "a member after a null test": "File.Delete(Request?.Scheme);",
    "a pattern": 'if (x is not ("a" or "b")) return;\nFile.Delete(x);',
    "a switch that chooses constants": 'File.Delete(x switch { "a" => "one", _ => "two" });',
    "a number that was parsed": 'if (int.TryParse(x, out var n)) File.Delete($"{x}.{n}");',
    "a lambda": "x.Split(',').ToList().ForEach(name => File.Delete(name)); // found",
}


@pytest.mark.parametrize("case", CSHARP)
def test_within_a_csharp_method(case):
    code = f"class BooksController : Controller {{ public void Drop(string x) {{\n{CSHARP[case]}\n}} }}"
    traced, marked = traced_and_marked(code, "csharp")
    assert traced == marked


def test_a_model_reaches_an_injected_service_in_another_namespace():
    files = {
        "Web/BooksController.cs": """namespace Shop.Web;
public class BooksController(IBooks books) : ControllerBase {
    [HttpGet] public async Task<IActionResult> Find([FromQuery] Search search) => Ok(await books.FindAsync(search));
}""",
        "Data/Search.cs": "namespace Shop.Data;\npublic record Search(string Title, int Size);",
        "Data/Books.cs": """namespace Shop.Data {
public interface IBooks { Task<string> FindAsync(Search search); }
public class Books : IBooks {
    public async Task<string> FindAsync(Search search) {
        using var counted = new SqlCommand($"SELECT TOP {search.Size} a FROM b");



        using var command = new SqlCommand { CommandText = "SELECT a FROM b WHERE c = " + search.Title }; // found
        return await command.ExecuteScalarAsync().ConfigureAwait(false);
    }
} }""",
    }
    traced, marked = traced_and_marked(files, "csharp")
    assert traced == marked


def test_a_web_forms_page_prints_raw_unless_it_says_otherwise():
    page = '<%@ Page Language="C#" %>\n<p><%: Request["a"] %></p>\n<p><%= Request["b"] %></p>'
    assert [(hit.line, hit.severity) for hit in hits_in({"Find.aspx": page}, "csharp")] == [(3, "BLOCKER")]


RUBY = {
    "a block": 'x.split(",").each { |name| File.read(name) } # found',
    "a modifier": "return unless %w[a b].include?(x)\nFile.read(x)",
    "a case": 'case x\nwhen "a", "b" then File.read(x)\nelse File.read(x) # found\nend',
    "a text that grows": 'line = "ls "\nline << x\nsystem(line) # found',
    "a method that yields": "with_name(x) { |name| File.read(name) } # found",
    "a keyword": 'read(name: x, other: "a")',
}


@pytest.mark.parametrize("case", RUBY)
def test_within_a_ruby_action(case):
    found = " # found" * ("read(name:" in RUBY[case])
    helpers = f"def with_name(name) = yield(name)\ndef read(name:, other:) = File.read(name){found}"
    code = f"class BooksController < ApplicationController\ndef show\nx = params[:x]\n{RUBY[case]}\nend\n{helpers}\nend"
    traced, marked = traced_and_marked(code, "ruby")
    assert traced == marked


def test_a_mixin_fills_an_instance_variable_that_a_view_prints():
    files = {
        "app/controllers/concerns/searching.rb": "module Searching\n  def search_text = params[:q].strip\nend",
        "app/controllers/admin/books_controller.rb": """class Admin::BooksController < ApplicationController
  include Searching
  def index
    @text, @title = search_text, "Books"
  end
end""",
        "app/views/admin/books/index.html.erb": "<h1><%= raw @title %></h1>\n<p><%= @text.html_safe %></p> # found",
        "app/views/admin/books/index.text.erb": "<%= raw @text %>",
        "app/views/authors/index.html.erb": "<%= raw @text %>",
    }
    traced, marked = traced_and_marked(files, "ruby")
    assert traced == marked


@pytest.mark.parametrize(("version", "reported"), [("6.1", 1), ("7.1", 0)])
def test_newer_rails_refuses_a_redirect_to_another_host(version, reported):
    files = {
        "config/application.rb": f"class App < Rails::Application\n  config.load_defaults {version}\nend",
        "app/controllers/a_controller.rb": "class AController < Base\n  def go = redirect_to(params[:to])\nend",
    }
    assert len(hits_in(files, "ruby")) == reported
