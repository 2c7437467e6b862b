"""Arithmetic on numbers and arrays. Python's parser reads it, and only what is listed here runs."""

import ast
import functools
import keyword
import math
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from clperf.model.errors import UsageError
from clperf.system.toml_files import suggestion

LONGEST, DEEPEST = 2000, 100
MOST_BITS = 256
# An intermediate array may be this many times the largest that the expression was given or fills.
MOST_GROWTH = 4
MOST_PRODUCTS = 2**40
# Signals wait for NumPy to return, so a product goes in parts of this many terms: the first for the
# types that BLAS has, the second for integers.
BLAS_TERMS, PLAIN_TERMS = 2**33, 2**26
# C has names that Python keeps for itself, such as `in` and `lambda`.
_KEYWORD = re.compile(rf"\b({'|'.join(keyword.kwlist)})\b")
_ESCAPE = "_keyword_"

Value = Any
"""A Python number, or a NumPy array."""


def _power(base: Value, exponent: Value) -> Value:
    whole = isinstance(base, int) and isinstance(exponent, int)
    if whole and (abs(base).bit_length() - 1) * exponent > MOST_BITS:
        raise OverflowError
    return base**exponent


def _shift_left(value: Value, bits: Value) -> Value:
    return value * _power(2, bits) if isinstance(bits, int) and bits > 0 else value << bits


def _ceil_div(value: Value, by: Value) -> Value:
    return (value + by - 1) // by


def _either(for_numbers: Callable[..., Value], for_arrays: Callable[..., Value]) -> Any:
    """Keeps whole numbers exact."""
    return lambda *values: (
        for_arrays if any(isinstance(v, np.ndarray) for v in values) else for_numbers
    )(*values)


OPERATORS: dict[type, Callable[..., Value]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.MatMult: operator.matmul,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.LShift: _shift_left,
    ast.RShift: operator.rshift,
    ast.Invert: operator.invert,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_PLAIN = ("sqrt", "exp", "log", "log2", "sin", "cos", "tan", "tanh")
# Each with the counts of arguments that it takes.
FUNCTIONS: dict[str, tuple[Callable[..., Value], tuple[int, ...]]] = {
    **{name: (getattr(np, name), (1,)) for name in (*_PLAIN, "sort", "transpose")},
    **{name: (getattr(np, name), (1, 2)) for name in ("sum", "cumsum", "amin", "amax")},
    "abs": (abs, (1,)),
    "floor": (_either(math.floor, np.floor), (1,)),
    "ceil": (_either(math.ceil, np.ceil), (1,)),
    "min": (_either(min, np.minimum), (2,)),
    "max": (_either(max, np.maximum), (2,)),
    "xor": (operator.xor, (2,)),
    "ceil_div": (_ceil_div, (2,)),
    "round_up": (lambda value, step: _ceil_div(value, step) * step, (2,)),
    "clamp": (np.clip, (3,)),
    "where": (np.where, (3,)),
    "roll": (np.roll, (2, 3)),
    "reshape": (lambda array, *shape: np.reshape(array, shape), (2, 3, 4)),
}
_ON_WHOLE_ARRAYS = {"sort", "transpose", "sum", "cumsum", "amin", "amax", "roll", "reshape"}
CONSTANTS = {"pi": math.pi}


def _names_in(node: ast.AST, depth: int = 0) -> set[str]:
    """Refuses whatever is not arithmetic."""
    parts: list[ast.expr]
    match node:
        case _ if depth > DEEPEST:
            raise UsageError(f"it nests more than {DEEPEST} deep")
        case ast.Name():
            return {node.id}
        case ast.Constant() if type(node.value) in (int, float):
            parts = []
        case ast.UnaryOp() if type(node.op) in OPERATORS:
            parts = [node.operand]
        case ast.BinOp() if type(node.op) in OPERATORS:
            parts = [node.left, node.right]
        case ast.Compare(ops=[op]) if type(op) in OPERATORS:
            parts = [node.left, *node.comparators]
        case ast.Subscript():
            ranges = [
                [index.lower, index.upper, index.step] if isinstance(index, ast.Slice) else [index]
                for index in _indices(node)
            ]
            parts = [node.value, *(part for bounds in ranges for part in bounds if part)]
        case ast.Call(func=ast.Name(id=name), keywords=[]):
            if name not in FUNCTIONS:
                raise UsageError(f"there is no function {name}; {suggestion(name, [*FUNCTIONS])}")
            if len(node.args) not in FUNCTIONS[name][1]:
                counts = " or ".join(map(str, FUNCTIONS[name][1]))
                raise UsageError(f"{name} takes {counts} arguments")
            parts = node.args
        case _:
            raise UsageError("it may hold only numbers, names, operators, indices and functions")
    return {name for part in parts for name in _names_in(part, depth + 1)}


def _indices(node: ast.Subscript) -> list[ast.expr]:
    return node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]


def _tree_of(text: str) -> ast.expr:
    try:
        return ast.parse(text, mode="eval").body
    except SyntaxError:
        tree = ast.parse(_KEYWORD.sub(rf"{_ESCAPE}\1", text), mode="eval").body
    for name in (node for node in ast.walk(tree) if isinstance(node, ast.Name)):
        name.id = name.id.removeprefix(_ESCAPE)
    return tree


