"""One small program for each TOSA operator and mode, with seeded inputs.

`reference_outputs.json` holds what Arm's reference model gives for them; `record_reference.py` remakes it.
"""

import math
import random
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hwgen.tosa_to_arith.operators import TOSA

RECORD = Path(__file__).with_name("reference_outputs.json")
VECTORS = 3
_FLOATS = [0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -2.5, 127.5, -128.5, 40000.0, -40000.0]


class Operand(NamedTuple):
    """An argument or a constant. `values` is a list, or a range to draw from, or None for the whole type."""

    type: str
    values: list | range | None = None
    constant: bool = False

    def draw(self, rng):
        *shape, element = self.type.split("x")
        shape = [int(size) for size in shape]
        count, width = int(np.prod(shape)), int(element[1:])
        if isinstance(self.values, list):
            found = self.values
        elif element[0] == "f" and self.values is None:
            found = [rng.choice([rng.choice(_FLOATS), rng.randrange(-999, 999) / 8]) for _ in range(count)]
        else:
            pool = self.values or (range(2) if width == 1 else range(-(2 ** (width - 1)), 2 ** (width - 1)))
            found = [rng.choice([pool[0], pool[-1], *rng.choices(pool, k=5)]) for _ in range(count)]
        return np.array(found, float if element[0] == "f" else int).reshape(shape).tolist()


def const(type_, values=None):
    return Operand(type_, values, constant=True)


def one(element, value=0):
    return const(f"1x{element}", [value])


class Case(NamedTuple):
    operator: str
    text: str
    vectors: list


CASES: dict[str, Case] = {}


def _attribute(name, value):
    if isinstance(value, list):
        return f"{name} = array<i{32 if name == 'perms' else 64}: {str(value)[1:-1]}>"
    return (
        f"{name} = {value} : i32"
        if type(value) is int
        else f"{name} = {str(value).replace('True', 'true').replace('False', 'false')}"
    )


def case(name, operands, result, **attributes):
    """A tuple among the operands is a shape, and a string is an argument's type."""
    rng, lines, types, arguments = random.Random(name), [], [], {}
    for index, operand in enumerate(Operand(item) if isinstance(item, str) else item for item in operands):
        if not isinstance(operand, Operand):
            types.append(f"!tosa.shape<{len(operand)}>")
            values = f"dense<{list(operand)}> : tensor<{len(operand)}xindex>"
            lines.append(f'%{index} = "tosa.const_shape"() <{{values = {values}}}> : () -> {types[-1]}')
            continue
        types.append(f"tensor<{operand.type}>")
        if operand.constant:
            values = f"dense<{operand.draw(rng)}> : {types[-1]}"
            lines.append(f'%{index} = "tosa.const"() <{{values = {values}}}> : () -> {types[-1]}')
        else:
            arguments[f"%{index}: {types[-1]}"] = operand
    operator, names = name.split()[0], ", ".join(f"%{index}" for index in range(len(operands)))
    listed = ", ".join(_attribute(*item) for item in attributes.items())
    lines.append(f'%r = "tosa.{operator}"({names}) {{{listed}}} : ({", ".join(types)}) -> tensor<{result}>')
    head = f"func.func @main({', '.join(arguments)}) -> tensor<{result}> {{"
    text = "\n".join([head, *lines, f"return %r : tensor<{result}>", "}"])
    assert operator in TOSA and name not in CASES
    CASES[name] = Case(operator, text, [[a.draw(rng) for a in arguments.values()] for _ in range(VECTORS)])


