"""What the reducer knows about the language of review comments. Three findings are too few to learn it from."""

# Words that carry no meaning.
FILLER = """
a about above after again against all already also although always an and another any are as at be because been before
being below between both but by can cannot could did do does doesn doing don done during each eg either else etc even
every for from had has have having here how however ie if in instead into is isn it its itself just like likely may
might more most must no nor not now of off on once one only onto or other otherwise our out over own per rather same
shall should since so some still such than that the their them then there these they this those though through thus to
too under unless until up upon us very via was we were what when where whether which while who whose why will with
within without won would yet you your
"""

# Words that turn up in findings about anything.
COMMONPLACE = """
able access actual add affect allow app application apply appropriate arbitrary argument assume attack attacker audit
available avoid bad based behavior behaviour block break broken bug call caller case cause change check class code
condition consider contain correct correctly create critical current currently cwe dangerous data default define
detect different direct directly due effect enable endpoint ensure entire error example exception exist expect explicit
exploit expose fail failure false field file find fix flow found function generic get give go handle handler happen
high implement implementation improper include inconsistent incorrect incorrectly indicate input insecure inside intend
introduce invalid issue java javascript js keep know lack lang lead leave let line logic look make malicious match mean
method miss module multiple name necessary need never new object occur operation parameter pass perform possible
possibly potential potentially prevent problem process produce proper properly provide py python raise receive
recommend remain report request require response result return risk route rule run runtime safe secure security see
service set silently specific state string supply support system take throw trigger true try ts two type unexpected
unsafe untrusted use used user using valid value variable vulnerability vulnerable want way work wrong
"""

# Each group of words counts as its first.
SYNONYMS = (
    "null nil none undefined npe nullpointerexception nullable",
    "race racy concurrent concurrently concurrency toctou simultaneous simultaneously",
    "password passwd pwd passphrase",
    "authorization authorisation authorize authorise authz unauthorized unauthorised",
    "authentication authenticate authn unauthenticated",
    "sanitize sanitise sanitization unsanitized unsanitised escape unescaped",
    "validate validation unvalidated verify verification unverified unchecked",
    "delete deletion remove removal",
    "concatenate concatenation interpolate interpolation",
    "await unawaited",
    "async asynchronous asynchronously",
    "config configuration configure",
    "database db",
    "typo misspelled misspelling spelling",
    "swallow ignore discard",
    "unbounded unlimited",
    "unused dead",
)

# Phrases that name a weakness, for the findings that give no CWE. They must be in lower case.
WEAKNESS_PHRASES = {
    "CWE-89": r"sql.?injection|sqli\b|injectable (?:sql|query)",
    "CWE-79": r"xss\b|cross.site.scripting|html injection",
    "CWE-78": r"(?:command|shell).injection",
    "CWE-94": r"(?:code|template|eval).injection|ssti\b",
    "CWE-22": r"(?:path|directory).traversal|zip.?slip",
    "CWE-918": r"ssrf\b|server.side.request.forg",
    "CWE-352": r"[cx]srf\b|cross.site.request.forg",
    "CWE-601": r"(?:open|unvalidated).redirect",
    "CWE-611": r"xxe\b|external.entit",
    "CWE-502": r"(?:unsafe|insecure|untrusted).deseriali[sz]",
    "CWE-798": r"hard.?coded(?=.{0,20}(?:secret|passw|credential|token|key))",
    "CWE-327": r"(?:weak|broken|insecure) (?:password )?(?:hash|cipher|crypto)",
    "CWE-330": r"(?:weak|insecure|predictable).random",
    "CWE-862": r"idor\b|access.control|(?:missing|no|without|lacks) (?:an? )?(?:authori|authent|owner|permission)",
    "CWE-489": r"debug.?(?:mode|enabled|is enabled)|debug ?= ?true",
    "CWE-942": r"cors\b",
    "CWE-362": r"race.condition|data race|toctou",
    "CWE-833": r"deadlock",
    "CWE-476": r"(?:null|nil|none).(?:pointer|deref)|npe\b",
    "CWE-404": r"(?:resource|memory|connection|handle|descriptor).leak|(?:never|not) closed",
    "CWE-369": r"divi(?:sion|de).by.zero|zerodivision",
    "CWE-193": r"off.by.one",
    "CWE-190": r"integer.overflow",
    "CWE-307": r"rate.limit|brute.forc\w+ protection",
    "CWE-1333": r"redos\b|catastrophic backtracking",
}
