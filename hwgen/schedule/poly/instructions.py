"""Ordering a polynomial program's tasks so that the core stays busy, and writing them as instructions."""

import heapq
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

from hwgen.arch.poly.accelerator import (
    PRODUCTS,
    AcceleratorSize,
    Alu,
    Instruction,
    Source,
    Target,
    core_capacity,
)
from hwgen.arch.poly.core import NttSize
from hwgen.arch.poly.ring import check_complete
from hwgen.ir.poly import PolyProgram
from hwgen.schedule.poly.tasks import Feed, Task, lower_to_tasks

LOOKAHEAD = 6
"""Tasks, for each frame that the core holds. Looking further ahead would only fill the memory."""

_TRANSFORMS = (Target.FORWARD, Target.INVERSE)


@dataclass(frozen=True)
class PolySchedule:
    """The host sends `instructions` and the rows `feeds`, and gets the program's output rows."""

    size: AcceleratorSize
    instructions: tuple[Instruction, ...]
    feeds: tuple[Feed, ...]

    @property
    def transforms(self) -> int:
        return sum(instruction.target in _TRANSFORMS for instruction in self.instructions)


@dataclass(frozen=True)
class _Step:
    """`task`, which is number `result`, with its first operand taken from `source`."""

    task: Task
    result: int
    source: Source = Source.MEMORY

    @property
    def stored_args(self) -> tuple[int, ...]:
        return self.task.args if self.source == Source.MEMORY else self.task.args[1:]


def schedule_poly(program: PolyProgram, core: NttSize) -> PolySchedule:
    for modulus in program.moduli if program.has_transforms else ():
        check_complete(program.degree, modulus, program.location)
    tasks = lower_to_tasks(program, core)
    steps = list(_order(tasks, core_capacity(core)))
    feeds = tuple(feed for step in steps if isinstance(feed := tasks[step.result], Feed))
    uses = Counter(arg for step in steps for arg in step.stored_args)
    fused: list[_Step] = []
    for step in steps:
        if fused and uses[fused[-1].result] == 1 and (joined := _fuse(fused[-1], step, core)):
            fused[-1] = joined
        else:
            fused.append(step)
    instructions = tuple(_allocate(fused, core))
    rows = 1 + max((instruction.result for instruction in instructions), default=0)
    return PolySchedule(AcceleratorSize(core, rows), instructions, feeds)


def _order(tasks: list[Task | Feed], capacity: int) -> Iterator[_Step]:
    """List scheduling. Rows come from the host and the core as late as they can, to meet their users."""
    users: list[list[int]] = [[] for _ in tasks]
    waiting = {number: task for number, task in enumerate(tasks) if isinstance(task, Task)}
    for number, task in waiting.items():
        for arg in task.args:
            users[arg].append(number)
    outputs = deque(number for number, task in waiting.items() if task.target == Target.OUTPUT)
    unread, window = deque(waiting), []
    stored: set[int] = set()
    in_core: deque[int] = deque()
    newest = None

    def move(number: int, source: Source) -> _Step:
        stored.add(number)
        return _Step(Task(Alu.SCALE, (number,), limb=tasks[number].limb), number, source)

    def load_operands(number: int) -> Iterator[_Step]:
        for arg in reversed(waiting[number].args):
            if arg not in stored and isinstance(tasks[arg], Feed):
                yield move(arg, Source.INPUT)

    def is_ready(number: int) -> bool:
        task = waiting[number]
        if task.target in _TRANSFORMS and len(in_core) == capacity:
            return False
        if task.target == Target.OUTPUT and number != outputs[0]:
            return False
        return all(arg in stored or isinstance(tasks[arg], Feed) for arg in task.args)

    while waiting:
        while unread and (not window or unread[0] <= window[0] + LOOKAHEAD * (capacity + 1)):
            window.append(unread.popleft())
        ready = [number for number in window if is_ready(number)]
        if not ready:
            newest = in_core.popleft()
            yield from load_operands(users[newest][0])
            yield move(newest, Source.CORE)
            continue
        number = min(
            ready, key=lambda n: (newest not in waiting[n].args, waiting[n].target not in _TRANSFORMS)
        )
        yield from load_operands(number)
        window.remove(number)
        task, newest = waiting.pop(number), number
        if task.target in _TRANSFORMS:
            in_core.append(number)
        elif task.target == Target.OUTPUT:
            outputs.popleft()
        else:
            stored.add(number)
        yield _Step(task, number)


def _fuse(first: _Step, second: _Step, core: NttSize) -> _Step | None:
    """One step for two, where the second is all that uses the first."""
    maker, user = first.task, second.task
    if maker.target != Target.MEMORY or first.result not in second.stored_args or user.rotation:
        return None
    lifted = bool(core.helpers) and first.source == Source.INPUT
    if lifted and (user.reduce or user.target == Target.OUTPUT):
        return None
    if user.alu == Alu.SCALE and user.scalar == 1:
        task = replace(maker, target=user.target, reduce=maker.reduce or user.reduce)
        return _Step(task, second.result, first.source)
    if maker.alu != Alu.SCALE or maker.reduce or lifted:
        return None
    if user.alu in PRODUCTS:
        if (maker.scalar, maker.rotation) != (1, 0):
            return None
        others = tuple(arg for arg in user.args if arg != first.result)
    elif user.args[0] == first.result:
        others = user.args[1:]
    else:
        return None
    task = replace(
        user, args=maker.args + others, scalar=maker.scalar * user.scalar % core.arithmetic.moduli[user.limb]
    )
    return _Step(replace(task, rotation=maker.rotation), second.result, first.source)


def _allocate(steps: list[_Step], core: NttSize) -> Iterator[Instruction]:
    last_use = {arg: place for place, step in enumerate(steps) for arg in step.stored_args}
    row_of: dict[int, int] = {}
    free: list[int] = []
    rows = 0
    for place, step in enumerate(steps):
        task = step.task
        a = row_of[task.args[0]] if step.source == Source.MEMORY else 0
        b = row_of[task.args[1]] if task.alu != Alu.SCALE else 0
        dead = [row_of.pop(arg) for arg in set(step.stored_args) if last_use[arg] == place]
        # A rotation reads its row out of order, so cannot overwrite it.
        while dead and not task.rotation:
            heapq.heappush(free, dead.pop())
        result = 0
        if task.target == Target.MEMORY:
            result = row_of[step.result] = heapq.heappop(free) if free else rows
            rows = max(rows, result + 1)
        for row in dead:
            heapq.heappush(free, row)
        scalar = core.arithmetic.factor(task.scalar, task.limb)
        operands = a, b, result, task.rotation, scalar
        yield Instruction(task.alu, step.source, task.target, *operands, task.limb, task.reduce)
