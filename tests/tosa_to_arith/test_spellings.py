"""Old and new spellings of an operator give what TOSA 1.0's does, which is tested against Arm's model."""

import re

import pytest

from tests.dataflow.programs import assert_refused, compiled, run
from tests.tosa_to_arith.test_tosa_operators import EXPECTED
from tests.tosa_to_arith.tosa_cases import CASES


def single(operator, *types, before=""):
    """A program of one operator on `%a`, `%b`..., whose types are given with the result's last."""
    *inputs, result = (f"tensor<{type_}>" for type_ in types)
    arguments = ", ".join(f"%{name}: {type_}" for name, type_ in zip("abc", inputs, strict=False))
    signature = "" if " : (" in operator else f" : ({', '.join(inputs)}) -> {result}"
    body = f"{before}\n%r = {operator}{signature} // here\nreturn %r : {result}"
    return f"func.func @main({arguments}) -> {result} {{\n{body}\n}}"


def old_constant(values, type_):
    return f'%k = "tosa.const"() {{value = dense<{values}> : tensor<{type_}>}} : () -> tensor<{type_}>'


def llvm22(match):
    name, operands, attributes = match.groups()
    return f"{name} {operands} {{{re.sub(r'#tosa.[a-z_]+<([A-Z_]+)>', lambda m: m[1], attributes)}}} : ("


def llvm24(match):
    name, operands, attributes = match.groups()
    attributes = re.sub(r"array<i\d+: (.*?)>", r"[\1]", attributes).replace(" : i32", "")
    pairs = re.findall(r"(\w+) = (\[.*?\]|[^,]+)", attributes)
    spelled = [key + (value[value.index("<") :] if value[0] == "#" else f"({value})") for key, value in pairs]
    return f"{name} {operands} {' '.join(spelled)} : ("


@pytest.mark.parametrize("spelling", [llvm22, llvm24])
@pytest.mark.parametrize(
    "name", ["conv2d i8", "rescale i32 i8  3", "resize BILINEAR i8 up", "transpose", "clamp", "argmax i8"]
)
def test_custom_syntax(name, spelling):
    text, count = re.subn(r'"(tosa\.\w+)"\((.+?)\) \{(.*)\} : \(', spelling, CASES[name].text)
    assert count == 1
    (found,) = run(compiled(text), *CASES[name].vectors[0])
    assert [int(n) for n in re.findall(r"-?\d+", str(found))] == EXPECTED[name][0]


_RESCALE = (
    "tosa.rescale %a {input_zp = 128 : i32, output_zp = -1 : i32, multiplier = array<i32: 1073741824>, "
    "shift = array<i8: 31>, scale32 = true, double_round = true, per_channel = false}"
)
_WINDOW = "pad = [0, 0, 1, 0], stride = [1, 1]"
_QUANT = "quantization_info = #tosa.conv_quant<input_zp = 1, weight_zp = 2>"

