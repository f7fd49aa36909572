"""PHP's front end. In each project, the lines that end in `// found` have a BLOCKER, and no others."""

import pytest

from tests.flow.projects import hits_in, traced_and_marked

PROJECTS = {
    "namespaces and injected classes": {
        "app/Http/Controllers/ReportController.php": r"""<?php
            namespace App\Http\Controllers;
            use App\Reports\{Archive as Store, Printer};
            use Illuminate\Http\Request;
            class ReportController extends Controller {
                /** @var Printer */
                private $printer;
                public function __construct(private readonly Store $store) {}
                public function run(Request $request) {
                    $this->store->remove($request->input('name'));
                    $this->printer?->send(copies: $request->copies, name: $request->name);
                }
            }""",
        "app/Reports/Archive.php": r"""<?php
            namespace App\Reports;
            class Archive {
                function remove(string $name) {
                    \UNLINK("/srv/$name"); // found
                }
            }
            class Printer {
                function send(string $name, int $copies) {
                    exec("lp -n $copies " . escapeshellarg($name));
                }
            }""",
    },
    "variables cross includes, and only those": {
        "lib/input.php": "<?php $page = $_GET['page']; $id = $_GET['id']; $id = (int) $id;",
        "index.php": """<?php
            require_once __DIR__ . '/lib/input.php';
            $title = $_GET['title'];
            include "views/{$theme}.php";
            echo $id;
            echo $page; // found
            function other() { echo $title; }""",
        "views/plain.php": "<h1><?= 'Title: ', $title ?></h1> // found",
        "unrelated.php": "<?php echo $page, $title;",
    },
    "an included file may change what was constant": {
        "index.php": """<?php
            $debug = false;
            $footer = '';
            include 'settings.php';
            if ($debug) system($_GET['run']); // found
            echo $footer; // found
            """,
        "settings.php": "<?php $debug = true; $footer = $_GET['footer'];",
    },
    "a variable hides no function": """<?php
        $system = 'uptime';
        $file = $_GET['file'];
        system($system);
        file($file); // found
        """,
    "the session, by key": {
        "save.php": "<?php $_SESSION['sort'] = $_POST['sort']; $_SESSION[$other] = $_POST['other'];",
        "list.php": """<?php
            $db->query("SELECT * FROM t WHERE user = {$_SESSION['user']}");




            $db->query("SELECT * FROM t ORDER BY {$_SESSION['sort']}"); // found
            """,
    },
    "entries are told apart": """<?php
        $settings = load_settings();
        if ($wanted) $settings['theme'] = $_GET['theme'];
        system($settings['converter']);
        system($settings['theme']); // found
        function insert($db, $fields) { $db->query('INSERT INTO t (' . implode(',', array_keys($fields)) . ')'); }
        insert($db, ['name' => $_POST['name']]);
        """,
    "a helper that never returns ends its branch": {
        "errors.php": "<?php function refuse($why) { die($why); } function note($why) { error_log($why); }",
        "index.php": """<?php
            if (!ctype_digit($_GET['a'])) refuse('No number');
            if (!ctype_digit($_GET['b'])) note('No number');
            system('kill ' . $_GET['a']);
            system('kill ' . $_GET['b']); // found
            """,
    },
    "a flag says which branch was taken": """<?php
        $valid = true;
        $errors = [];
        if (!ctype_digit($_GET['a'])) $valid = false;
        if (!ctype_digit($_GET['b'])) $valid = false;
        if (!is_numeric($_GET['c'])) $errors[] = 'No number';
        if ($valid && empty($errors)) system("kill $_GET[a] $_GET[b] $_GET[c]");
        $go = false;
        if (ctype_digit($_GET['d']) || $other) $go = true;
        if ($go) system('kill ' . $_GET['d']); // found
        """,
    "what is no array has no entries": """<?php
        function address($to) { return is_array($to) ? '?' . http_build_query($to) : $to; }
        echo address(['q' => $_GET['q']]);
        function full($to) { $many = is_array($to); if ($many) $to = defaults($to); return $many ? '' : $to; }
        echo full(['q' => $_GET['q']]);
        function cell($text, $raw = false) { return $raw ? $text : htmlspecialchars($text); }
        echo cell($_GET['q']);
        echo address($_GET['next']); // found
        """,
    "a parameter by reference": """<?php
        function read_job(&$job, &$size) { $job = $_GET['job']; $size = (int) $_GET['size']; }
        read_job($job, $size);
        system($size);
        system($job); // found
        """,
    "patterns and choices": r"""<?php
        if (preg_match('/^[a-z]+$/D', $_GET['a'])) system('ls ' . $_GET['a']);
        if (preg_match('/[a-z]+/', $_GET['b'])) system('ls ' . $_GET['b']); // found
        system('ls ' . preg_replace('/[^a-z]/', '', $_GET['c']));
        system('ls ' . match ($_GET['d']) { 'all', 'long' => $_GET['d'] });
        switch ($_GET['e']): case 'x': system($_GET['e']); break; endswitch;
        readfile('/srv/' . str_replace('../', '', $_GET['f'])); // found
        """,
    "a later test covers a name that was made before it": """<?php
        $ending = substr($_GET['name'], -3);
        $stored = md5($_GET['name']) . '.' . $ending;
        if ($ending == 'png' || $ending == 'jpg') unlink($stored);
        """,
    "a mistake costs its own statement": """<?php
        $a = 1;
        $b = $GLOBALS[''];
        $c = new ;
        $d = 1 + ;
        system($_GET['job']); // found
        """,
    "forms that the grammar lacks": """<?php
        $row = $_GET;
        if ($name{0} == '/') echo "$row[class]"; // found
        """,
    "Blade": {
        "routes/web.php": r"""<?php
            use Illuminate\Support\Facades\Route;
            Route::get('/search/{term}', [App\Search::class, 'page']);""",
        "app/Search.php": """<?php namespace App;
            class Search {
                function page($term) {
                    $title = 'Search';
                    return view('search.page', compact('term', 'title'))->with('sort', request('sort'));
                }
            }""",
        "resources/views/search/page.blade.php": """
            {{ $term }} {!! $title !!} @{!! $term !!} {{-- {!! $term !!} --}}
            @include('search.hint', ['hint' => $term])
            @if (str_contains($sort, ')'))
                {!! $sort !!} // found
            @endif""",
        "resources/views/search/hint.blade.php": "{!! $hint !!} // found",
    },
    "a route's parameters are those of its URL, and a record is not its key": r"""<?php
        Route::get('/links/{link}/{way}', [Links::class, 'follow']);
        class Links {
            function follow(Link $link, $way) {
                system($link->command);
                system($way); // found
            }
            #[Route('/export')]
            function export(string $projectFolder) { mkdir($projectFolder); }
        }""",
    "Twig": {
        "src/Blog.php": r"""<?php
            class Blog {
                #[Route('/tags/{tag}')]
                function tag(string $tag, Posts $posts) {
                    return $this->render('blog/tag.html.twig', ['tags' => [$tag], 'posts' => $posts]);
                }
            }""",
        "templates/blog/tag.html.twig": """
            {{ widget(posts, {attr: {class: 'wide'}}) }} {{ posts is empty ? 'None' }} {{ posts|raw }}
            {{ posts.0|sort((a, b) => a.date <=> b.date)|length is same as (1) ? 0|abs : null|default('') }}
            {% for tag in tags %}
                {{ tag }} {{ tag|raw|upper }}
                {{ ('#' ~ tag)|upper|raw }} // found
            {% endfor %}""",
    },
    "a template that is a script": {
        "controllers/Posts.php": """<?php class Posts extends CI_Controller {
            function find() { $this->load->view('posts/found', ['term' => $this->input->get('q'), 'n' => 1]); } }""",
        "views/posts/found.php": "<?= $n ?>\n<?= $term ?> // found",
    },
    "WordPress": """<?php
        add_action('wp_ajax_remove', 'remove_row');
        function remove_row() {
            global $wpdb;
            echo esc_html($_POST['id']), get_option($_POST['id']);
            $wpdb->query("DELETE FROM {$wpdb->prefix}rows WHERE id = " . esc_sql($_POST['id'])); // found
        }""",
}


