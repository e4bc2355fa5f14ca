import pyarrow as pa

from footfall.core import output


def test_csv_is_the_same_in_parts_of_any_size(capfdbinary, monkeypatch):
    texts = ["plain", "=1+1", " -2", "a;b", '@"x"', "\tc", None, "1-2"]
    rows = pa.table({"text": texts, "number": range(-1, 7), "list": [["a", "b"], *[[]] * 7]})
    expected = (
        b'text,number,list\nplain,-1,"[a, b]"\n\'=1+1,0,[]\n\' -2,1,[]\n"a;b",2,[]\n'
        b'"\'@""x""",3,[]\n"\'\tc",4,[]\n,5,[]\n1-2,6,[]\n'
    )
    for size in (1, 3, 100):
        monkeypatch.setattr(output, "ROWS_AT_ONCE", size)
        output.write_csv([rows[:0], *(pa.Table.from_pylist([row], rows.schema) for row in rows.to_pylist())])
        assert capfdbinary.readouterr().out == expected
