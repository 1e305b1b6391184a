"""What the tests of the secret-key schemes share, with Jubjub in plain integers."""

import json
import subprocess

from harness import BINARY, ROOT, environment, run

FIXTURES = ROOT / "tests/fixtures"
# Jubjub is -x² + y² = 1 + dx²y² over this field.
FIELD = 0x73EDA753299D7D483339D80809A1D80553BDA402FFFE5BFEFFFFFFFF00000001
JUBJUB_ORDER = 0x0E7DB4EA6533AFA906673B0101343B00A6682093CCC81082D0970E5ED6F72CB7
D = -10240 * pow(10241, -1, FIELD) % FIELD


def saved(path, contents):
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


def printed(*words, **options):
    return run(*words, **options).stdout.strip()


def reported(*words):
    return json.loads(printed(*words, "--json"))


def refusal(*words):
    done = run(*words, status=2)
    assert done.stdout == ""
    return done.stderr


def piped(data, *words, status=0):
    done = subprocess.run([BINARY, *map(str, words)], input=data, capture_output=True, env=environment(None))
    assert done.returncode == status, done.stderr
    return done.stdout


def flipped(data, place):
    altered = bytearray(data)
    altered[place] ^= 1
    return bytes(altered)


def is_private(path):
    return path.stat().st_mode & 0o777 == 0o600


def square_root(value):
    """Cipolla's method. None if there is no root."""
    if pow(value, FIELD // 2, FIELD) != 1:
        return None if value else 0
    start = next(a for a in range(FIELD) if pow(a * a - value, FIELD // 2, FIELD) == FIELD - 1)
    square, (a, b) = start * start - value, (1, 0)
    for bit in f"{(FIELD + 1) // 2:b}":
        a, b = (a * a + b * b * square) % FIELD, 2 * a * b % FIELD
        if bit == "1":
            a, b = (a * start + b * square) % FIELD, (a + b * start) % FIELD
    return a


def jubjub_point(encoding):
    sign, y = divmod(int.from_bytes(encoding, "little"), 1 << 255)
    x = square_root((y * y - 1) * pow(D * y * y + 1, -1, FIELD) % FIELD)
    return None if x is None or y >= FIELD else (x if x % 2 == sign else -x % FIELD, y)


def jubjub_hex(point):
    return (point[1] | point[0] % 2 << 255).to_bytes(32, "little").hex()


def jubjub_add(p, q):
    t = D * p[0] * q[0] * p[1] * q[1]
    x, y = p[0] * q[1] + p[1] * q[0], p[1] * q[1] + p[0] * q[0]
    return x * pow(1 + t, -1, FIELD) % FIELD, y * pow(1 - t, -1, FIELD) % FIELD


def jubjub_times(scalar, point):
    product = (0, 1)
    for bit in f"{scalar:b}":
        product = jubjub_add(product, product)
        if bit == "1":
            product = jubjub_add(product, point)
    return product


# The point with y = 3 is outside the subgroup, and the cofactor is 8.
JUBJUB_OUTSIDER = jubjub_point((3).to_bytes(32, "little"))
JUBJUB_BASE = jubjub_times(8, JUBJUB_OUTSIDER)
