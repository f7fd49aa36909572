"""How values travel in Go and in Rust. The lines that end in `// found` are exactly the BLOCKERs."""

import pytest

from tests.flow.projects import hits_in, traced_and_marked

GO = 'package app\nimport ("database/sql"; "errors"; "fmt"; "net/http"; "os"; "os/exec"; "strings")\nvar db *sql.DB\n'
GO_BODIES = {
    "a builder": 'var b strings.Builder\nb.WriteString("SELECT ")\nb.WriteString(x)\ndb.Query(b.String()) // found',
    "a builder that is printed to": 'var b strings.Builder\nfmt.Fprintf(&b, "ls %s", x)\nrun(b.String())',
    "a list": 'parts := []string{"a"}\nparts = append(parts, x)\ndb.Query(strings.Join(parts, ",")) // found',
    "a check that does not leave": 'if strings.Contains(x, "..") { w.WriteHeader(400) }\nos.Remove(x) // found',
    "a check that leaves": 'if strings.Contains(x, "..") { return }\nos.Remove(x)',
    "a table of names": 'if !map[string]bool{"a": true}[x] { return }\nos.Remove(x)',
    "a switch": 'switch x {\ncase "a", "b":\nos.Remove(x)\ndefault:\nos.Remove("./" + x) // found\n}',
    "an error that is tested": "if err := check(x); err != nil { return }\nos.Remove(x)",
    "an error that is dropped": "_ = check(x)\nos.Remove(x) // found",
    "a goroutine": "go func(name string) { os.Remove(name) }(x) // found",
    "one field of a structure": 'j := Job{Name: x, File: "a"}\nos.Remove(j.File)\nos.Remove(j.Name) // found',
}
GO_HELPERS = """
type Job struct { Name, File string }
func check(name string) error { if strings.Contains(name, "..") { return errors.New("no") }; return nil }
func run(line string) { exec.Command("sh", "-c", line) }"""


@pytest.mark.parametrize("case", GO_BODIES)
def test_within_a_go_function(case):
    helpers = GO_HELPERS + " // found" * ("run(" in GO_BODIES[case])
    handler = f'func h(w http.ResponseWriter, r *http.Request) {{\nx := r.FormValue("x")\n{GO_BODIES[case]}\n}}'
    traced, marked = traced_and_marked(GO + handler + helpers, "go")
    assert traced == marked


def test_a_bound_structure_reaches_an_interface_in_another_package():
    files = {
        "go.mod": "module shop.test/shop/v2\n",
        "web/books.go": """package web
import ("github.com/gin-gonic/gin"; "shop.test/shop/v2/store")
type Server struct { books store.Books }
func (s *Server) List(c *gin.Context) {
    var page store.Page
    c.ShouldBindQuery(&page)
    s.books.List(page)
}""",
        "store/store.go": """package store
type Page struct { Sort string; Size int; Kind string `binding:"oneof=a b"` }
type Books interface { List(page Page) }""",
        "store/sql.go": """package store
import ("database/sql"; "fmt")
type table struct { db *sql.DB }
func (t *table) List(page Page) {
    t.db.Query(page.order()) // found
}
func (t *table) Count(page Page) {}
func (p Page) order() string { return "1 ORDER BY " + p.Sort }
func (t *table) limit(page Page) { t.db.Query(fmt.Sprint("SELECT 1 LIMIT ", page.Size, page.Kind)) }""",
    }
    traced, marked = traced_and_marked(files, "go")
    assert traced == marked


def test_an_address_that_a_user_configured_earlier_is_a_note():
    code = """package app
import "net/http"
type Hook struct { URL string }
func save(r *http.Request) { store(&Hook{URL: r.FormValue("url")}) }
func fire(hook *Hook) { http.Get(hook.URL) }"""
    assert [hit.severity for hit in hits_in(code, "go")] == ["NOTE"]


RUST_BODIES = {
    "a captured name": 'fs::read(format!("files/{x}")); // found',
    "a number": "let n = x.parse::<u32>()?;\nfs::read(n.to_string());",
    "a match": 'match x.as_str() {\n"a" | "b" => fs::read(&x),\nother => fs::read(other), // found\n};',
    "a check with a question mark": "check(&x)?;\nfs::read(&x);",
    "a check that is dropped": "let _ = check(&x);\nfs::read(&x); // found",
    "let else": "let Some(name) = x.strip_suffix('/') else { return Err(No) };\nfs::read(name); // found",
    "a closure": 'let all = x.split(",").map(|part| format!("a/{part}"));\nfs::read(all.join("/")); // found',
}


@pytest.mark.parametrize("case", RUST_BODIES)
def test_within_a_rust_function(case):
    check = 'fn check(name: &str) -> Result<()> { if name.contains("..") { Err(No) } else { Ok(()) } }'
    code = f"use std::fs;\n{check}\nasync fn h(Path(x): Path<String>) -> Result<()> {{\n{RUST_BODIES[case]}\nOk(()) }}"
    traced, marked = traced_and_marked(code, "rust")
    assert traced == marked


def test_a_value_crosses_modules_and_crates():
    files = {
        "web/src/main.rs": "mod books;\nstruct App { shelf: shop_store::Shelf }",
        "web/src/books.rs": """use crate::App;
async fn find(State(app): State<App>, Query(search): Query<Search>) { app.shelf.find(&search.title); }""",
        "store/Cargo.toml": '[package]\nname = "shop-store"\n',
        "store/src/lib.rs": "mod shelf;\npub use self::shelf::Shelf;",
        "store/src/shelf.rs": """pub struct Shelf { db: rusqlite::Connection }
impl Shelf {
    pub fn find(&self, title: &str) { self.db.prepare(&Self::statement(title)); } // found
    fn statement(title: &str) -> String { "SELECT 1 WHERE a = ".to_owned() + title }
}""",
    }
    traced, marked = traced_and_marked(files, "rust")
    assert traced == marked
