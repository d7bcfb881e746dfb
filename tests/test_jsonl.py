import pytest

from textflow_kit import TextflowError
from textflow_kit.jsonl import Journal, read_lines, scan

WHOLE = b'{"n":1}\n{"n":2}\n'


@pytest.mark.parametrize("shared", [False, True])
def test_writing_goes_on_after_a_crash_at_any_byte(tmp_path, shared):
    path = tmp_path / "rows.jsonl"
    for size in range(len(WHOLE) + 1):
        path.write_bytes(WHOLE[:size])
        kept = [{"n": 1}, {"n": 2}][: WHOLE[:size].count(b"}")]
        assert list(read_lines(path)) == kept
        with Journal(path, shared=shared) as journal:
            journal.write({"n": 3})
        if shared:
            assert path.read_bytes().startswith(WHOLE[:size])
            assert [row for row, _ in scan(path) if row] == [*kept, {"n": 3}]
        else:
            assert list(read_lines(path)) == [*kept, {"n": 3}]


def test_a_damaged_line_in_the_middle_is_named(tmp_path):
    (path := tmp_path / "rows.jsonl").write_bytes(b'\xef\xbb\xbf{"n":1}\r\n{"n\n' + WHOLE)
    with pytest.raises(TextflowError, match="line 2"):
        list(read_lines(path))
