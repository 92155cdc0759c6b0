from hypothesis import given
from hypothesis import strategies as st

from harvester.reports.alignment import alignment
from harvester.reports.words import compare_texts

LINES = st.lists(st.sampled_from("abcdefgh"), max_size=12)


@given(LINES, LINES, LINES, st.sampled_from([0, 600]))
def test_the_stretches_cover_both_sequences_and_equal_ones_are_equal(start, old, new, length):
    shared = [str(number) for number in range(length)]
    old, new = [*old, *shared, *start], [*start, *shared[100:], *new, *shared[:100]]
    found = list(alignment(old, new))
    assert [item for _, a, b, _, _ in found for item in old[a:b]] == old
    assert [item for *_, c, d in found for item in new[c:d]] == new
    assert all(old[a:b] == new[c:d] for op, a, b, c, d in found if op == "equal")


def test_edits_at_both_ends_of_a_long_sheet_are_told_as_two():
    old = [f"Item {number} costs 1" for number in range(20_000)]
    passages = compare_texts(old, ["Item 0 costs 2", *old[1:-1], "Item 19999 costs 3"])
    assert [[span.text for span in each if span.op != "same"] for each in passages] == [["1", "2"], ["1", "3"]]


@given(st.lists(st.sampled_from(["kept", "kept", "edited", "added", "removed"]), max_size=12), st.integers(0, 8))
def test_each_edit_is_told_and_no_line_of_context_twice(fates, length):
    lines = [(fate, f"{fate}{number}" + f" w{number}" * length) for number, fate in enumerate(fates)]
    old = [line.replace("edited", "former") for fate, line in lines if fate != "added"]
    new = [line for fate, line in lines if fate != "removed"]
    told = [(op, word) for each in compare_texts(old, new) for op, text in each for word in text.split()]
    told = [(op, word) for op, word in told if word[0] not in "w…"]
    assert len(told) == len(set(told))
    assert {word for op, word in told if op == "added"} == {line.split()[0] for line in new if line not in old}
    assert {word for op, word in told if op == "removed"} == {line.split()[0] for line in old if line not in new}
