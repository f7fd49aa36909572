"""What an import path says of a Go package."""

import re

_STANDARD = """archive/tar archive/zip bufio bytes compress/gzip compress/zlib context crypto/aes crypto/cipher
    crypto/des crypto/hmac crypto/md5 crypto/rand crypto/rc4 crypto/rsa crypto/sha1 crypto/sha256 crypto/sha512
    crypto/subtle crypto/tls crypto/x509 database/sql embed encoding/base64 encoding/binary encoding/csv encoding/gob
    encoding/hex encoding/json encoding/xml errors flag fmt html io io/fs io/ioutil log log/slog maps math
    math/rand mime mime/multipart net net/http net/http/httputil net/mail net/netip net/smtp net/url os os/exec
    path path/filepath plugin reflect regexp runtime slices sort strconv strings sync sync/atomic syscall testing
    text/template html/template time unicode unicode/utf8"""
STANDARD = frozenset(_STANDARD.split())
"""The standard packages that models name. Any other counts as a third party's, which only costs time."""
BY_NAME = {path.rpartition("/")[2]: path for path in _STANDARD.split()}

# A version follows a module's path. Further down, as in `shop.test/shop/api/v2`, it is a package's own name.
_MODULE = r"(?:(?:git\w+\.com|(?:bitbucket|codeberg|golang)\.org)/[^/]+|[^/.]+\.[^/]+)/[^/]+"
_MAJOR_VERSION = re.compile(rf"^({_MODULE})/v(?:[2-9]|\d\d+)(?=/|$)|(?<=\w)\.v\d+(?=/|$)")
_AFFIX = re.compile(r"^go[-.]|[-.]go$")


def unversioned(path: str) -> str:
    """One model serves every major version of a library."""
    return _MAJOR_VERSION.sub(lambda version: version[1] or "", path)


def name_of(path: str) -> str:
    """What a package is called, by convention, where it is imported with no name."""
    return _AFFIX.sub("", path.rpartition("/")[2]).replace("-", "")