@functools.lru_cache(maxsize=1024)
def _parse(text: str) -> tuple[ast.expr, frozenset[str]]:
    if len(text) > LONGEST:
        raise UsageError(f"an expression is over the limit of {LONGEST} characters")
    try:
        # ^ is a power, as in sizes, and must bind like one.
        tree = _tree_of(" ".join(text.split()).replace("^", "**"))
        return tree, frozenset(_names_in(tree))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise UsageError(f'"{text}" is not an expression') from None
    except UsageError as error:
        raise UsageError(f'"{text}": {error}') from None


def names_in(text: str) -> frozenset[str]:
    return _parse(text)[1]


def goes_by_element(text: str) -> bool:
    """Whether each element of its value depends only on the same elements of its arrays."""
    return not any(
        isinstance(node, ast.Subscript | ast.MatMult)
        or (isinstance(node, ast.Name) and node.id in _ON_WHOLE_ARRAYS)
        for node in ast.walk(_parse(text)[0])
    )


def check(text: str, known: list[str]) -> None:
    for name in sorted(names_in(text) - {*known, *CONSTANTS}):
        raise UsageError(f'"{text}": {name} has no value here; {suggestion(name, known)}')


def _broadcast_size(values: list[Value]) -> int:
    return math.prod(np.broadcast_shapes(*(np.shape(v) for v in values)))


@dataclass(frozen=True)
class _Evaluation:
    variables: Mapping[str, Value]
    most_elements: int

    def _require_room(self, elements: int) -> None:
        if elements > self.most_elements:
            raise ValueError(f"it would make an array of {elements} elements")

    def _product(self, left: Value, right: Value) -> Value:
        left, right = np.asarray(left), np.asarray(right)
        if not (1 <= left.ndim <= 2 and 1 <= right.ndim <= 2):
            raise ValueError("@ takes vectors and matrices")
        columns = math.prod(right.shape[1:])
        self._require_room(math.prod(left.shape[:-1]) * columns)
        if left.size * columns > MOST_PRODUCTS:
            raise ValueError("its matrix product is over the limit of 2^40 terms")
        terms = PLAIN_TERMS
        if "f" in (left.dtype.kind, right.dtype.kind) and right.ndim == left.ndim == 2:
            left, right = (side.astype(np.float64, copy=False) for side in (left, right))
            terms = BLAS_TERMS
        if left.ndim == 1:
            return left @ right
        rows = max(terms // max(right.size, 1), 1)
        return np.concatenate([left[i : i + rows] @ right for i in range(0, len(left), rows)])

    def _subscript(self, node: ast.Subscript) -> Value:
        def index(part: ast.expr) -> Value:
            if not isinstance(part, ast.Slice):
                return self.value(part)
            return slice(
                *(self.value(b) if b else None for b in (part.lower, part.upper, part.step))
            )

        array, indices = np.asarray(self.value(node.value)), [index(p) for p in _indices(node)]
        picked = {axis: i for axis, i in enumerate(indices) if not isinstance(i, slice)}
        kept = math.prod(length for axis, length in enumerate(array.shape) if axis not in picked)
        self._require_room(kept * _broadcast_size(list(picked.values())))
        return array[tuple(indices)]

    def _apply(self, function: Callable[..., Value], nodes: list[ast.expr]) -> Value:
        values = [self.value(node) for node in nodes]
        if function is operator.matmul:
            return self._product(*values)
        self._require_room(_broadcast_size(values))
        return function(*values)

    def value(self, node: ast.expr) -> Value:
        match node:
            case ast.Name():
                found = self.variables[node.id] if node.id in self.variables else CONSTANTS[node.id]
            case ast.Constant():
                found = node.value
            case ast.UnaryOp():
                found = self._apply(OPERATORS[type(node.op)], [node.operand])
            case ast.BinOp():
                found = self._apply(OPERATORS[type(node.op)], [node.left, node.right])
            case ast.Compare():
                found = self._apply(OPERATORS[type(node.ops[0])], [node.left, *node.comparators])
            case ast.Call(func=ast.Name(id=name)):
                found = self._apply(FUNCTIONS[name][0], node.args)
            case _:
                assert isinstance(node, ast.Subscript)
                found = self._subscript(node)
        if isinstance(found, np.ndarray | np.generic) and found.ndim == 0:
            found = np.asarray(found).item()
        if isinstance(found, complex):
            raise ValueError("its value is not a real number")
        if isinstance(found, int) and found.bit_length() > MOST_BITS:
            raise OverflowError
        return found


def evaluate(text: str, variables: Mapping[str, Value], fills: int = 1) -> Value:
    """`fills` is how many elements the value is meant for."""
    check(text, list(variables))
    largest = max([fills, 1 << 16, *map(np.size, variables.values())])
    try:
        with np.errstate(all="ignore"):
            return _Evaluation(variables, MOST_GROWTH * largest).value(_parse(text)[0])
    except OverflowError:
        raise UsageError(f'"{text}": a number in it grows too large') from None
    except (ArithmeticError, ValueError, TypeError, IndexError) as error:
        raise UsageError(f'"{text}": {error}') from None


def whole(text: str, variables: Mapping[str, Value], least: int = 1) -> int:
    value = evaluate(text, variables)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, int) or value < least:
        hint = "; // and ceil_div round" if isinstance(value, float) and "/" in text else ""
        raise UsageError(f'"{text}" is {value}, and not a whole number from {least} up{hint}')
    return int(value)
