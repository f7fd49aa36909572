# Only the local reviewer of a phase applies these. In the audit of a whole repository they would be noise.
files: '.'
example_file: app.py

rules:
  - id: unfinished-work-marker
    title: TODO or FIXME marker left in the phase's files
    cwe: CWE-546
    severity: NOTE
    explanation: The comment says that the work here is not finished.
    fix: Finish it, or move it to the issue tracker.
    words: [todo, fixme, xxx, hack]
    pattern: '(?m)(?:^|#|//|/\*|<!--|--|;|"""|^[ \t]{0,80}\*)[ \t]{0,80}(?P<at>@?(?:TODO|FIXME|XXX|HACK)\b(?! ?=)|(?i:todo|fixme):)|(?:#|//)[^\n"'']{1,200}\b(?:TODO|FIXME)\b'
    must_match: ['# TODO: handle errors', 'run()  // FIXME(core) leaks', ' * TODO', '# todo: later', '# works, but TODO retry']
    must_not_match: ['todo_list = []', 'status = Status.TODO', 'TODO = 1', 'print("your TODO list")', '# shows the todo list']
