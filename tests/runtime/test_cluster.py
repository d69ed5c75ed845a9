import functools
import os
import signal
from contextlib import contextmanager

import numpy as np
import pytest

from hwgen import tfhe
from hwgen.ir import netlist_eval
from hwgen.progress import Progress
from hwgen.runtime.cpu import run_cpu
from hwgen.runtime.executor import Pool, execute
from hwgen.runtime.tasks import perform
from hwgen.tfhe.evaluator import Evaluator
from tests.netlists import adder_chain

cluster = pytest.importorskip("hwgen.runtime.cluster")
PARAMS = tfhe.named("toy", 4)


def test_two_workers_give_one_process_bits_though_one_is_killed(tmp_path):
    secret, key = tfhe.keygen(PARAMS)
    netlist = adder_chain(8, 6)
    inputs = tfhe.encrypt(secret, np.random.default_rng(0).integers(0, 2, (32, 16))).expand()
    expected = run_cpu(netlist, Evaluator(key.expand()), inputs, len(inputs))

    def opener(key):
        @contextmanager
        def opened():
            with (tmp_path / "opened").open("a") as log:
                print(os.getpid(), file=log)
            yield functools.partial(perform, Evaluator(key.expand()))

        return opened()

    class Killer(Progress):
        killed = None

        def advance(self, done, total, unit):
            if done > total / 3 and not self.killed:
                self.killed = int((tmp_path / "opened").read_text().split()[0])
                os.kill(self.killed, signal.SIGKILL)

    killer = Killer()
    with cluster.local_cluster(2) as local:
        with cluster.cluster_pool(local.scheduler_address, functools.partial(opener, key), killer) as pool:
            assert pool.size == 2
            outputs = execute(netlist, PARAMS, inputs, len(inputs), pool, progress=killer)

    assert killer.killed
    assert np.array_equal(outputs, expected)
    workers = (tmp_path / "opened").read_text().split()
    assert len(workers) == len(set(workers)) >= 2


def test_a_task_is_a_program_that_a_board_can_run():
    from concurrent.futures import Future

    secret, key = tfhe.keygen(PARAMS)
    evaluator, netlist = Evaluator(key.expand()), adder_chain(4, 2)
    bits = np.random.default_rng(0).integers(0, 2, (5, 8), np.uint8)

    def as_program(task):
        future = Future()
        future.set_result(run_cpu(task.netlist(4), evaluator, [np.array(task.operands)], 1)[0])
        return future

    outputs = execute(netlist, PARAMS, tfhe.encrypt(secret, bits).expand(), 5, Pool(1, as_program))
    assert np.array_equal(tfhe.decrypt(secret, outputs), netlist_eval.evaluate(netlist, bits))
