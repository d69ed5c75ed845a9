"""The integer operations of arith, math and index, as word operations."""

from functools import lru_cache, partial

from hwgen.dataflow.builder import Builder, Word
from hwgen.dataflow.site import Action, Handlers, Site
from hwgen.ir.words import Op

HANDLERS = Handlers()

# In a loop nest, an operation of one variable sees the same few words again and again.
_remembered = lru_cache(maxsize=8192)


def _named(table: dict[Op, str]) -> dict[str, Op]:
    return {name: op for op, names in table.items() for name in names.split()}


_PLAIN = _named(
    {
        Op.ADD: "arith.addi index.add",
        Op.SUB: "arith.subi index.sub",
        Op.MUL: "arith.muli index.mul",
        Op.AND: "arith.andi index.and",
        Op.OR: "arith.ori index.or",
        Op.XOR: "arith.xori index.xor",
        Op.MINU: "arith.minui index.minu",
        Op.MINS: "arith.minsi index.mins",
        Op.MAXU: "arith.maxui index.maxu",
        Op.MAXS: "arith.maxsi index.maxs",
    }
)
_DIVISIONS = _named(
    {
        Op.DIVU: "arith.divui index.divu arith.ceildivui index.ceildivu",
        Op.DIVS: "arith.divsi index.divs arith.ceildivsi index.ceildivs arith.floordivsi index.floordivs",
        Op.REMU: "arith.remui index.remu",
        Op.REMS: "arith.remsi index.rems",
    }
)
_SHIFTS = _named(
    {Op.SHL: "arith.shli index.shl", Op.SHRU: "arith.shrui index.shru", Op.SHRS: "arith.shrsi index.shrs"}
)
_COUNTS = {"math.ctlz": Op.CLZ, "math.cttz": Op.CTZ, "math.ctpop": Op.POPCOUNT}
_RESIZES = _named(
    {
        Op.ZEXT: "arith.extui arith.trunci arith.index_castui index.castu",
        Op.SEXT: "arith.extsi arith.index_cast index.casts",
    }
)
# In the order of arith's enumeration: the comparison, whether to swap its operands, and whether to negate it.
_PREDICATES = {
    "eq": (Op.EQ, False, False),
    "ne": (Op.EQ, False, True),
    "slt": (Op.LTS, False, False),
    "sle": (Op.LTS, True, True),
    "sgt": (Op.LTS, True, False),
    "sge": (Op.LTS, False, True),
    "ult": (Op.LTU, False, False),
    "ule": (Op.LTU, True, True),
    "ugt": (Op.LTU, True, False),
    "uge": (Op.LTU, False, True),
}


@HANDLERS.of(" ".join(_PLAIN))
def _plain(site: Site) -> Action:
    action = partial(site.builder.binary, _PLAIN[site.operation.name], site.result.width)
    return _remembered(action) if site.has_constant_operand else action


@HANDLERS.of(" ".join(_COUNTS))
def _count(site: Site) -> Action:
    return partial(
        site.builder.apply, _COUNTS[site.operation.name], site.result.width, site.result.width, None
    )


@HANDLERS.of(" ".join(_RESIZES))
def _resize(site: Site) -> Action:
    op = _RESIZES[site.operation.name]
    return _remembered(partial(site.builder.resize, op, site.operand.width, site.result.width))


@HANDLERS.of("arith.bitcast builtin.unrealized_conversion_cast")
def _same_bits(site: Site) -> Action:
    if len(site.operation.operands) != 1 or [type_.element.width for type_ in site.results] != [
        site.operand.width
    ]:
        raise site.unsupported(" between these types")
    return lambda value: value


@HANDLERS.of("arith.cmpi index.cmp")
def _compare(site: Site) -> Action:
    predicate = site.attributes.get("predicate", site.attributes.get("pred"))
    name = list(_PREDICATES)[predicate] if isinstance(predicate, int) else str(predicate)[-4:-1].strip(" <")
    op, swap, negate = _PREDICATES[name]
    builder, width = site.builder, site.operand.width

    def compare(a: Word, b: Word) -> Word:
        bit = builder.compare(op, width, b, a) if swap else builder.compare(op, width, a, b)
        return builder.negation(bit) if negate else bit

    return compare


