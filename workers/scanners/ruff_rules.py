"""The ruff rules that we run, and what each means to us.

Ruff sees one call and no data flow. Where one of our own rules judges the same call by what reaches it, ruff's finding
is a NOTE with that rule's CWE, so that the two become one issue of our severity.
"""

from workers.contract.finding import Severity
from workers.scanners.contract import RuleMapping

# codes | severity | CWE | why | fix
_TABLE = """
S102 S307 | NOTE | 94 | Whoever controls the string runs code. | Parse the data (json, ast.literal_eval).
S103 | NON_BLOCKING | 732 | Other local users can write or run the file. | Grant the owner alone, as with 0o600.
S104 | NOTE | 1327 | The service listens on every interface. | Bind to 127.0.0.1 unless it is meant to be public.
S105 S106 S107 | NOTE | 798 | A password in source is known to every reader. | Read it from the environment.
S108 S306 | NOTE | 377 | Another local user can create the path first. | Use tempfile.mkstemp or TemporaryDirectory.
S110 S112 | NOTE | 390 | Any failure passes unseen. | Catch the expected error only, and log it.
S113 | NOTE | 400 | A stalled server blocks the caller for ever. | Pass timeout=.
S201 | NOTE | 489 | Flask's debugger runs code for any visitor. | Take debug from the environment.
S202 | NOTE | 22 | An archive can write outside the folder. | Pass filter="data".
S301 S302 | NOTE | 502 | Loading untrusted data runs code. | Use JSON, or authenticate the data first.
S303 S324 | NOTE | 328 | MD5 and SHA-1 have collisions. | Use SHA-256, or pass usedforsecurity=False.
S304 S305 | NOTE | 327 | The cipher or mode is broken. | Use AES-GCM or ChaCha20-Poly1305.
S308 S704 | NOTE | 79 | The value reaches the page unescaped. | Build the markup with an escaping formatter.
S310 | NOTE | 918 | urlopen also opens file: URLs and internal hosts. | Check the scheme and the host.
S311 | NOTE | 330 | The random module is predictable. | Use secrets wherever guessing matters.
S312 S321 | NOTE | 319 | The protocol sends credentials in clear text. | Use SSH or SFTP.
S313 S314 S315 S316 S317 S318 S319 | NOTE | 611 | Untrusted XML can expand entities. | Use defusedxml.
S323 S501 | NOTE | 295 | Anybody on the path can pose as the server. | Verify certificates.
S502 S503 S504 | NOTE | 326 | An outdated TLS version is allowed. | Use ssl.create_default_context().
S505 | NOTE | 326 | The key is short enough to break. | Use RSA-2048 or more, or a 256-bit curve.
S506 | NOTE | 502 | This loader builds arbitrary objects. | Use yaml.safe_load.
S507 | NOTE | 295 | Any host key is accepted. | Load known hosts and reject the rest.
S508 S509 | NON_BLOCKING | 319 | SNMP traffic is not encrypted. | Use SNMPv3 with authPriv.
S601 S602 S604 S605 S609 | NOTE | 78 | A shell interprets the string. | Pass a list of arguments, no shell.
S608 S610 S611 | NOTE | 89 | A value can change the query's meaning. | Pass values as parameters.
S612 | NON_BLOCKING | 94 | The listener evaluates what it is sent. | Pass verify=, or drop the listener.
S701 S702 | NOTE | 79 | Templates do not escape values. | Turn automatic escaping on.
T100 | NON_BLOCKING | 489 | The process stops here and waits for a debugger. | Remove it.
B002 B015 F631 F632 F634 | NOTE | 480 | The expression does not do what it seems to. | Rewrite it as was meant.
B006 B039 | NOTE | 665 | One default object is shared by every call. | Default to None and create it inside.
B012 | NOTE | 584 | Leaving a finally block drops the exception. | Move the jump out of finally.
B023 B020 B031 | NOTE | 664 | The value changes before it is used. | Bind or copy it first.
B016 B025 B029 B030 F707 | NOTE | 755 | The error is not raised or caught as written. | Correct the clause.
F501 F502 F503 F505 F506 F507 F508 F509 | NON_BLOCKING | 685 | Formatting raises. | Match the arguments to the format.
F521 F524 F525 PLE1205 PLE1206 | NON_BLOCKING | 685 | Formatting raises. | Match the arguments to the format.
F601 F602 | NOTE | 694 | The later key silently replaces the earlier. | Remove or rename one.
F821 F822 F823 | NOTE | 457 | The name may not exist when this runs. | Define or import it.
PLE2502 | NON_BLOCKING | 1007 | Control characters make the code read otherwise than it runs. | Remove them.
"""

RULES = {
    code: RuleMapping(Severity(severity), f"CWE-{cwe}", why=why, fix=fix)
    for codes, severity, cwe, why, fix in (row.split(" | ") for row in _TABLE.strip().splitlines())
    for code in codes.split()
}
