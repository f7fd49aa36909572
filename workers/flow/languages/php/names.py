"""What the name of a class or a function means at one place in a PHP file."""

import re

from workers.flow import ir

_OWN_FUNCTIONS = """abs addcslashes addslashes array_chunk array_column array_combine array_diff array_diff_key
    array_fill array_filter array_flip array_intersect array_intersect_key array_key_exists array_keys array_map
    array_merge array_merge_recursive array_pop array_push array_reduce array_replace array_reverse array_search
    array_shift array_slice array_splice array_sum array_unique array_unshift array_values array_walk assert
    base64_decode base64_encode basename bin2hex boolval call_user_func call_user_func_array ceil chmod chr
    class_exists compact constant copy count create_function ctype_alnum ctype_alpha ctype_digit ctype_xdigit
    curl_close curl_exec curl_init curl_setopt curl_setopt_array current date define defined die dirname echo end
    error_log escapeshellarg escapeshellcmd eval exec exit explode extract fclose feof fgets file file_exists
    file_get_contents file_put_contents filemtime filesize filter_input filter_var floatval floor fopen fputs fread
    fsockopen func_get_args function_exists fwrite get_class getenv gettext gettype glob hash hash_equals hash_hmac
    header html_entity_decode htmlentities htmlspecialchars htmlspecialchars_decode http_build_query implode
    in_array include ini_get ini_set intval is_array is_bool is_callable is_dir is_file is_float is_int is_null
    is_numeric is_object is_readable is_string is_writable join json_decode json_encode key ksort ltrim max
    mb_strlen mb_strpos mb_strtolower mb_substr md5 method_exists microtime min mkdir move_uploaded_file mt_rand
    mysql_query mysqli_query mysqli_real_escape_string nl2br number_format opendir ord parse_str parse_url passthru
    pathinfo popen preg_match preg_match_all preg_quote preg_replace preg_replace_callback preg_split print print_r
    printf proc_open property_exists rand random_bytes random_int range rawurldecode rawurlencode readfile realpath
    rename reset rmdir round rtrim scandir serialize setcookie sha1 shell_exec sizeof sort sprintf str_contains
    str_ends_with str_ireplace str_pad str_repeat str_replace str_starts_with strcasecmp strcmp strip_tags stripos
    stripslashes stristr strlen strncmp strpos strrpos strstr strtolower strtotime strtoupper strtr strval substr
    substr_count system time touch trigger_error trim uasort ucfirst ucwords uniqid unlink unserialize urldecode
    urlencode usort var_dump var_export vsprintf"""
OWN_FUNCTIONS = frozenset(_OWN_FUNCTIONS.split())
"""The commonest of PHP's own. Any other is found to be so when the project turns out not to define it."""
_CLASS = re.compile(r"\\?[A-Za-z_][\w\\]*")
_NOT_CLASSES = frozenset(
    {"array", "bool", "boolean", "callable", "double", "false", "float", "int", "integer", "iterable", "list", "mixed"}
    | {"never", "null", "object", "resource", "string", "true", "void"}
)


class Names:
    def __init__(self) -> None:
        self.module = ""
        """The file's first namespace, which also gets what any later one declares."""
        self._namespace = ""
        self._classes: dict[str, str] = {}
        self._functions: dict[str, str] = {}
        self.declared: set[str] = set()
        """The file's functions that hide one of PHP's own."""
        self.own_class: ir.Node | None = None

    def enter(self, namespace: str) -> None:
        self._namespace = namespace.replace("\\", ".")
        self.module = self.module or self._namespace
        self._classes, self._functions = {}, {}

    def use(self, name: str, alias: str, *, is_function: bool) -> None:
        dotted = name.strip("\\").replace("\\", ".")
        (self._functions if is_function else self._classes)[(alias or dotted.rpartition(".")[2]).lower()] = dotted

    def of_class(self, written: str, line: int) -> ir.Node:
        if written.lower() in {"self", "static"}:
            return self.own_class or ir.Opaque(line)
        if written.lower() == "parent":
            return ir.Name(line, ir.SUPER)
        first, dot, rest = written.replace("\\", ".").partition(".")
        if first.lower() in self._classes:
            return self._qualified(self._classes[first.lower()] + dot + rest, line)
        if not first:
            return self._qualified(rest, line)
        relative = rest if first == "namespace" else first + dot + rest
        return self._qualified(f"{self._namespace}.{relative}".lstrip("."), line)

    def of_function(self, written: str, line: int) -> ir.Node:
        plain = written.lstrip("\\")
        if "\\" in plain or not plain:
            return self.of_class(written, line)
        if imported := self._functions.get(written.lower()):
            return self._qualified(imported, line)
        if plain in self.declared and plain == written and self._namespace:
            return ir.Import(line, f"{self._namespace}.{plain}", self._namespace)
        return ir.Symbol(line, plain.lower() if plain.lower() in OWN_FUNCTIONS else plain)

    def of_type(self, written: str, line: int) -> ir.Type:
        """Of a union, the first class. `Item[]` and `array<Item>` are as doc comments write them."""
        for choice in re.split(r"[|&]", written):
            names = [name for name in _CLASS.findall(choice) if name.lower() not in _NOT_CLASSES]
            if names and choice.endswith(("[]", ">")):
                return ir.Type(written, element=ir.Type(names[-1], self.of_class(names[-1], line)))
            if names:
                return ir.Type(written, self.of_class(names[0], line))
        return ir.Type(written)

    def _qualified(self, dotted: str, line: int) -> ir.Node:
        namespace, _, name = dotted.rpartition(".")
        if not name:
            return ir.Opaque(line)
        return ir.Symbol(line, name) if namespace in {"", self.module} else ir.Import(line, dotted, namespace)