@HANDLERS.of(" ".join(_DIVISIONS))
def _divide(site: Site) -> Action:
    builder, width, name = site.builder, site.result.width, site.operation.name
    op = _DIVISIONS[name]

    def divide(a: Word, b: Word) -> Word:
        site.state.fault("division by zero", builder.compare(Op.EQ, width, b, 0))
        result = builder.binary(op, width, a, b)
        if "ceil" not in name and "floor" not in name:
            return result
        rest = builder.binary(Op.REMU if op is Op.DIVU else Op.REMS, width, a, b)
        step = builder.negation(builder.compare(Op.EQ, width, rest, 0))
        if op is Op.DIVS:
            negative = builder.binary(
                Op.XOR, 1, is_negative(builder, width, a), is_negative(builder, width, b)
            )
            step = builder.both(step, negative if "floor" in name else builder.negation(negative))
        return builder.binary(
            Op.SUB if "floor" in name else Op.ADD, width, result, builder.resize(Op.ZEXT, 1, width, step)
        )

    return divide


def is_negative(builder: Builder, width: int, word: Word) -> Word:
    return builder.compare(Op.LTS, width, word, 0)


@HANDLERS.of(" ".join(_SHIFTS))
def _shift(site: Site) -> Action:
    builder, width = site.builder, site.result.width
    shift = partial(builder.binary, _SHIFTS[site.operation.name], width)
    # StableHLO defines wide shifts. To round, TOSA's lowering also shifts by one less, which may be -1.
    if not site.state.checking or site.written_as.startswith("stablehlo."):
        return shift
    slack = int(site.written_as == "tosa.arithmetic_right_shift")

    def checked(a: Word, amount: Word) -> Word:
        too_far = builder.compare(
            Op.LTU, width, width - 1 + slack, builder.binary(Op.ADD, width, amount, slack)
        )
        site.state.check(f"a shift by the whole width, {width}, or more", too_far)
        return shift(a, amount)

    return checked


@HANDLERS.of("arith.addui_extended arith.subui_extended arith.mului_extended arith.mulsi_extended")
def _extended(site: Site) -> Action:
    builder, name = site.builder, site.operation.name
    low, high = (type_.element.width for type_ in site.results)
    op = {"add": Op.ADD, "sub": Op.SUB, "mul": Op.MUL}[name[6:9]]
    extend = partial(builder.resize, Op.SEXT if "si_" in name else Op.ZEXT, low, low + high)

    def extended(a: Word, b: Word) -> list[Word]:
        whole = builder.binary(op, low + high, extend(a), extend(b))
        upper = builder.binary(Op.SHRU, low + high, whole, low)
        return [
            builder.resize(Op.ZEXT, low + high, width, part) for width, part in ((low, whole), (high, upper))
        ]

    return extended


@HANDLERS.of("math.absi")
def _absolute(site: Site) -> Action:
    builder, width = site.builder, site.result.width
    return lambda a: builder.select(
        width, is_negative(builder, width, a), builder.binary(Op.SUB, width, 0, a), a
    )


@HANDLERS.of("math.ipowi")
def _power(site: Site) -> Action:
    builder, width = site.builder, site.result.width
    binary = lambda op, a, b: builder.binary(op, width, a, b)  # noqa: E731

    def power(base: Word, exponent: Word) -> Word:
        result, square = 1, base
        for place in range(site.state.ranges.unsigned(exponent, width)[1].bit_length()):
            bit = builder.resize(Op.ZEXT, width, 1, binary(Op.SHRU, exponent, place))
            result = builder.select(width, bit, binary(Op.MUL, result, square), result)
            square = binary(Op.MUL, square, square)
        # A negative power truncates to 0, except of 1 and -1, where only the exponent's parity counts.
        unit = builder.either(*(builder.compare(Op.EQ, width, base, one) for one in (1, (1 << width) - 1)))
        vanishes = builder.both(
            site.state.ranges.decide(is_negative(builder, width, exponent)), builder.negation(unit)
        )
        return builder.select(width, vanishes, 0, result)

    return power
