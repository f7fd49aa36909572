import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.policy import Effect, most_restrictive
from orchestrator.policy.shell import analyse

DOMINANT = {
    "read": [
        "",
        "git status",
        "git -C a log --oneline | head",
        "git branch --list 'a*'",
        "git config --get a.b",
        "cat a 2>/dev/null >&2",
        "sed 's/[/]/we/' a",
        "LC_ALL=C sort a",
        "echo 'git push --force'",
        "cat <<END; ls\na\nEND",
    ],
    "write": ["git commit -m x", "git branch new", "echo > $x", "sort -o a b", "[ 1 > 2 ]", "cp a b"],
    "network": ["git push", "git fetch", "curl -s example.invalid", "echo > /dev/tcp/example.invalid/1"],
    "execute": [
        "make",
        "./ls",
        "PATH=. ls",
        "LD_PRELOAD=a.so cat a",
        "git -c core.pager=a log",
        "git my-alias",
        "$program",
        "sort $options a",
        "sed -f script a",
        "sed '1e date' a",
        "rg --pre a b",
        "sudo cat a",
        "echo 'open",
        "cat a | sh",
    ],
    "spawn": ["sleep 1 &", "nohup ls"],
    "destructive": [
        "git push --force",
        "git push origin +main",
        "git push -uf origin main",
        "git reset --hard",
        "git clean -fd",
        "git branch -D a",
        "ls | xargs rm",
        "sudo env A=1 timeout 5 bash -c 'rm -rf a'",
        "find . -delete",
    ],
}


@pytest.mark.parametrize(("effect", "command"), [(e, c) for e, commands in DOMINANT.items() for c in commands])
def test_a_command_has_the_effect_of_what_it_does(effect, command):
    assert most_restrictive(analyse(command).effects) == effect


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("cd a && echo > b; echo > ../c", ["a/b", "c"]),
        ("cd a || exit; touch b", ["a/b"]),
        ("[ -d a ] && cd a; touch b", ["…/b"]),
        ("touch a{1..2}/{b,c}", ["a1/b", "a1/c", "a2/b", "a2/c"]),
        ("for f in a.c b.c; do cc -O2 -o ${f%.c} $f; done", ["a", "b"]),
        ('touch "a $x" ~/b', ["a …", "…/b"]),
        ("r\\\nm a 1<>b", ["a", "b"]),
        ("mv a b c/", ["a", "b", "c/a", "c/b"]),
        ("tar -C a -xf b.tar", ["a/…"]),
        ("curl -sSLo a -O https://example.invalid/b?c", ["a", "b"]),
        ("wget -P a https://example.invalid/b", ["a/b"]),
        ("rsync -a a/ b; scp c host:d", ["b"]),
        ("gunzip a.gz; unzip -d b c.zip", ["a", "a.gz", "b/…"]),
        ("python -m black a; uv run ruff format b; npx prettier -w c", ["a", "b", "c"]),
        ("black --check a; ruff check b; prettier c; npm install", []),
        ("npm i left-pad; cargo add serde", ["Cargo.toml", "package.json"]),
        ("generate --output=a.json --output json", ["a.json"]),
        ("awk '{print | \"sort > a\"}'", ["a"]),
        ("gawk -i inplace 1 a", ["a"]),
        ("printf '%s\\0' a b | xargs -0 rm", ["a", "b"]),
        ("patch -p1 <<END\n--- a/b/c\n+++ b/b/c\nEND", ["b/c"]),
    ],
)
def test_the_paths_written_are_named(command, paths):
    assert analyse(command).paths() == paths


@pytest.mark.parametrize(
    "command",
    [
        pytest.param("$(" * 3000 + "ls" + ")" * 3000, id="nested"),
        pytest.param("echo " + "a" * (2 << 20), id="long"),
        "f() { f; f; }; f",
        "for a in {1..99}; do for b in {1..99}; do for c in {1..99}; do touch a; done; done; done",
    ],
)
def test_what_is_too_much_to_follow_is_doubted(command):
    footprint = analyse(command)
    assert footprint.doubts
    assert Effect.EXECUTE in footprint.effects


WORDS = (
    "ls rm cp mv ln cd sed awk perl find xargs git tar env sh python patch printf set pushd popd dd chmod cat mktemp "
    "seq date grep sort read sqlite3 realpath -name -prune -delete ! a=( "
    "checkout stash apply -c -i -m -n -I -o -t -- - -exec "
    "--parents for in do done if then else fi while case esac "
    "a a=b $a ${a%b} ${ $( $(( {} { } ( ) [ ] [[ ]] , .. * ~ ' \" ` \\ ; && || | & < > >> >& << <<< \n \0 é \ud800"
)
fragments = st.lists(st.sampled_from([*WORDS.split(" "), ""]), max_size=10)


@settings(max_examples=600)
@given(fragments, st.sampled_from([" ", " ", ""]))
def test_no_command_breaks_the_analysis_and_a_doubt_is_never_a_read(words, glue):
    footprint = analyse(glue.join(words))
    assert footprint.effects
    assert footprint.effects != {Effect.READ} or not (footprint.doubts or footprint.paths())
