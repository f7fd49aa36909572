"""Java's front end, with JSP, Thymeleaf and MyBatis. A line that ends in `// found` must be a BLOCKER, and no other."""

import pytest

from tests.flow.projects import hits_in, traced_and_marked
from workers.flow.ir import UnparsableError


def check(files):
    traced, marked = traced_and_marked(files, "java")
    assert traced == marked


def visible(files):
    return {(hit.file, hit.line, hit.severity) for hit in hits_in(files, "java") if hit.severity != "NOTE"}


def handler(statements):
    return f"class App {{ void run(@RequestParam String in, JdbcTemplate db) throws Exception {{\n{statements}\n}} }}"


def test_a_value_is_followed_through_an_injected_interface_and_its_implementation():
    check(
        {
            "web/Orders.java": """package shop.web;
                import shop.core.*;
                import org.springframework.web.bind.annotation.*;
                @RestController class Orders {
                    @Autowired private OrderService orders;
                    @PostMapping("/orders") Object find(@RequestBody Search search) { return orders.find(search); }
                }""",
            "core/OrderService.java": "package shop.core; public interface OrderService { Object find(Search s); }",
            "core/Search.java": """package shop.core;
                @lombok.Data public class Search { String text; String order; Long owner; State state; }""",
            "core/State.java": "package shop.core; public enum State { OPEN, PAID }",
            "core/Impl.java": """package shop.core;
                import org.springframework.jdbc.core.JdbcTemplate;
                @RequiredArgsConstructor class Impl implements OrderService {
                    private final JdbcTemplate db;
                    public Object find(Search s) { byOwner(s); byState(s); byOrder(s); return byText(s); }
                    void byOwner(Search s) { db.queryForList("select * from o where owner = " + s.getOwner()); }
                    void byState(Search s) { db.queryForList("select * from o where state = " + s.getState()); }
                    void byOrder(Search s) {
                        if (s.getOrder().matches("[a-z]+")) db.queryForList("select * from o order by " + s.getOrder());
                    }
                    Object byText(Search s) {
                        if (!s.getOrder().matches("[a-z]+")) return null;
                        return db.queryForList("select * from o where t = '" + s.getText() + "'"); // found
                    }
                }""",
        }
    )


@pytest.mark.parametrize(
    "statements",
    [
        "List.of(in).forEach(one -> db.execute(one));",
        "Stream.of(in).map(String::trim).forEach(db::execute);",
        "Optional.ofNullable(in).map(one -> one + ';').ifPresent(one -> { db.execute(one); });",
        'Function<String, String> wrap = one -> "(" + one + ")"; db.execute(wrap.apply(in));',
        "new Thread(new Runnable() { public void run() { db.execute(in); } }).start();",
        'db.execute("""\n  select %s""".formatted(in));',
        'String q = switch (kind) { case 1 -> "a"; default -> { yield in; } }; db.execute(q);',
        'String q = "a"; switch (kind) { case 1: q = in; case 2: db.execute(q); break; }',
        "Object any = in; if (any instanceof String text) db.execute(text);",
        "try (var all = new StringReader(in)) { db.execute(IOUtils.toString(all)); } finally { done(); }",
        'for (String one : in.split(",")) db.execute(one);',
        "String[] parts = new String[2]; parts[0] = in; db.execute(parts[0]);",
        "db.execute(in + 1);",
        'String q = "a"; switch (kind) { case 1: try { q = in; break; } finally { done(); } } db.execute(q);',
        'String q = in; switch (kind) { case 1: if (late) break; q = "a"; break; default: q = "b"; } db.execute(q);',
        "boolean busy = false; try { busy = true; work(); busy = false; } catch (Error e) {} if (busy) db.execute(in);",
        "Reader from = new StringReader(in); char[] all = new char[9]; from.read(all); db.execute(new String(all));",
        'String q = "a"; q += in; db.execute(q);',
        'var all = new HashMap<String, String>(); all.put("q", in); db.execute(all.get("q"));',
        "record Query(String text) {} db.execute(new Query(in).text());",
        "db.execute(new String(java.util.Base64.getDecoder().decode(in)));",
    ],
)
def test_each_form_carries_a_value(statements):
    assert [hit.severity for hit in hits_in(handler(statements), "java")] == ["BLOCKER"]


@pytest.mark.parametrize(
    "statements",
    [
        'if ("name".equals(in) || in.equals("date")) db.execute(in);',
        'switch (in) { case "name": case "date": db.execute(in); break; default: throw new Error(); }',
        'if (!Set.of("name", "date").contains(in)) throw new Error(); db.execute(in);',
        'Preconditions.checkArgument(in.matches("[a-z]+")); db.execute(in);',
        "String host = new URL(in).getHost(); if (HOSTS.contains(host)) new URL(in).openStream();",
        'new FileReader("/uploads/a." + in.substring(in.lastIndexOf(".") + 1));',
        'switch (kind) { case 1: if (!in.equals("a")) break; db.execute(in); }',
        'db.execute("limit " + Integer.parseInt(in));',
        'db.execute("order by " + Column.valueOf(in));',
        'int size = 9; db.execute(12 / 4 + size > 10 ? "a" : in);',
        'var all = new HashMap<String, String>(); all.put("q", in); all.put("r", "a"); db.execute(all.get("r"));',
        'db.execute(Map.of("n", "name").getOrDefault(in, "id"));',
    ],
)
def test_each_check_clears_it(statements):
    assert not visible(handler(statements))