LEGACY = {
    "reshape": (single('"tosa.reshape"(%a) {new_shape = [-1, 1]}', "2xi8", "2x1xi8"), [[1, 2]], [[1], [2]]),
    "slice": (
        single("tosa.slice %a {start = array<i64: 1>, size = array<i64: 1>}", "3xi8", "1xi8"),
        [[1, 2, 3]],
        [2],
    ),
    "tile": (single("tosa.tile %a {multiples = array<i64: 2>}", "2xi8", "4xi8"), [[1, 2]], [1, 2, 1, 2]),
    "transpose": (
        single(
            "tosa.transpose %a, %k : (tensor<1x2xi8>, tensor<2xi32>) -> tensor<2x1xi8>",
            *("1x2xi8", "2x1xi8"),
            before=old_constant([1, 0], "2xi32"),
        ),
        [[[1, 2]]],
        [[1], [2]],
    ),
    "pad": (
        single(
            "tosa.pad %a, %k {quantization_info = #tosa.pad_quant<input_zp = -9>}"
            " : (tensor<1xi8>, tensor<1x2xi64>) -> tensor<3xi8>",
            *("1xi8", "3xi8"),
            before=old_constant(1, "1x2xi64"),
        ),
        [[5]],
        [-9, 5, -9],
    ),
    "mul": (
        single("tosa.mul %a, %b {shift = 1 : i8}", "2x1xi32", "1xi32", "2x1xi32"),
        [[[3], [4]], [5]],
        [[8], [10]],
    ),
    "div": (single("tosa.div %a, %b", "1xi32", "i32", "1xi32"), [[-7], 2], [-3]),
    "clamp": (
        single(
            "tosa.clamp %a {min_int = 0, max_int = 2147483647, min_fp = 0.0 : f32, max_fp = 1.0 : f32}",
            "2xi8",
            "2xi8",
        ),
        [[-5, 127]],
        [0, 127],
    ),
    "float clamp": (
        single(
            "tosa.clamp %a {min_int = 0, max_int = 9, min_fp = 0.0 : f32, max_fp = 1.5 : f32}",
            "2xf32",
            "2xf32",
        ),
        [[-5, 7]],
        [0, 1.5],
    ),
    "negate": (
        single(
            "tosa.negate %a {quantization_info = #tosa.unary_quant<input_zp = 1, output_zp = 10>}",
            "1xi8",
            "1xi8",
        ),
        [[4]],
        [7],
    ),
    "unsigned rescale": (single(_RESCALE, "2xui8", "2xi8"), [[0, 255]], [-65, 63]),
    "quantised types": (
        single(_RESCALE, "2x!quant.uniform<u8:f32, 0.5:128>", "2x!quant.uniform<i8<-127:127>:f32, 1.0:-1>"),
        [[0, 255]],
        [-65, 63],
    ),
    "conv2d": (
        single(
            f"tosa.conv2d %a, %b, %c {{{_WINDOW}, dilation = [1, 1], {_QUANT}}}",
            "1x1x1x1xi8",
            "1x1x2x1xi8",
            "1xi32",
            "1x1x1x1xi32",
        ),
        [5, [100, 9], 1000],
        [[[[1028]]]],
    ),
    "fully_connected": (
        single(f"tosa.fully_connected %a, %b, %c {{{_QUANT}}}", "1x2xi8", "2x2xi8", "2xi32", "1x2xi32"),
        [[2, 3], [[3, 4], [5, 6]], [100, 200]],
        [[105, 211]],
    ),
    "matmul": (
        single("tosa.matmul %a, %b {a_zp = 1 : i32, b_zp = -1 : i32}", "1x1x1xi8", "1x1x1xi8", "1x1x1xi32"),
        [4, 4],
        [[[15]]],
    ),
    "avg_pool2d": (
        single(f"tosa.avg_pool2d %a {{kernel = [1, 2], {_WINDOW}}}", "1x1x2x1xi8", "1x1x2x1xi8"),
        [[4, 9]],
        [[[[4], [7]]]],
    ),
    "resize": (
        single(
            "tosa.resize %a {scale = array<i64: 1, 1, 2, 1>, offset = array<i64: 0, 0>, "
            'border = array<i64: 0, 0>, mode = "BILINEAR"}',
            *("1x1x2x1xi8", "1x1x3x1xi32"),
        ),
        [[4, 9]],
        [[[[8], [13], [18]]]],
    ),
    "cast from unsigned": (single("tosa.cast %a", "2xui8", "2xf32"), [[1, 255]], [1, 255]),
    "cast to unsigned": (single("tosa.cast %a", "3xf32", "3xui8"), [[-3, 200.5, 999]], [0, 200, 255]),
    "reduce_prod": (single("tosa.reduce_prod %a {axis = 0 : i64}", "2xf32", "1xf32"), [[3, 0.5]], [1.5]),
    "apply_scale": (
        single("tosa.apply_scale %a, %b, %c {double_round = false}", "1xi32", "1xi32", "1xi8", "1xi32"),
        [100, 2**30, 33],
        [13],
    ),
}


@pytest.mark.parametrize("name", LEGACY)
def test_before_tosa_1(name):
    text, inputs, expected = LEGACY[name]
    assert run(compiled(text), *inputs) == [expected]


@pytest.mark.parametrize(
    "head",
    [
        "tosa.cond_if %c -> (tensor<i32>) {",
        "tosa.cond_if %c : tensor<i1> -> tensor<i32> {",
    ],
)
def test_cond_if(head):
    graph = compiled(f"""func.func @main(%c: tensor<i1>, %x: tensor<i32>) -> tensor<i32> {{
      %r = {head}
        %y = tosa.add %x, %x : (tensor<i32>, tensor<i32>) -> tensor<i32>
        tosa.yield %y : tensor<i32>
      }} else {{
        tosa.yield %x : tensor<i32>
      }}
      return %r : tensor<i32>
    }}""")
    assert [run(graph, c, 21) for c in (0, 1)] == [[21], [42]]