def _elementwise():
    half = range(-(2**30), 2**30)
    for name in ("add", "sub", "maximum", "minimum"):
        case(name, [Operand("3x1xi32", half), Operand("1x2xi32", half)], "3x2xi32")
        case(f"{name} f32", ["3x1xf32", Operand("1x2xf32", range(1, 99))], "3x2xf32")
    for name in ("equal", "greater", "greater_equal"):
        for element in ("i32", "f32"):
            case(f"{name} {element}", [Operand(f"8x{element}", range(-1, 2))] * 2, "8xi1")
    case("intdiv", ["6xi32", Operand("6xi32", range(-97, 99, 7))], "6xi32")
    for name in ("and", "or", "xor"):
        case(f"bitwise_{name}", ["4xi16"] * 2, "4xi16")
        case(f"logical_{name}", ["6xi1"] * 2, "6xi1")
    for element in ("i8", "i32"):
        operands = [f"8x{element}", Operand(f"8x{element}", range(int(element[1:])))]
        for side in ("left", "right"):
            case(f"logical_{side}_shift {element}", operands, f"8x{element}")
        for rounded in (False, True):
            case(f"arithmetic_right_shift {element} {rounded}", operands, f"8x{element}", round=rounded)
    for element in ("i8", "i16", "i32"):
        case(f"mul {element}", [f"4x{element}", f"4x{element}", one("i8")], "4xi32")
        values = Operand(f"6x{element}", half if element == "i32" else None)
        zero_points = [one(element, value * (element == "i8")) for value in (-7, 100)]
        case(f"negate {element}", [values, *zero_points], f"6x{element}")
    case("mul shifted", [Operand("6xi32", half), "6xi32", one("i8", 31)], "6xi32")
    case("mul f32", ["6xf32", "6xf32", one("i8")], "6xf32")
    case("negate f32", [Operand("4xf32", range(1, 9)), one("f32"), one("f32")], "4xf32")
    case("abs", [Operand("4xi32", half)], "4xi32")
    for name, type_ in (("bitwise_not", "4xi8"), ("logical_not", "4xi1"), ("identity", "4xi8")):
        case(name, [type_], type_)
    case("clz", [Operand("8xi32", range(-9, 900))], "8xi32")
    for name in ("abs f32", "ceil", "floor", "reciprocal"):
        case(name, ["8xf32"], "8xf32")
    case("select", ["2x1xi1", "2x3xi8", "1x3xi8"], "2x3xi8")
    case("clamp", ["8xi16"], "8xi16", min_val="-9000 : i16", max_val="300 : i16")
    case("clamp f32", ["8xf32"], "8xf32", min_val="-1.0 : f32", max_val="6.0 : f32")
    case("table i8", ["8xi8", const("256xi8")], "8xi8")
    case("table i16", ["8xi16", const("513xi16", range(-16000, 16000))], "8xi32")
    for source, targets in {
        "i1": "i8 i32",
        "i8": "i1 i16 f32",
        "i16": "i8 i32 f16",
        "i32": "i1 i16 f32",
        "f16": "i8 i16 i32 f32",
        "f32": "i8 i16 i32 f16",
    }.items():
        for target in targets.split():
            case(f"cast {source} {target}", [f"8x{source}"], f"8x{target}")


def _rescales():
    for source, target, wide, shift, mode, unsigned in (
        ("i32", "i8", True, 54, "DOUBLE", ""),
        ("i32", "i32", True, 32, "SINGLE", ""),
        ("i32", "i16", False, 30, "SINGLE", ""),
        ("i8", "i32", True, 11, "DOUBLE", ""),
        ("i16", "i8", True, 38, "DOUBLE", ""),
        ("i48", "i16", False, 46, "SINGLE", ""),
        ("i8", "i16", True, 24, "SINGLE", "input"),
        ("i16", "i8", True, 38, "SINGLE", "output"),
        ("i16", "i16", True, 31, "SINGLE", "input"),
        ("i16", "i16", True, 31, "SINGLE", "output"),
    ):
        for channels in (1, 3):
            width = 32 if wide else 16
            multiplier = const(f"{channels}xi{width}", range(2 ** (width - 2), 2 ** (width - 1)))
            zero_points = [
                one(element, {"i8": -100, "i16": -32768 * (unsigned == side)}.get(element, 0))
                for element, side in ((source, "input"), (target, "output"))
            ]
            case(
                f"rescale {source} {target} {unsigned} {channels}",
                [f"2x3x{source}", multiplier, const(f"{channels}xi8", range(shift, shift + 2)), *zero_points],
                f"2x3x{target}",
                scale32=wide,
                rounding_mode=f"#tosa.rounding_mode<{mode}_ROUND>",
                per_channel=channels > 1,
                input_unsigned=unsigned == "input",
                output_unsigned=unsigned == "output",
            )


