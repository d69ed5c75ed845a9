import dataclasses

import pytest

from hwgen.arch import SIMULATED, CycleModel, EngineSize, Resources, estimate_area, size_engine
from hwgen.errors import HwgenError
from hwgen.tfhe import NAMES, named

HOBBY = Resources(dsps=156, brams=204, clock_mhz=100, bandwidth=480e6, latency=45)
PARAMS = named("slots4")


@pytest.mark.parametrize("name", NAMES)
def test_every_named_set_has_an_engine_whose_multipliers_are_nearly_all_needed(name):
    params = named(name)
    size = size_engine(params)
    assert 0.85 < params.products / size.multipliers(params) / (params.n * size.turn_cycles(params)) <= 1


def test_a_size_fits_its_chip():
    area = estimate_area(PARAMS, size_engine(PARAMS, HOBBY))
    assert area.dsps <= HOBBY.dsps and area.brams <= HOBBY.brams


@pytest.mark.parametrize(("limit", "chosen"), [(22, 22), (42, 22), (43, 43), (200, 172)])
def test_multipliers_are_an_upper_bound(limit, chosen):
    assert size_engine(PARAMS, multipliers=limit).multipliers(PARAMS) == chosen


def test_the_batch_grows_to_hide_a_slow_memory_but_not_past_the_program():
    assert size_engine(PARAMS, HOBBY).batch > 2 * size_engine(PARAMS).batch
    assert size_engine(PARAMS, HOBBY, parallelism=3).batch == 3


def test_the_model_never_beats_the_memory():
    crawling = dataclasses.replace(HOBBY, bandwidth=50e6)
    size = size_engine(PARAMS, crawling)
    words = PARAMS.n * 16 * 2 * 512
    key_bytes = words * 36 / 8 + 1536 * PARAMS.ks_levels * (PARAMS.n + 1) * 3
    rate = CycleModel(PARAMS, size, crawling).gates_per_second()
    assert 0.9 < rate / (size.batch * crawling.bandwidth / key_bytes) <= 1


@pytest.mark.parametrize(
    ("resources", "multipliers", "message"),
    [
        (dataclasses.replace(HOBBY, dsps=28), None, "28 DSPs"),
        (SIMULATED, 8, "8 multipliers"),
        (SIMULATED, 0, "0 mul"),
    ],
)
def test_too_little_room_names_the_smallest_engine(resources, multipliers, message):
    with pytest.raises(HwgenError, match=message) as refusal:
        size_engine(PARAMS, resources, multipliers)
    assert "22 multipliers" in refusal.value.hint


def test_a_size_survives_json():
    size = EngineSize(4, 7, 32, 256, 8, "xilinx")
    assert EngineSize.from_json(size.to_json()) == size


@pytest.mark.parametrize(
    "change",
    [
        {"lanes": 3},
        {"batch": 0},
        {"batch": 256},
        {"bus_bits": 32},
        {"bus_bits": 1024},
        {"family": "x"},
        {"reads": "4"},
        {"new": 1},
    ],
)
def test_a_damaged_size_is_refused(change):
    with pytest.raises(HwgenError, match="size"):
        EngineSize.from_json(EngineSize(1, 2, 8).to_json() | change)


def test_the_fingerprint_follows_the_hardware_alone():
    size = EngineSize(1, 2, 8)
    same = dataclasses.replace(PARAMS, name="other", max_norm=1.0)
    others = [size.fingerprint(dataclasses.replace(PARAMS, n=700)), EngineSize(1, 3, 8).fingerprint(PARAMS)]
    assert size.fingerprint(same) == size.fingerprint(PARAMS) not in others