@pytest.mark.parametrize("files", PROJECTS.values(), ids=PROJECTS)
def test_blockers_are_the_marked_lines(files):
    traced, marked = traced_and_marked(files, "php")
    assert traced == marked


@pytest.mark.parametrize(
    "code",
    [
        "if (!ctype_digit($_GET['n'])) $error .= why(); if (!strlen($error)) system('kill ' . $_GET['n']);",
        "class A { function run() { $this->{$_GET['do']}($_GET['n']); } function stop($n) { system($n); } }",
        "echo $_SERVER['REQUEST_URI'];",
    ],
)
def test_an_uncertain_flow_does_not_block(code):
    assert [hit.severity for hit in hits_in(f"<?php {code}", "php")] == ["NON_BLOCKING"]


@pytest.mark.parametrize(
    ("manifest", "found"),
    [
        ('{"require": {"php": "^7.4 || ^8.0"}}', {"command-injection", "unsafe-deserialisation"}),
        ('{"require": {"php": ">=8.1"}}', {"command-injection"}),
        ("[not JSON", {"command-injection"}),
    ],
)
def test_the_callers_of_a_library_are_an_origin(manifest, found):
    code = "<?php class Pdf { function make($path) { if (file_exists($path)) exec('convert ' . $path); } }"
    hits = hits_in({"composer.json": manifest, "src/Pdf.php": code}, "php")
    assert {(hit.weakness, hit.severity) for hit in hits} == {(weakness, "NON_BLOCKING") for weakness in found}


def test_the_functions_of_a_site_are_no_api():
    files = {"index.php": "<?php show((int) $_GET['n']);", "lib.php": "<?php function ls($a) { exec('ls ' . $a); }"}
    assert [hit.severity for hit in hits_in(files, "php")] == ["NOTE"]


def test_a_file_in_another_encoding_is_read():
    code = "<?php\r\n// Größe der Übersicht\r\necho $_GET['größe'];\r\n".encode("latin-1")
    assert [hit.line for hit in hits_in({"a.php": code}, "php")] == [3]


def test_a_setting_that_a_function_stores_ranks_by_whether_a_call_leads_to_its_use():
    save = "<?php require 'cache.php'; function save() { global $folder; $folder = $_POST['folder']; clear(); }"
    uses = """<?php function clear() { global $folder; rmdir($folder); }
        function fill() { global $folder; mkdir($folder); }"""
    hits = hits_in({"admin.php": save, "cache.php": uses}, "php")
    assert [(hit.severity, hit.line) for hit in hits] == [("NON_BLOCKING", 1), ("NOTE", 2)]


def test_one_value_that_many_functions_read_from_one_variable_is_one_fault():
    readers = "".join(f"function use{n}() {{ global $folder; rmdir($folder); }}" + "\n" * 9 for n in range(3))
    code = f"<?php function save() {{ global $folder; $folder = $_POST['a']; use0(); use1(); use2(); }}\n{readers}"
    assert [(hit.line, hit.also_at) for hit in hits_in(code, "php")] == [(2, [11, 20])]