def _convolutions():
    small = range(-99, 99)
    for data, weight, total in (("i8", "i8", "i32"), ("i16", "i8", "i48"), ("f32", "f32", "f32")):
        values = small if data == "f32" else None
        zero_points = [one(data, -77 * (data == "i8")), one(weight, 55 * (data == "i8"))]

        def convolution(name, image, kernel, bias, result, *, types=(data, weight, total), **attributes):
            data, weight, total = types
            pool = small if data == "f32" else None
            zero = [one(data, -77 * (data == "i8")), one(weight, 55 * (data == "i8"))]
            operands = [Operand(f"{image}x{data}", pool), const(f"{kernel}x{weight}", pool)]
            operands += [const(f"{bias}x{total}", small), *zero]
            case(f"{name} {data}", operands, f"{result}x{total}", acc_type=total, **attributes)

        plain = {"pad": [0] * 4, "stride": [1, 1], "dilation": [1, 1]}
        odd = {"pad": [1, 0, 1, 1], "stride": [2, 1], "dilation": [1, 2]}
        convolution("conv2d", "1x3x3x2", "2x2x2x2", 2, "1x2x3x2", **odd)
        convolution("conv2d one bias", "2x1x2x2", "3x1x1x2", 1, "2x1x2x3", **plain)
        convolution("depthwise_conv2d", "1x3x3x2", "2x2x2x2", 4, "1x2x3x4", **odd)
        convolution("depthwise_conv2d 1x1", "1x2x1x2", "1x1x2x2", 4, "1x2x1x4", **plain)
        convolution(
            "depthwise_conv2d 1x1 padded", "1x1x1x2", "1x1x2x1", 2, "1x2x2x2", **plain | {"pad": [1, 0, 0, 1]}
        )
        cube = {"pad": [1, 0, 0, 1, 0, 0], "stride": [1, 1, 2], "dilation": [1, 1, 1]}
        convolution("conv3d", "1x2x2x4x1", "2x2x2x2x1", 2, "1x2x2x2x2", **cube)
        for name, result, out_pad, stride in (
            ("", "1x3x4x2", [0] * 4, [1, 1]),
            (" padded", "1x3x5x2", [1, -1, 0, 1], [1, 1]),
            (" strided", "1x4x6x2", [0] * 4, [2, 3]),
            (" strided cropped", "1x4x5x2", [-1, 1, 1, -1], [2, 2]),
        ):
            convolution(
                f"transpose_conv2d{name}", "1x2x2x2", "2x2x3x2", 2, result, out_pad=out_pad, stride=stride
            )
        operands = [Operand(f"2x{shape}x{data}", values) for shape in ("2x3", "3x1")]
        case(f"matmul {data}", [*operands, zero_points[0], one(data, 9 * (data == "i8"))], f"2x2x1x{total}")
        window = {"kernel": [2, 3], "stride": [1, 2], "pad": [1, 0, 1, 1]}
        image = Operand(f"1x2x3x2x{data}", values)
        case(f"max_pool2d {data}", [image], f"1x2x2x2x{data}", **window)
        operands = [image, zero_points[0], one(data, 20 * (data == "i8"))]
        case(f"avg_pool2d {data}", operands, f"1x2x2x2x{data}", acc_type=total.replace("48", "32"), **window)


def _reductions():
    for name, element, values in (
        ("reduce_sum", "i32", range(-(2**28), 2**28)),
        ("reduce_sum", "f32", range(-99, 99)),
        ("reduce_product", "f32", range(-9, 9)),
        ("reduce_max", "i8", None),
        ("reduce_min", "i16", None),
        ("reduce_max", "f32", range(-99, -1)),
        ("reduce_min", "f32", range(1, 99)),
        ("reduce_all", "i1", None),
        ("reduce_any", "i1", None),
    ):
        case(f"{name} {element}", [Operand(f"2x3x2x{element}", values)], f"2x1x2x{element}", axis=1)
    for name, end in (("reduce_max", -math.inf), ("reduce_min", math.inf)):
        case(f"{name} infinite", [Operand("2xf32", [end, end])], "1xf32", axis=0)
    for element in ("i8", "f32"):
        case(f"argmax {element}", [Operand(f"4x3x{element}", range(-128, -125))], "3xi32", axis=0)


def _movements():
    case("concat", ["2x1xi8", "2x2xi8", const("2x1xi8")], "2x4xi8", axis=1)
    case("pad", ["2x2xi8", (1, 0, 0, 2), one("i8", -5)], "3x4xi8")
    case("reshape", ["2x3xi8", (3, 1, 2)], "3x1x2xi8")
    case("reverse", ["2x3xi8"], "2x3xi8", axis=1)
    case("slice", ["3x3xi8", (1, 0), (2, 2)], "2x2xi8")
    case("tile", ["2x2xi8", (1, 3)], "2x6xi8")
    case("transpose", ["2x3x2xi8"], "3x2x2xi8", perms=[1, 2, 0])
    case("gather", ["2x5x2xi8", Operand("2x3xi32", range(5))], "2x3x2xi8")
    case("scatter", ["2x3x2xi8", Operand("2x2xi32", [2, 0, 1, 2]), "2x2x2xi8"], "2x3x2xi8")
    for mode, element, result in (
        ("NEAREST_NEIGHBOR", "i8", "i8"),
        ("BILINEAR", "i8", "i32"),
        ("BILINEAR", "i16", "i48"),
        ("NEAREST_NEIGHBOR", "f32", "f32"),
        ("BILINEAR", "f32", "f32"),
    ):
        for name, image, scale, offset, border, size in (
            ("up", "2x2", (4, 2, 4, 2), (-1, -1), (1, 1), "4x4"),
            ("down", "5x3", (1, 2, 2, 1), (0, 0), (0, 0), "3x5"),
            ("one row", "1x2", (4, 2, 4, 2), (-1, 0), (1, 0), "2x3"),
            ("one pixel", "1x1", (4, 2, 4, 2), (-1, -1), (1, 1), "2x2"),
        ):
            values = Operand(f"1x{image}x1x{element}", range(-99, 99) if element == "f32" else None)
            operands, resize_mode = [values, scale, offset, border], f"#tosa.resize_mode<{mode}>"
            case(f"resize {mode} {element} {name}", operands, f"1x{size}x1x{result}", mode=resize_mode)


for _family in (_elementwise, _rescales, _convolutions, _reductions, _movements):
    _family()
