"""docs/code-format.md, step by step and without the package."""

import hashlib


def stream(name, purpose, length):
    return hashlib.shake_128(f"bumpcode/{name}/{purpose}".encode()).digest(length)


def shuffle(name, purpose, count):
    keys = stream(name, purpose, 4 * count)
    return sorted(range(count), key=lambda i: (keys[4 * i : 4 * i + 4], i))


def binary(number, length):
    return [number >> shift & 1 for shift in reversed(range(length))]


def grid(message, name, rows, columns):
    k, n = len(message), rows * columns
    parity = [0] * (n - k)
    for e, source in enumerate(i for turn in range(5) for i in shuffle(name, f"repeat{turn}", k)):
        parity[e * (n - k) // (5 * k)] ^= message[source]
    for j in range(1, n - k):
        parity[j] ^= parity[j - 1]
    cells = [byte & 1 for byte in stream(name, "whitening", n)]
    for cell, bit in zip(shuffle(name, "cells", n), message + parity, strict=True):
        cells[cell] ^= bit
    return ["".join(map(str, cells[row * columns : (row + 1) * columns])) for row in range(rows)]


def version_1(text, size, capacity):
    body = b"\x01" + text.encode().ljust(capacity, b"\xff")
    return grid([bit for byte in body + hashlib.sha256(body).digest()[:6] for bit in binary(byte, 8)], size, size, size)


def version_2(text, rows, columns, value_bits, check_bits, seed):
    """All eight variants."""
    name, value = f"{rows}x{columns}.{seed}", 0
    alphabets = [b"0123456789", b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ-./ ", bytes(range(256))]
    mode = min(mode for mode in range(3) if all(byte in alphabets[mode] for byte in text.encode()))
    for byte in text.encode():
        value = value * len(alphabets[mode]) + alphabets[mode].index(byte) + 1
    variants = []
    for variant in range(8):
        payload = binary(variant, 3) + binary(value, value_bits) + binary(mode, 2)
        taps = stream(name, "checks", check_bits * len(payload))
        checks = [sum(bit & taps[check_bits * i + j] for i, bit in enumerate(payload)) % 2 for j in range(check_bits)]
        variants.append(grid(payload + checks, name, rows, columns))
    return variants