def test_names_are_resolved_as_the_compiler_does():
    check(
        {
            "a/File.java": "package a; public class File { public File(String id) {} public void delete() {} }",
            "b/App.java": """package b;
                import a.File;
                import static java.nio.file.Files.readString;
                import static b.Settings.*;
                class App {
                    private String name = "fixed";
                    private java.sql.Statement sql;
                    static boolean STRICT = true;
                    void own(@RequestParam String id) { new File(id).delete(); }
                    void qualified(@RequestParam String id) {
                        new java.io.File(id).delete(); // found
                    }
                    void statically(@RequestParam String id) {
                        readString(java.nio.file.Path.of(id)); // found
                    }
                    void shadowed(@RequestParam String id) { { String name = id; } sql.execute(name); }
                    void starred(@RequestParam String id) {
                        String same = same(id);
                        if (!STRICT) sql.execute(same); // found
                    }
                    class Inner { void outer(@RequestParam String id) {
                        sql.execute(id); // found
                    } }
                }""",
            "b/Settings.java": "package b; class Settings { static String same(String text) { return text; } }",
        }
    )


def test_overloads_are_told_apart_by_class():
    check("""class App {
        void get(@RequestParam String in) { size(in); open("/docs/" + in); }
        void size(String text) {}
        void size(File file) { new FileInputStream(file); }
        void open(URL url) { url.openStream(); }
        void open(String path) {
            new FileReader(path); // found
        }
    }""")


def test_a_builder_and_a_setter_fill_one_field_each():
    check("""
        @Builder @Getter @Setter class Job { String script; String title; String note; }
        class App {
            void post(@RequestParam String in) {
                Job job = Job.builder().title("a").script(in).build();
                job.setNote(in);
                script(job); title(job); note(job);
            }
            void title(Job job) { Runtime.getRuntime().exec(job.getTitle()); }
            void script(Job job) {
                Runtime.getRuntime().exec(job.getScript()); // found
            }
            void note(Job job) {
                Runtime.getRuntime().exec(job.getNote()); // found
            }
        }""")


def test_a_request_that_an_interface_describes_reaches_its_implementation():
    check("""import jakarta.ws.rs.*;
        @Path("/files") interface Documents { @GET @Path("{name}") String read(@PathParam("name") String name); }
        class Disk implements Documents {
            public String read(String name) {
                return Files.readString(Paths.get("/docs", name)); // found
            }
        }""")


def test_what_the_framework_supplies_is_not_the_clients():
    check("""class App {
        @GetMapping("/") void get(Principal who, @CurrentUser Account me, Locale locale, JdbcTemplate db) {
            new FileReader(who.getName() + me.getHome() + locale.getLanguage());
        }
    }""")


def test_a_path_is_reported_where_it_is_assembled():
    (hit,) = hits_in(handler('File file = new File("/docs", in);\nfile.exists();\nfile.delete();'), "java")
    assert (hit.line, hit.severity, hit.steps[-1].line) == (2, "BLOCKER", 4)


def test_one_segment_of_a_url_is_a_doubtful_path_until_it_is_decoded():
    code = """class App { void get(@PathVariable String name, JdbcTemplate db) {
        new FileReader(name);
        db.execute(name); }
        void decoded(@PathVariable String name) { new FileReader(URLDecoder.decode(name)); } }"""
    assert {hit[1:] for hit in visible(code)} == {(2, "NON_BLOCKING"), (3, "BLOCKER"), (4, "BLOCKER")}


def test_a_check_counts_although_its_overloads_only_convert_for_it():
    assert not visible("""class App {
        void within(Path root, Path path) { if (!path.normalize().startsWith(root)) throw new Error(); }
        void within(String root, String @Nullable ... path) { within(Path.of(root), Path.of("", path)); }
        void get(@RequestParam String in, Path root) { Path p = root.resolve(in); within(root, p); Files.delete(p); }
    }""")


SAFE = 'setFeature("http://apache.org/xml/features/disallow-doctype-decl", true)'


