"""Each operator of the table replays exactly, from a saved file too, on other values and sizes."""

import io
import warnings

import tinytensor as tt
from tests.jit import rows
from tinytensor.testing import assert_close


def pytest_generate_tests(metafunc):
    rows.parametrize(metafunc, 12)


def seeded(function):
    return lambda *inputs: (tt.manual_seed(7), function(*inputs))[1]


def test_a_replay_gives_what_the_call_does(row):
    for sample in row.samples:
        function, inputs = rows.as_function(row, sample)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            if rows.attempt(function, inputs()) is None:
                continue
            replays = [tt.jit.trace(function, inputs(), check_trace=False)]
            try:
                replays[0].save(file := io.BytesIO())
                replays.append(tt.jit.load(io.BytesIO(file.getvalue())))
            except RuntimeError as error:
                assert "which a file cannot hold" in str(error)
            has_warned = any(warning.category is tt.jit.TracerWarning for warning in caught)
            for given in (inputs(), *(() if has_warned else rows.variations(sample, inputs))):
                expected = rows.attempt(seeded(function), rows.copies(given))
                for replay in replays if expected is not None else ():
                    try:
                        found = seeded(replay)(*rows.copies(given))
                    except RuntimeError as error:
                        resized = [x.shape for x in given] != [x.shape for x in inputs()]
                        assert resized and "trace again" in str(error)
                        continue
                    assert [x.shape for x in found] == [x.shape for x in expected]
                    if row.values:
                        assert_close(found, expected, rtol=0, atol=0, equal_nan=True)