def test_while_loop():
    graph = compiled("""!t = tensor<i32>
    func.func @main(%x: !t) -> !t {
      %one = tosa.const values(dense<1> : !t) : () -> !t
      %five = tosa.const values(dense<5> : !t) : () -> !t
      %r:2 = tosa.while_loop (%i = %one, %v = %x) : (!t, !t) -> (!t, !t) {
        %go = tosa.greater %five, %i : (!t, !t) -> tensor<i1>
        tosa.yield %go : tensor<i1>
      } do {
      ^bb0(%i: !t, %v: !t):
        %j = tosa.add %i, %one : (!t, !t) -> !t
        %w = tosa.add %v, %i : (!t, !t) -> !t
        tosa.yield %j, %w : !t, !t
      }
      return %r#1 : !t
    }""")
    assert run(graph, 100) == [110]


def test_unsigned_arithmetic_is_refused_and_not_read_as_signed():
    assert_refused(single("tosa.maximum %a, %b", "2xui8", "2xui8", "2xui8"), "not defined on unsigned types")


def test_older_arith_and_tensor_operators():
    graph = compiled("""func.func @main(%a: tensor<2xf32>, %b: tensor<2xf32>) -> tensor<2x1xf32> {
      %m = arith.maxf %a, %b : tensor<2xf32>
      %r = tensor.expand_shape %m [[0, 1]] : tensor<2xf32> into tensor<2x1xf32>
      return %r : tensor<2x1xf32> }""")
    assert run(graph, [1, 5], [2, 3]) == [[[2], [5]]]


def test_four_bit_weights():
    operator = f"tosa.conv2d %a, %k, %b {{{_WINDOW}, dilation = [1, 1]}}"
    text = single(
        f"{operator} : (tensor<1x1x2x1xi8>, tensor<1x1x2x1xi4>, tensor<1xi32>) -> tensor<1x1x2x1xi32>",
        *("1x1x2x1xi8", "1xi32", "1x1x2x1xi32"),
        before=old_constant([[[[-8], [7]]]], "1x1x2x1xi4"),
    )
    assert run(compiled(text), [10, -128], 1) == [[[[[71], [-975]]]]]


def test_comments_strings_and_line_breaks_inside_an_operator():
    text = single(
        'tosa.reduce_sum // %b }\n %a {note = "tosa.add %a, loc(} //",\n axis = // 1\n 0 : i32}\n',
        *("2xi32", "1xi32"),
    )
    assert run(compiled(text), [3, 4]) == [[7]]
    broken = text.replace(" // here", "").replace(
        "return %r : tensor<1xi32>", "return %s : tensor<1xi32> // here"
    )
    assert_refused(broken, "undeclared")


@pytest.mark.parametrize(
    ("operator", "reason"),
    [
        ("tosa.rfft2d %a", "unsupported operator tosa.rfft2d"),
        ("tosa.nonesuch %a", "unsupported operator tosa.nonesuch"),
        ('"mine.op"(%a)', "unsupported operator mine.op"),
        ("mine.op %a", "unsupported operator mine.op"),
        ("arith.nonesuch %a", "unsupported operator arith.nonesuch"),
        ('"math.sinh"(%a)', "unsupported operator math.sinh"),
        ("tosa.reshape %a", "tosa.reshape lacks the attribute 'new_shape'"),
        ("tosa.reshape %a {new_shape = array<i64: -1, 0>}", "cannot infer the -1"),
        ("tosa.reshape %a {new_shape = array<i64: 3>}", "tosa.reshape"),
        ("tosa.reshape %a {new_shape = 2}", "no version of TOSA"),
        ("tosa.add %a", "tosa.add"),
        ("tosa.abs %a nonsense", "expected the attributes or the type"),
        ("tosa.abs %a {axis = 1", "never closed"),
    ],
)
def test_bad_operators_are_named_and_located(operator, reason):
    text = single(operator, "2xf32", "2xf32")
    assert_refused(text.removesuffix("}") if "never" in reason else text, reason)


def test_messages_name_the_line_of_this_file_not_of_its_origin():
    text = single('"math.sinh"(%a) : (tensor<1xf32>) -> tensor<1xf32> loc("net.py":70:1)', "1xf32", "1xf32")
    assert_refused(text, "math.sinh")