@pytest.mark.parametrize(
    "members",
    [
        (
            "static final DocumentBuilderFactory F = NEW; static { try { F.SAFE; } catch (Exception e) { warn(e); } }"
            " void read(@RequestBody InputStream in) { F.newDocumentBuilder().parse(in); }"
        ),
        (
            "void tighten(DocumentBuilderFactory f) { f.SAFE; }"
            " void read(InputStream in) { var f = NEW; tighten(f); f.newDocumentBuilder().parse(in); }"
        ),
        (
            "DocumentBuilder parser() { DocumentBuilderFactory f = NEW; f.SAFE; return f.newDocumentBuilder(); }"
            " void read(InputStream in) { parser().parse(in); }"
        ),
        (
            "DocumentBuilderFactory f = NEW; void init() { f.SAFE; }"
            " void read(InputStream in) { DocumentBuilder b = f.newDocumentBuilder(); b.parse(in); }"
        ),
    ],
)
def test_an_xml_factory_is_judged_by_its_features_wherever_they_are_set(members):
    code = "class App { " + members.replace("NEW", "DocumentBuilderFactory.newInstance()") + " }"
    assert not visible(code.replace("SAFE", SAFE))
    severity = "BLOCKER" if "@RequestBody" in code else "NON_BLOCKING"
    assert visible(code.replace("SAFE", SAFE.replace("true", "false"))) == {("App.java", 1, severity)}


MAPPER = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE mapper PUBLIC "-//mybatis.org//DTD Mapper 3.0//EN" "mybatis-3-mapper.dtd">
<mapper namespace="shop.ItemMapper">
  <sql id="sorted">order by ${order}<include refid="sorted"/></sql>
  <select id="named">select * from ${table} where name = #{name}
    <include refid="sorted"/></select>
  <select id="byBean">select * from item limit ${size}



    <if test="text != null"><![CDATA[
      and name like '%${text}%']]></if></select>



  <delete id="byIds">delete from item where id in <foreach collection="ids" item="id">${id}</foreach></delete>



  <select id="bySession">select ${column} from item</select>
</mapper>"""


def test_mybatis_substitutions_are_traced_by_parameter():
    files = {
        "mappers/Item.xml": MAPPER,
        "Filter.java": "package shop; @Data class Filter { String text; int size; }",
        "ItemMapper.java": """package shop; interface ItemMapper {
            List<Item> named(@Param("table") String t, @Param("name") String n, @Param("order") String o);
            List<Item> byBean(Filter filter, RowBounds bounds);
            void byIds(@Param("ids") String[] ids);
            @Select("select * from item where a = #{a} and b = ${b}") Item one(String a, String b);
            @Select({"select * from item", "where a = #{a} and b = ${b}"}) Item two(String a, String b);
        }""",
        "Items.java": """package shop; class Items {
            ItemMapper items;
            @GetMapping("/") void get(String in, Filter filter, SqlSession session) {
                items.named("item", in, in); items.byBean(filter, null); items.byIds(in.split(","));
                items.one(in, "b"); items.two("a", in);
                session.selectList("shop.ItemMapper.bySession", in);
            }
        }""",
    }
    in_xml = {("mappers/Item.xml", line, "BLOCKER") for line in (4, 12, 16, 20)}
    assert visible(files) == {*in_xml, ("ItemMapper.java", 6, "BLOCKER")}


def test_a_broken_mapper_is_not_called_clean():
    with pytest.raises(UnparsableError, match="line 2"):
        hits_in({"mappers/Item.xml": "<mapper>${a}\n</select>"}, "java")


def test_a_jsp_is_read_with_its_scriptlets_expressions_and_tags():
    page = """<%@ page import="java.io.*,
                   java.sql.Statement" %>
        <%! String bold(String text) { return text; } %>
        <% String name = request.getParameter("name"); // the visitor's
           if (name != null) { %>
        <p><%= bold(name) %></p> // found
        <% } %><%-- <%= name %> --%>
        <p>${param.q}</p> // found
        <p>${fn:escapeXml(param.q)} <c:out value="${param.q}"/> ${empty param.q} ${param.q == 'a' ? 'b' : 'c'}</p>
        <c:set var="who" value="${header['User-Agent']}"/>
        <c:out value="${who}" escapeXml="false"/> // found
        <jsp:include page="<%= "/parts/" + name %>"/> // found
        <a href="${pageContext.request.contextPath}/home">\\${param.q}</a>
        <% ((Statement) db).execute(name); %> // found
    """
    check({"web/hello.jsp": page})


def test_thymeleaf_reports_only_what_is_unescaped_and_can_come_from_outside():
    files = {
        "Home.java": """class Home { @GetMapping("/") String get(String q, Model model) {
            model.addAttribute("query", q).addAttribute("banner", "<b>Sale</b>"); return "home"; } }""",
        "src/main/resources/templates/home.html": "\n".join(
            [
                '<p th:text="${query}">[[${param.q}]]</p> <p th:utext="${banner}"></p> <p th:utext="#{welcome}"></p>',
                '<p th:utext="${query}"></p>',
                "<p>[(${param.q})]</p>",
            ]
        ),
    }
    page = "src/main/resources/templates/home.html"
    assert visible(files) == {(page, 2, "NON_BLOCKING"), (page, 3, "BLOCKER")}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_read_however_it_was_saved(encoding):
    code = handler("// café\ndb.execute(in);").replace("\n", "\r\n")
    assert visible({"App.java": code.encode(encoding)}) == {("App.java", 3, "BLOCKER")}


def test_a_mistake_costs_its_statement_and_not_the_file():
    assert visible(handler("int a = = 1;\nint b = 2;\ndb.execute(in);")) == {("App.java", 4, "BLOCKER")}
