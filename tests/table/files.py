from tests.harness import Row, call

ROWS = [
    Row(
        lambda lib, **options: lib.from_file(__file__, **options),
        call(size=3),
        call(size=0),
        call(shared=False, size=5),
        bad=[call(size=10**7)],
        name="from_file",
        covers=["from_file"],
    ),
]
