from webporter.extract.ocr.layout import lay_out


def record(text, top):
    return f"5\t1\t1\t1\t1\t1\t0\t{top}\t30\t12\t90\t{text}\n"


def test_a_word_at_an_impossible_position_is_left_out():
    assert lay_out(record("kept", 20) + record("lost", "9" * 400)).markdown == "kept"
